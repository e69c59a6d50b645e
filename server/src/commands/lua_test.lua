-- Gives a file of tests its `test` function and its `model`, runs it, and fails if any test has.
local path, address = ...
local passed, failed = 0, 0

local function post(route, body)
  local headers = { ["content-type"] = "application/json" }
  return perch.http({ url = address .. route, method = "POST", headers = headers, body = perch.json.encode(body) }).body
end

local model = {}

function model.reply(text)
  post("/script", { content = text })
end

function model.call(name, arguments)
  local call = { name = name:gsub("%.", "__"), arguments = perch.json.encode(arguments or perch.json.object()) }
  post("/script", { tool_calls = { { index = 0, ["function"] = call } } })
end

function model.requests()
  return perch.json.decode(post("/requests", {}))
end

--- A test may put its own functions in `perch.ui` and `perch.panes`, to play the user or tmux. The next starts afresh.
local function test(name, run)
  local originals = {}
  for _, part in ipairs({ perch.ui, perch.panes }) do
    originals[part] = {}
    for key, value in pairs(part) do
      originals[part][key] = value
    end
  end
  local ok, problem = pcall(run)
  for part, functions in pairs(originals) do
    for key, value in pairs(functions) do
      part[key] = value
    end
  end
  post("/reset", {})
  passed, failed = passed + (ok and 1 or 0), failed + (ok and 0 or 1)
  print(ok and "ok    " .. name or ("FAIL  %s\n      %s"):format(name, problem))
end

local problems = perch.commands.run("/help"):match("[^\n]* did not load%.[^\n]*")
assert(not problems, problems)
assert(loadfile(path, "t", setmetatable({ test = test, model = model }, { __index = _G })))()
print(("%d passed, %d failed"):format(passed, failed))
if failed > 0 or passed == 0 then
  error(failed > 0 and perch.text.count(failed, "test") .. " failed." or "The file has no test.", 0)
end
