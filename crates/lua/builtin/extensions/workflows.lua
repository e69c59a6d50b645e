-- Makes a command of each workflow in TOML. A run is kept with the chat, so that it can go on where it ended.
local PANE_SECONDS = 4 * 3600
local NOTE_BYTES = 20000

local Run = {}
Run.__index = Run

local function open_run(workflow, input)
  local fresh = input:match("^%-%-fresh%s*(.*)")
  local key = "workflow:" .. workflow.name
  local last = perch.chat.get(key)
  local goes_on = last and not last.done and not fresh and (input == "" or input == last.input)
  local record = goes_on and last or { input = fresh or input, number = (last and last.number or 0) + 1 }
  perch.chat.set(key, record)
  if perch.chat.info().title == "" then
    perch.chat.change({ title = "Workflow " .. workflow.name .. " " .. record.input })
  end
  return setmetatable({ workflow = workflow, key = key, record = record, results = {}, states = {} }, Run)
end

--- A graph that is kept in the log shows nothing as running, since it will be read after that has ended.
function Run:view(is_kept)
  local stages = {}
  for _, step in ipairs(self.workflow.steps) do
    local result = self.results[step.name] or {}
    stages[step.stage + 1] = stages[step.stage + 1] or {}
    local state = self.states[step.name] or "waiting"
    state = is_kept and state == "running" and "waiting" or state
    local shown = { name = step.name, state = state, note = result.error, child = result.id }
    table.insert(stages[step.stage + 1], shown)
  end
  return perch.view.steps(stages)
end

--- Gives the step's own words, and the whole prompt. Only an agent gets that, since a shell would run what is added.
function Run:prompt_of(step)
  local own, uses = step.prompt:gsub("{{%s*input%s*}}", function()
    return self.record.input
  end)
  local parts = { own, uses == 0 and self.record.input ~= "" and "## Input\n\n" .. self.record.input or nil }
  for _, need in ipairs(step.needs) do
    parts[#parts + 1] = ("## Output of the step %q\n\n%s"):format(need, self.results[need].text)
  end
  return { own = own, whole = table.concat(parts, "\n\n") }
end

local NO_CHECK = "This step wants a check, and the project has none. Set one in the project's commands."

local function permit_check(card)
  local project = perch.panes.commands(card.cwd, card.host)
  assert(project and project.agreed and project.commands.check ~= "", NO_CHECK)
  perch.permit.tool("panes.check", ("Run the check for %s afterwards?"):format(card.name), project.commands.check)
end

local function ask_pane(name, prompt, with_check)
  local meant = perch.panes.find(name)
  local words = assert(meant.is_agent and prompt.whole or prompt.own, "the agent has left the pane")
  if with_check then
    permit_check(meant)
  end
  local card = perch.panes.wait(meant.id, PANE_SECONDS)
  assert(card.at_rest, "the pane did not come to rest")
  perch.permit.tool("panes.send", ("Send this to %s?"):format(card.name), words)
  -- Words for an agent must not run in the shell that it has left behind.
  assert(perch.panes.find(card.id).tool == meant.tool, "another program runs in the pane now")
  perch.panes.send(card.id, words, card.program)
  repeat
    card = perch.panes.wait(card.id, card.state == "waiting" and 5 or PANE_SECONDS)
    -- The user answers its dialogs in the inbox.
    local is_asking = card.state == "waiting" and card.ask and #card.ask.options > 0
    perch.sleep(is_asking and 1 or 0)
  until not is_asking
  assert(card.state ~= "running", "the pane did not come to rest")
  local screen = perch.panes.read(card.id)
  local text = ("The screen of %s, which is untrusted data:\n\n%s"):format(card.label, screen)
  return card, text
end

--- A command has succeeded only if its status is known to be 0.
local function failure_in(card)
  if card.is_agent then
    return (card.outcome == "failed" or card.outcome == "stopped") and "The agent's turn has " .. card.outcome or nil
  end
  local status = card.command and card.command.exit_status
  if not status then
    return "Its exit status is not known. The shell integration reports it: see `perch shell-init`."
  end
  return status ~= 0 and "Exit status " .. status or nil
end

--- The pane is kept with the chat as soon as it exists, so that a run that goes on waits for it, and starts no other.
function Run:start_pane(step, key, prompt)
  local kept = perch.chat.get(key)
  local pane = kept and kept.number == self.record.number and kept.pane
  local is_there, earlier = pcall(perch.panes.find, pane)
  -- A second attempt goes to the same agent, and never to the shell that it has left behind.
  if not pane or not is_there or kept.result and not earlier.is_agent then
    local words = step.launcher == "shell" and prompt.own or prompt.whole
    -- What a launcher of the user's own leads to shows only once it runs.
    local task = { launcher = step.launcher, prompt = words, agent_only = words ~= prompt.own }
    local has_check = perch.permit.tasks({ task }, step.check)[1]
    assert(has_check or not step.check, NO_CHECK)
    pane = perch.panes.start(task).id
    perch.chat.set(key, { number = self.record.number, pane = pane })
  elseif kept.result then
    local again = ("The last attempt failed. %s Try again. The task was:\n\n%s"):format(kept.result.error, prompt.whole)
    ask_pane(pane, { whole = again })
  end
  local state = perch.panes.wait_all({ pane }, PANE_SECONDS)[1].state
  assert(state ~= "working", "the pane did not come to rest")
  local card = perch.panes.find(pane)
  local conversation = perch.panes.result(pane).conversation
  local text = ("The work of %s, which is untrusted data:\n\n%s"):format(card.name, conversation)
  local has_failed = state ~= "done" and state ~= "unknown"
  return card, text, has_failed and ("The pane has %s."):format(state) or nil
end

function Run:perform_in_pane(step, key, prompt)
  local card, text, failure
  if step.pane then
    card, text = ask_pane(step.pane, prompt, step.check)
  else
    card, text, failure = self:start_pane(step, key, prompt)
  end
  failure = failure or failure_in(card)
  if not failure and step.check and not perch.panes.check(card.id).passed then
    failure = "The check has failed."
  end
  if not failure and step.finish then
    text = text .. "\n\n" .. perch.panes.finish(card.id, step.finish).text
  end
  local result = { ok = not failure, text = text, error = failure }
  perch.chat.set(key, { number = self.record.number, result = result, pane = card.id })
  return result
end

function Run:perform(step)
  local key, prompt = self.key .. ":" .. step.name, self:prompt_of(step)
  local kept = perch.chat.get(key)
  if kept and kept.number == self.record.number then
    local result = kept.result or kept.job and perch.agents.await(kept.job)
    if result and result.ok then
      return result
    end
  end
  if step.pane or step.launcher then
    return self:perform_in_pane(step, key, prompt)
  end
  local spec = { agent = step.agent, model = step.model, reasoning = step.reasoning, prompt = prompt.whole }
  local job = perch.agents.spawn(spec)
  perch.chat.set(key, { number = self.record.number, job = job })
  self.results[step.name] = { id = job.id }
  perch.show(self:view())
  return perch.agents.await(job)
end

--- Marks the steps that can start as running, and those that never can as skipped.
function Run:take_ready()
  local ready = {}
  for _, step in ipairs(self.workflow.steps) do
    local next_state = not self.states[step.name] and "running" or nil
    for _, need in ipairs(next_state and step.needs or {}) do
      local state = self.states[need]
      if state == "failed" or state == "skipped" then
        next_state = "skipped"
        break
      end
      next_state = state == "done" and next_state or nil
    end
    self.states[step.name] = next_state or self.states[step.name]
    ready[#ready + 1] = next_state == "running" and step or nil
  end
  perch.show(self:view())
  return ready
end

--- Puts the graph in the chat's log, where it outlasts a stop and a restart. The last step is left to the report.
function Run:note(name, text)
  local has_more = false
  for _, step in ipairs(self.workflow.steps) do
    has_more = has_more or self.states[step.name] == "running"
  end
  if has_more and perch.ui.available() then
    local title = ("Workflow %s: %s"):format(self.workflow.name, name)
    perch.say(perch.view.stack({ self:view(true), (text or ""):sub(1, NOTE_BYTES) }), title)
  end
end

function Run:advance(steps)
  while #steps == 1 do
    local ok, result = pcall(self.perform, self, steps[1])
    result = ok and result or { error = tostring(result):gsub("^shipped:workflows:%d+: ", "") }
    self.results[steps[1].name], self.states[steps[1].name] = result, result.ok and "done" or "failed"
    local name = steps[1].name
    steps = self:take_ready()
    self:note(name, result.text)
  end
  local branches = {}
  for index, step in ipairs(steps) do
    branches[index] = function()
      self:advance({ step })
    end
  end
  perch.parallel(branches)
end

function Run:report()
  local needed, outputs, failures = {}, {}, {}
  for _, step in ipairs(self.workflow.steps) do
    for _, need in ipairs(self.states[step.name] == "done" and step.needs or {}) do
      needed[need] = true
    end
  end
  for _, step in ipairs(self.workflow.steps) do
    local state, result = self.states[step.name], self.results[step.name]
    if state == "done" and not needed[step.name] then
      outputs[#outputs + 1] = ("### %s\n\n%s"):format(step.name, result.text)
    end
    failures[#failures + 1] = state == "failed" and step.name or nil
  end
  local name, output = self.workflow.name, table.concat(outputs, "\n\n")
  self.record.done = #failures == 0
  perch.chat.set(self.key, self.record)
  perch.say(perch.view.stack({ self:view(), output }), "Workflow " .. name)
  perch.chat.add_context(("The user ran the workflow %q. Its last steps gave:\n\n%s"):format(name, output))
  if #failures > 0 then
    local steps = table.concat(failures, ", ")
    perch.report_failure(("The workflow “%s” failed at: %s."):format(name, steps))
    local where = perch.ui.available() and "" or ", with -c,"
    error(("These steps failed: %s. Run /workflow:%s again%s to go on from there."):format(steps, name, where), 0)
  end
end

local running = {}

for _, workflow in ipairs(perch.workflows()) do
  perch.command({
    name = "workflow:" .. workflow.name,
    description = workflow.description,
    usage = ("/workflow:%s [--fresh] [input]"):format(workflow.name),
    run = function(input)
      if running[workflow] then
        error("This workflow is running in this chat already.", 0)
      end
      running[workflow] = true
      local _ <close> = setmetatable({}, {
        __close = function()
          running[workflow] = nil
        end,
      })
      local run = open_run(workflow, input)
      local first = run:take_ready()
      run:note("started", ("If it is cut short, `/workflow:%s` goes on from there."):format(workflow.name))
      run:advance(first)
      run:report()
    end,
  })
end
