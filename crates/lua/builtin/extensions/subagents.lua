local MAX_LISTED = 20

local function profile_list()
  local lines = {}
  for _, profile in ipairs(perch.agents.profiles()) do
    if profile.name ~= "default" and #lines < 50 then
      lines[#lines + 1] = ("- %s: %s"):format(profile.name, profile.description:sub(1, 300))
    end
  end
  return table.concat(lines, "\n")
end

perch.tool({
  name = "subagents.run",
  title = "Child",
  description = "Gives a task to a child agent, which shares your workspace and not this conversation, so the prompt "
    .. "must stand alone. Give `id` instead of `agent` to go on with an earlier child. Several calls run at once. "
    .. "The agents:\n"
    .. profile_list(),
  parameters = {
    type = "object",
    properties = {
      prompt = { type = "string", minLength = 1 },
      agent = { type = "string", description = "general if left out" },
      id = { type = "string" },
      model = { type = "string", description = "provider:model" },
      reasoning = { type = "string" },
      background = { type = "boolean", description = "Go on at once, and be told the result later" },
      branch = { type = "string", description = "Work apart, in a new git worktree on a new branch of this name" },
    },
    required = { "prompt" },
  },
  parallel = true,
  read_only = true,
  children = false,
  summary = function(call)
    return (call.agent or call.id and "again" or "general") .. ": " .. call.prompt
  end,
  run = function(call)
    local job = perch.agents.spawn({
      prompt = call.prompt,
      agent = call.agent,
      id = call.id,
      model = call.model,
      reasoning = call.reasoning,
      background = call.background,
      branch = call.branch,
    })
    local place = call.branch and ("\n\n[Its worktree is %s, on the branch %s.]"):format(job.cwd, call.branch) or ""
    if job.background then
      local text = ("Child %s has started. Its result will arrive as a message.%s"):format(job.id, place)
      return { text = text, status = "Started", child = job.id }
    end
    local result = perch.agents.await(job)
    local outcome = result.ok and "says:\n\n" .. result.text or result.status .. ". " .. result.error
    local text = ("Child %s %s%s"):format(job.id, outcome, place)
    return { text = text, status = result.status:gsub("^%l", string.upper), failed = not result.ok, child = job.id }
  end,
})

perch.tool({
  name = "subagents.models",
  title = "Models",
  description = "Searches the configured providers and models by `query`; or checks a `model` and a `reasoning` level.",
  parameters = {
    type = "object",
    properties = { query = { type = "string" }, model = { type = "string" }, reasoning = { type = "string" } },
  },
  parallel = true,
  read_only = true,
  children = false,
  summary = function(call)
    return call.model or call.query
  end,
  run = function(call)
    local function line(model)
      local levels = #model.levels > 0 and table.concat(model.levels, ", ") or "no levels"
      return ("%s (reasoning: %s)"):format(model.name, levels)
    end
    if call.model or call.reasoning then
      local model = perch.models.check(call.model, call.reasoning)
      return (model.unconfirmed and "Neither the config nor its provider lists " or "Valid: ") .. line(model)
    end
    local models, providers = perch.models.list().models, perch.models.list().providers
    local lines, found = { "Providers: " .. table.concat(providers, ", ") }, 0
    for _, model in ipairs(models) do
      if (model.name .. " " .. model.id):lower():find((call.query or ""):lower(), 1, true) then
        found = found + 1
        lines[#lines + 1] = found <= MAX_LISTED and line(model) or nil
      end
    end
    lines[#lines + 1] = found > MAX_LISTED and ("[%d more: narrow the query.]"):format(found - MAX_LISTED) or nil
    return { text = table.concat(lines, "\n"), status = perch.text.count(found, "model") }
  end,
})

perch.tool({
  name = "subagents.lua",
  title = "Script",
  description = [[
Runs a Lua 5.4 script that directs up to 32 children, to branch or fan out. It has no files, processes or network.
agents.spawn{prompt=, agent=NAME or profile={name=, prompt=, tools={...}}, model=, reasoning=, schema=} returns a job.
With `branch=NAME` the child works in a new git worktree, on a new branch.
With `schema` (a JSON Schema for an object) the child hands in a value that fits it.
agents.await(job) returns {ok, text, value, error, id}. agents.run(spec) does both.
There are also agents.await_all(jobs), agents.await_any(jobs) and agents.cancel(job).
What the script prints and returns is the result. Children that still run when it ends are stopped.]],
  parameters = { type = "object", properties = { script = { type = "string" } }, required = { "script" } },
  read_only = true,
  children = false,
  run = function(call)
    local value, printed = perch.agents.script(call.script)
    return printed .. (type(value) == "string" and value or value == nil and "" or perch.json.encode(value))
  end,
})
