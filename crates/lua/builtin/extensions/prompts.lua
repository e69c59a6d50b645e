-- Markdown files as slash commands, with the placeholders that other agents use.

--- Words, of which quotes make one out of several. Each has its text, and its first and last place.
local function words_of(text)
  local words, at = {}, text:find("%S")
  while at do
    local _, last, _, word = text:find("^([\"'])(.-)%1", at)
    if not last then
      _, last, word = text:find("^(%S+)", at)
    end
    table.insert(words, { text = word, first = at, last = last })
    at = text:find("%S", last + 1)
  end
  return words
end

--- `$5` is a price, unless `$1` to `$4` are placeholders too. `$5.00` and `$50` always are.
local function highest_position(template)
  local seen, highest = {}, 0
  for digit, after in template:gmatch("%${?(%d)()") do
    seen[tonumber(digit)] = seen[tonumber(digit)] or not template:find("^[.,]?%d", after)
  end
  while seen[highest + 1] do
    highest = highest + 1
  end
  return highest
end

--- If the `$` before `at` starts a placeholder: the first and last word that it takes, and where it ends.
local function placeholder(template, at, highest)
  local function match(pattern)
    return template:match("^" .. pattern .. "()", at)
  end
  local after = match("ARGUMENTS%f[^%u%d]") or match("@") or match("{@}") or match("{ARGUMENTS}")
  if after then
    return 1, math.huge, after
  end
  local first, count, ending = match("{@:([1-9]%d?):?(%d?%d?)}")
  if first then
    return tonumber(first), tonumber(first) + (tonumber(count) or math.huge) - 1, ending
  end
  first, ending = match("{([1-9]%d?)}")
  if not first and not match("%d[.,]?%d") then
    first, ending = match("([1-9])")
    first = first and tonumber(first) <= highest and first
  end
  return tonumber(first or ""), tonumber(first or ""), ending
end

--- In one pass, so that an argument is never read as a placeholder. Words that none takes go at the end.
local function filled(template, arguments)
  local words, highest, parts, kept_from = words_of(arguments), highest_position(template), {}, 1
  local function as_typed(first, last)
    return first <= last and arguments:sub(words[first].first, words[last].last) or ""
  end
  for at in template:gmatch("%$()") do
    local first, last, after = placeholder(template, at, highest)
    if first then
      local is_one = first == last and words[first]
      local value = is_one and words[first].text or as_typed(first, math.min(last, #words))
      table.insert(parts, template:sub(kept_from, at - 2) .. value)
      kept_from = after
      for index = first, math.min(last, #words) do
        words[index].is_taken = true
      end
    end
  end
  local rest, start = {}, nil
  for index, word in ipairs(words) do
    start = not word.is_taken and (start or index) or nil
    if start and (index == #words or words[index + 1].is_taken) then
      table.insert(rest, as_typed(start, index))
    end
  end
  local text = table.concat(parts) .. template:sub(kept_from)
  return #rest == 0 and text or text .. "\n\n" .. table.concat(rest, " ")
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
