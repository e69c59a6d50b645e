-- Folders with a SKILL.md. The model is told what each is for, and reads one when it needs it.
local MAX_SKILLS, MAX_FILES, DESCRIPTION_CHARS = 200, 50, 1024

local skills, names = {}, {}

local documents, problems = perch.fs.documents({
  own = "skills",
  home = { ".claude/skills", ".codex/skills", ".agents/skills" },
  project = { ".claude/skills", ".agents/skills" },
  file = "SKILL.md",
})
for _, document in ipairs(documents) do
  local fields = document.fields
  local name = (type(fields.name) == "string" and fields.name or document.name):lower():gsub("[%s.]+", "-")
  if type(fields.description) ~= "string" or not fields.description:find("%S") then
    table.insert(problems, document.path .. ":1: a skill needs a `description` in its front matter")
  elseif skills[name] or #names < MAX_SKILLS then
    names[#names + 1] = not skills[name] and name or nil
    local description = fields.description:gsub("%s+", " "):match("^ ?(.-) ?$")
    skills[name] = {
      description = description:sub(1, (utf8.offset(description, DESCRIPTION_CHARS + 1) or 0) - 1),
      body = document.body,
      folder = document.path:match("^(.*)/"),
      is_manual = fields["disable-model-invocation"] == true,
    }
  else
    table.insert(problems, ("%s is left out: there are more than %d skills"):format(document.path, MAX_SKILLS))
  end
end
table.sort(names)
for _, problem in ipairs(problems) do
  perch.problem(problem)
end

local function instructions(skill)
  local text = ("The skill's folder is %s.\n\n%s"):format(skill.folder, skill.body)
  local others = {}
  for _, name in ipairs(perch.fs.list(skill.folder)) do
    local is_listed = name:lower() ~= "skill.md" and not name:find("^%.") and #others < MAX_FILES
    others[#others + 1] = is_listed and name or nil
  end
  return #others > 0 and text .. "\n\nAlso in that folder: " .. table.concat(others, ", ") or text
end

local offered, lines = {}, {}
for _, name in ipairs(names) do
  local skill = skills[name]
  if not skill.is_manual then
    table.insert(offered, name)
    table.insert(lines, ("- %s: %s"):format(name, skill.description))
  end
  if name:find("^%a[%w_:-]*$") then
    perch.command({
      name = name,
      description = "Skill: " .. skill.description,
      usage = ("/%s [request]"):format(name),
      yields = true,
      run = function(request)
        perch.chat.add_context(instructions(skill))
        perch.chat.prompt((("Use the skill %s. %s"):format(name, request):gsub(" $", "")))
      end,
    })
  end
end

if #offered > 0 then
  perch.tool({
    name = "skill",
    title = "Skill",
    description = "Loads a skill's instructions. Do that first when a task fits one of these:\n"
      .. table.concat(lines, "\n"),
    parameters = {
      type = "object",
      properties = { name = { type = "string", enum = offered } },
      required = { "name" },
    },
    parallel = true,
    read_only = true,
    yields = true,
    summary = function(call)
      return call.name
    end,
    run = function(call)
      return instructions(skills[call.name])
    end,
  })
end
