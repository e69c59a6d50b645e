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
