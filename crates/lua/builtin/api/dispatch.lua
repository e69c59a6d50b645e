-- The functions that Perch calls.
local core = ...
local perch, host, protect, registered = core.perch, core.host, core.protect, core.registered

local KEPT_START, KEPT_END = 10000, 20000
local PRINTS_KEPT, PRINT_BYTES = 1000, 10000

local entries = { load = core.load }
core.entries = entries

local function named(list, name)
  for _, item in ipairs(list) do
    if item.name == name then
      return item
    end
  end
  error(name .. " is no longer loaded", 0)
end

--- Gives what each hook returns to `take`. One that fails is reported, and the others run.
local function each_hook(event, payload, take)
  for _, hook in ipairs(registered.hooks) do
    if hook.event == event then
      local ok, value = protect(hook.run, payload)
      if not ok then
        host("warn", { text = ("A %s hook failed. %s"):format(event, value) })
      elseif value ~= nil and take then
        take(value)
      end
    end
  end
end

function entries.event(event)
  local values = {}
  each_hook(event.name, event.payload, function(value)
    table.insert(values, value)
  end)
  return values
end

local function rendered(tool, message)
  for _, renderer in ipairs(registered.renderers) do
    if tool and renderer.pattern and tool:lower():find(renderer.pattern) or not tool and not renderer.tool then
      local ok, view = protect(function()
        local view = renderer.render(message)
        return view and core.checked(view)
      end)
      if not ok then
        host("warn", { text = "A renderer failed. " .. view })
      elseif view then
        return view, renderer.source
      end
    end
  end
end

function entries.render(text)
  return rendered(nil, { text = text })
end

local function cut(text)
  if #text <= KEPT_START + KEPT_END then
    return text
  end
  local path = ("%s/output-%x.txt"):format(host("info").temp, math.random(1 << 40))
  perch.fs.write(path, text)
  -- Of a program that prints without end, `perch.run` has itself kept only the start and the end.
  local is_whole = not text:find(" bytes were dropped here]\n", 1, true)
  local note = is_whole and "%d bytes are left out here. All of it is in %s: use read or grep."
    or "More than %d bytes are left out here. The middle is lost, but %s has more of the start and the end. "
      .. "To see all of it, send the output to a file."
  note = note:format(#text - KEPT_START - KEPT_END, path)
  return ("%s\n\n[%s]\n\n%s"):format(text:sub(1, KEPT_START), note, text:sub(-KEPT_END))
end

local function failure(status, text)
  return { status = status, text = cut(text), failed = true }
end

--- Returns a result if a hook blocks the call. A guard that crashes has not allowed it.
local function guarded(call)
  for _, hook in ipairs(registered.hooks) do
    if hook.event == "tool_call" then
      local ok, verdict = protect(hook.run, call)
      if not ok then
        return failure("Blocked", "A guard failed, so the call did not run. " .. verdict)
      elseif verdict == false or type(verdict) == "string" or type(verdict) == "table" and verdict.block then
        local reason = type(verdict) == "table" and verdict.block or verdict
        return failure("Blocked", type(reason) == "string" and reason or "An extension blocked this call.")
      elseif type(verdict) == "table" and verdict.arguments then
        call.arguments = verdict.arguments
      end
    end
  end
end

local function misfit(schema, arguments)
  local fits, faults = perch.json.validate(schema, next(arguments) and arguments or perch.json.object())
  return not fits and failure("Invalid", "The arguments do not fit the schema: " .. faults) or nil
end

local function result_of(tool, arguments)
  local value = tool.run(arguments)
  if type(value) == "table" and value.text == nil and (value.failed == true or type(value.view) == "table") then
    error("a result with `failed` or a `view` needs its `text` for the model", 0)
  end
  if type(value) ~= "table" or value.text == nil then
    value = { text = type(value) == "table" and perch.json.encode(value) or value == nil and "Done." or value }
  end
  local pictures = {}
  for index, path in ipairs(value.images or {}) do
    pictures[index] = core.resolved(path)
  end
  return {
    text = tostring(value.text),
    status = value.status and tostring(value.status),
    failed = value.failed == true,
    view = value.view and core.checked(value.view),
    pictures = pictures,
    child = value.child,
  }
end

--- It passes the same hooks as any other. Its server checks the arguments.
local function mcp_tool(name)
  return {
    name = name,
    title = "MCP",
    summary = function()
      return (name:gsub("^mcp%.", ""))
    end,
    parameters = { type = "object" },
    run = function(arguments)
      return host("call_mcp", { name = name, arguments = next(arguments) and arguments or perch.json.object() })
    end,
  }
end

function entries.tool(call)
  local is_mcp = call.name:find("^mcp%.") and not core.owners["tool " .. call.name:lower()]
  local tool = is_mcp and mcp_tool(call.name) or named(registered.tools, call.name)
  local function describe()
    local ok, summary = protect(tool.summary or error, call.arguments)
    host("describe", { title = tool.title or tool.name, summary = ok and type(summary) == "string" and summary or nil })
  end
  describe()
  local refusal = misfit(tool.parameters, call.arguments)
  if not refusal and #registered.hooks > 0 then
    refusal = guarded(call) or misfit(tool.parameters, call.arguments)
    describe()
  end
  if refusal then
    return refusal
  end
  local ok, result = protect(result_of, tool, call.arguments)
  result = ok and result or { status = "Failed", text = result, failed = true }
  local message = { name = call.name, arguments = call.arguments, text = result.text, failed = result.failed }
  each_hook("tool_result", message, function(text)
    if type(text) == "string" then
      message.text, result.text, result.view = text, text, nil
    end
  end)
  if not result.failed then
    local view, source = rendered(call.name, message)
    -- A file or a page that another's tool has read could hold whatever a renderer looks for. It stays a tool's row.
    result.view, result.prominent = view or result.view, view ~= nil and source == tool.source
  end
  result.text = cut(result.text)
  return result
end

local function perform(fn, argument)
  local ok, value = protect(fn, argument)
  if not ok then
    error(value, 0)
  elseif type(value) == "table" and value.open then
    return value.open
  elseif value then
    perch.say(value)
  end
end

--- These two return the chat to go to, if any.
function entries.command(call)
  return perform(named(registered.commands, call.name).run, call.arguments)
end

perch.commands = {}

function perch.commands.list()
  local all = {}
  for _, list in ipairs({ core.built_in_commands, registered.commands }) do
    for _, command in ipairs(list) do
      all[#all + 1] = {
        name = command.name,
        description = command.description,
        usage = command.usage,
        aliases = { table.unpack(command.aliases) },
      }
    end
  end
  return all
end

function perch.commands.run(text)
  local name, arguments = core.expect(text, "string", "a command"):match("^/(%S+)%s*(.-)%s*$")
  -- This fails where no command may be run.
  host("draft")
  for _, command in ipairs(registered.commands) do
    for _, own in ipairs({ command.name, table.unpack(command.aliases) }) do
      if name and own:lower() == name:lower() then
        return command.run(arguments)
      end
    end
  end
  return host("run_command", { text = text })
end

function entries.key(index)
  return perform((registered.keys[index + 1] or error("this key is no longer bound", 0)).run)
end

function entries.complete(call)
  local complete, choices = named(registered.commands, call.name).complete, {}
  for index, item in ipairs(complete and complete(call.arguments) or {}) do
    local value = tostring(type(item) == "table" and item.value or item)
    choices[index] = { value = value, label = value, note = type(item) == "table" and tostring(item.note or "") or "" }
  end
  return choices
end

function entries.segments()
  local texts = {}
  for _, segment in ipairs(registered.segments) do
    local ok, text = protect(segment.run)
    table.insert(texts, not ok and "A segment failed. " .. text or text and tostring(text) or "")
  end
  return texts
end

--- `perch lua FILE`.
function entries.script(script)
  io.output(io.stdout)
  arg = { [0] = script.path, table.unpack(script.arguments) }
  core.loading = { source = script.path, undo = {} }
  local ok, problem = protect(function()
    core.compile(script.text, script.path)(table.unpack(script.arguments))
  end)
  io.stdout:flush()
  core.must(nil, not ok and problem or nil)
end

function perch.call(name, arguments)
  return entries.tool({ name = name, arguments = arguments or {} })
end

function perch.agents.script(source, limits)
  limits = { children = limits and limits.children or 32, seconds = limits and limits.seconds or 3600 }
  local jobs, printed = {}, {}
  local allowed = { profiles = true, spawn = true, await = true, first = true, cancel = true }
  local function answer(request)
    if request.op == "print" then
      printed[math.min(#printed + 1, PRINTS_KEPT)] = request.fields.text:sub(1, PRINT_BYTES)
      return { value = perch.progress(request.fields.text) }
    elseif request.op == "spawn" and #jobs == limits.children then
      error(("The script was ended: it may start at most %d children."):format(limits.children), 0)
    end
    local fields = request.fields or {}
    fields.op, fields.background = nil, nil
    local ok, value = pcall(function()
      assert(allowed[request.op], "this is not allowed here")
      return request.op == "spawn" and perch.agents.spawn(fields) or host(request.op, fields)
    end)
    jobs[#jobs + 1] = ok and request.op == "spawn" and value or nil
    return ok and { value = value or false } or { error = tostring(value) }
  end
  local value, problem = core.native.restricted(source, answer, limits.seconds)
  for index = #jobs, 1, -1 do
    perch.agents.cancel(jobs[index])
  end
  return core.must(value, problem and table.concat(printed) .. problem), table.concat(printed)
end
