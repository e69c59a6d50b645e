-- The chat, other chats, models, memory, permissions, panes and schedules: all that the host answers.
local core = ...
local perch, host = core.perch, core.host

--- A function that sends its arguments to the host, under these names.
local function request(op, ...)
  local names = { ... }
  return function(...)
    local fields = {}
    for index, name in ipairs(names) do
      fields[name] = (select(index, ...))
    end
    return host(op, fields)
  end
end

perch.chat = {
  info = request("info"),
  messages = request("messages"),
  context = request("context"),
  folder = request("folder"),
  prompt = request("prompt", "text"),
  add_context = request("add_context", "text"),
  change = request("change", "change"),
  compact = request("compact", "focus"),
  new = request("new_chat"),
  plan = request("plan", "tasks"),
}

function perch.chat.get(key)
  return host("get", { key = "lua:" .. key })
end

function perch.chat.set(key, value)
  host("set", { key = "lua:" .. key, value = value })
end

perch.chats = {
  list = request("chats"),
  resolve = request("resolve", "id"),
  load = request("messages", "id"),
  ask = request("ask_chat", "id", "text"),
}

perch.models = { list = request("models"), check = request("check_model", "model", "reasoning") }

function perch.models.complete(call)
  local answer = host("complete", call)
  if not call.schema then
    return answer.text
  end
  local fits, faults = perch.json.validate(call.schema, answer.value)
  return core.must(answer.value, not fits and "The model's answer does not fit the schema: " .. faults or nil)
end

perch.memory = {
  list = request("notes"),
  search = request("notes", "query"),
  save = request("save_note", "name", "text"),
  delete = request("delete_note", "name"),
}

perch.permit = {
  read = function(path)
    return core.judged(host("permit_read", { path = path }))
  end,
  edit = function(path, diff)
    return core.judged(host("permit_edit", { path = path, diff = diff }))
  end,
  fetch = request("permit_fetch", "url"),
  pane = request("permit_pane", "pane"),
  tool = request("permit_tool", "name", "prompt", "preview"),
}

perch.panes = {
  list = request("panes"),
  find = request("find_pane", "pane"),
  read = request("read_pane", "pane", "scrollback"),
  history = request("pane_history", "pane"),
  send = request("send_to_pane", "pane", "text", "program"),
  wait = request("wait_for_pane", "pane", "timeout"),
  answer = request("answer", "ask", "answer"),
}

--- Does the same for a request that `perch mcp` takes too.
local function direct(tool, ...)
  local names = { ... }
  return function(...)
    local arguments = {}
    for index, name in ipairs(names) do
      arguments[name] = (select(index, ...))
    end
    return host("direct", { request = { tool = tool, arguments = arguments } })
  end
end

perch.panes.commands = direct("project_commands", "folder", "host")
perch.panes.result = direct("pane_result", "pane")
perch.panes.check = direct("run_check", "pane")
perch.panes.finish = direct("finish_task", "pane", "how", "message")
perch.panes.close = direct("close_pane", "pane")
perch.panes.follow = request("follow", "pane", "check")

function perch.panes.start(task)
  local card = host("direct", { request = { tool = "start_task", arguments = task } })
  return perch.panes.find(card.id)
end

local wait_for_panes = direct("wait_for_panes", "panes", "all", "timeout")

function perch.panes.wait_any(panes, timeout)
  return wait_for_panes(panes, false, timeout)
end

function perch.panes.wait_all(panes, timeout)
  return wait_for_panes(panes, true, timeout)
end

--- Lists the project's commands that a task would run, and has the task agree to them if nobody has yet.
local function commands_of(task, with_check)
  local project = perch.panes.commands(task.folder, task.host)
  if not project then
    task.worktree = task.worktree or false
    return {}, false
  end
  local commands, lines = project.commands, {}
  local has_any = #commands.copy > 0 or commands.setup .. commands.check .. commands.run ~= ""
  task.commands = not project.agreed and has_any and commands or nil
  local is_new = task.worktree ~= false or task.branch ~= nil
  local labelled = {
    { "Copies", (is_new or task.commands) and table.concat(commands.copy, " ") },
    { "Set-up", (is_new or task.commands) and commands.setup },
    { "Check", (with_check or task.commands) and commands.check },
    { "Run", task.commands and commands.run },
  }
  for _, line in ipairs(labelled) do
    lines[#lines + 1] = line[2] and line[2] ~= "" and ("   %s: %s"):format(line[1], line[2]) or nil
  end
  return lines, with_check and commands.check ~= ""
end

local check_launcher = direct("check_launcher", "launcher", "host")

function perch.permit.tasks(tasks, with_check)
  local plan, checks, has_new_commands = {}, {}, false
  for index, task in ipairs(tasks) do
    -- The user is not asked about a plan that cannot start.
    check_launcher(task.launcher, task.host)
    task.folder = task.folder or perch.chat.info().cwd
    local lines
    lines, checks[index] = commands_of(task, with_check)
    has_new_commands = has_new_commands or task.commands ~= nil
    local place = task.folder .. (task.host and " on " .. task.host or "")
    local where = task.branch and "on the new branch " .. task.branch
      or task.worktree == false and "without a worktree"
      or "in a new worktree"
    plan[#plan + 1] = ("%d. %s, in %s, %s"):format(index, task.launcher, place, where)
    plan[#plan + 1] = "   " .. task.prompt:gsub("\n", "\n   > "):gsub("^", "> ")
    table.move(lines, 1, #lines, #plan + 1, plan)
  end
  local prompt = ("Start %s? They run outside the sandbox."):format(perch.text.count(#tasks, "task"))
  -- No rule and no mode agrees to commands that the user has never seen.
  local op = has_new_commands and "insist_on_tool" or "permit_tool"
  host(op, { name = "panes.start", prompt = prompt, preview = table.concat(plan, "\n") })
  return checks
end

perch.draft = {
  get = request("draft"),
  set = function(text)
    host("draft", { text = core.expect(text, "string", "a draft") })
  end,
}

function perch.config(key)
  local values = host("config")
  if key then
    return values[key]
  end
  return values
end

perch.schedules = {
  list = request("schedules"),
  add = request("add_schedule", "name", "spec"),
  remove = request("remove_schedule", "name"),
}

perch.mcp = { servers = request("mcp_servers") }

perch.notify = request("notify", "text")
perch.report_failure = request("report_failure", "text")
perch.refresh = request("refresh")
perch.progress = request("progress", "text")
