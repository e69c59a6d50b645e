-- Markdown files as slash commands, with the placeholders that other agents use.

--- Words, of which quotes make one out of several.
local function words_of(text)
  local words, at = {}, text:find("%S")
  while at do
    local _, last, _, word = text:find("^([\"'])(.-)%1", at)
    if not last then
      _, last, word = text:find("^(%S+)", at)
    end
    table.insert(words, word)
    at = text:find("%S", last + 1)
  end
  return words
end

--- In one pass, so that an argument is never read as a placeholder; nor is a price.
--- Arguments that have no place go at the end.
local function filled(template, arguments)
  local words, is_used = words_of(arguments), false
  local text = template:gsub("%$([%u%d@]+)()", function(key, after)
    local is_all = key == "ARGUMENTS" or key == "@"
    local is_position = key:find("^[1-9]$") and not template:find("^[.,]%d", after)
    local value = is_all and arguments or is_position and (words[tonumber(key)] or "") or nil
    is_used = is_used or value ~= nil
    return value
  end)
  return (is_used or arguments == "") and text or text .. "\n\n" .. arguments
end

--- YAML reads `[file]` as a list.
local function hint_of(value)
  return type(value) == "table" and "[" .. table.concat(value, ", ") .. "]" or type(value) == "string" and value or ""
end

local documents, problems = perch.fs.documents({
  own = "prompts",
  home = { ".pi/agent/prompts", ".codex/prompts", ".claude/commands" },
  project = { ".pi/prompts", ".opencode/commands", ".claude/commands" },
})
-- Of two with one name the later wins, and the first to be registered keeps it.
for index = #documents, 1, -1 do
  local document = documents[index]
  local name = document.name:lower():gsub("[%s.]+", "-"):gsub("/", ":")
  local description, has_hint, hint = document.fields.description, pcall(hint_of, document.fields["argument-hint"])
  if not name:find("^%a[%w_:-]*$") then
    table.insert(problems, document.path .. ": a command's name has letters, digits, `-` and `_`, from a letter on")
  elseif document.body == "" then
    table.insert(problems, document.path .. ":1: the prompt is empty")
  else
    perch.command({
      name = name,
      description = type(description) == "string" and description or document.body:match("^[#%s]*([^\n]*)"),
      usage = (("/%s %s"):format(name, has_hint and hint or ""):gsub(" $", "")),
      yields = true,
      run = function(arguments)
        perch.chat.prompt(filled(document.body, arguments))
      end,
    })
  end
end
for _, problem in ipairs(problems) do
  perch.problem(problem)
end
