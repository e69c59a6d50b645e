-- What extensions register while they load.
local core = ...
local perch, expect, host = core.perch, core.expect, core.host

local EVENTS = "turn_start turn_end context tool_call tool_result pane ask"
local CONTEXTS = { any = true, idle = true, turn = true, selector = true }
local MODIFIERS =
  { ctrl = "ctrl", control = "ctrl", cmd = "ctrl", meta = "ctrl", alt = "alt", option = "alt", shift = "shift" }
--- These are the names that a browser has for them.
local NAMED_KEYS = { up = "arrowup", down = "arrowdown", left = "arrowleft", right = "arrowright", esc = "escape" }
for name in ("enter tab escape backspace delete home end pageup pagedown"):gmatch("%S+") do
  NAMED_KEYS[name] = name
end

local registered = { tools = {}, commands = {}, keys = {}, segments = {}, renderers = {}, hooks = {} }
core.registered = registered
-- The source of each tool's and command's name.
core.owners = {}
core.clashes = {}

--- Runs `undo` if the extension that is loading fails, so that it is all there or not at all.
function core.undoable(undo)
  if core.loading then
    table.insert(core.loading.undo, undo)
  end
  return undo
end

local function source()
  return (core.loading or error("this can only be registered while the extension loads", 0)).source
end

local function add(list, item)
  item.source = source()
  table.insert(list, item)
  core.undoable(function()
    table.remove(list)
  end)
end

local function claim(what)
  local key = what:lower()
  if core.owners[key] then
    local clash = ("The %s is defined twice: in %s and in %s."):format(what, core.owners[key], source())
    table.insert(core.clashes, clash)
    error(clash, 0)
  end
  core.owners[key] = source()
  core.undoable(function()
    core.owners[key] = nil
  end)
end

local function add_tool(spec, for_children)
  local name = expect(expect(spec, "table", "a tool").name, "string", "a tool's name")
  if not name:find("^%a[%w_.-]*$") or name:find("[_.][_.]") or #name > 48 or name == "submit" then
    error(("%q cannot be a tool's name: use up to 48 letters, digits and single _ . -"):format(name), 0)
  end
  local parameters = spec.parameters and next(spec.parameters) and spec.parameters or { type = "object" }
  -- A provider would refuse every request that has a broken schema in it.
  if not source():find("^shipped:") then
    perch.json.validate(parameters, {})
  end
  if spec.yields and core.owners["tool " .. name:lower()] then
    return
  end
  claim("tool " .. name)
  add(registered.tools, {
    name = name,
    title = spec.title,
    summary = spec.summary,
    description = expect(spec.description, "string", "a tool's description"),
    parameters = parameters,
    parallel = spec.parallel == true,
    read_only = spec.read_only == true,
    for_children = for_children,
    run = expect(spec.run, "function", "a tool's run"),
  })
end

function perch.tool(spec)
  add_tool(spec, type(spec) == "table" and spec.children ~= false)
end

function perch.integration(name)
  local key = "integration:" .. expect(name, "string", "an integration's name")
  return {
    tool = function(spec)
      add_tool(spec, false)
    end,
    get = function()
      return host("get", { key = key })
    end,
    set = function(value)
      host("set", { key = key, value = value })
    end,
  }
end

function perch.command(spec)
  expect(spec, "table", "a command")
  local names = { expect(spec.name, "string", "a command's name"), table.unpack(spec.aliases or {}) }
  if spec.yields and core.owners["command /" .. names[1]:lower():gsub("^/", "")] then
    return
  end
  for index, name in ipairs(names) do
    names[index] = name:gsub("^/", "")
    if not names[index]:find("^%a[%w_:-]*$") then
      error(("%q cannot be a command's name: use letters, digits and _ : -"):format(name), 0)
    end
    claim("command /" .. names[index])
  end
  add(registered.commands, {
    name = names[1],
    aliases = { table.unpack(names, 2) },
    description = tostring(spec.description or ""),
    usage = tostring(spec.usage or "/" .. names[1]),
    complete = spec.complete,
    run = expect(spec.run, "function", "a command's run"),
  })
end

local function chord_of(text)
  local held, key = {}, nil
  for word in text:lower():gmatch("[^+%s]+") do
    if MODIFIERS[word] then
      held[MODIFIERS[word]] = MODIFIERS[word] .. "+"
    else
      key = key and "" or word
    end
  end
  if NAMED_KEYS[key] then
    key = NAMED_KEYS[key]
  elseif not key or not (key:find("^f%d%d?$") or #key == 1 and (held.ctrl or held.alt)) then
    error(("%q is no chord: use ctrl or alt with one key, such as alt+b, or a key's name"):format(text), 0)
  end
  return (held.ctrl or "") .. (held.alt or "") .. (held.shift or "") .. key
end

function perch.key(spec)
  local chord = chord_of(expect(expect(spec, "table", "a key").chord, "string", "a key's chord"))
  local context = spec.context or "any"
  if not CONTEXTS[context] then
    error("a key's context is any, idle, turn or selector", 0)
  end
  claim(("key %s (%s)"):format(chord, context))
  local run = expect(spec.run, "function", "a key's run")
  add(registered.keys, { chord = chord, context = context, description = tostring(spec.description or ""), run = run })
end

function perch.segment(fn)
  add(registered.segments, { run = expect(fn, "function", "a segment") })
end

function perch.renderer(spec)
  local render = expect(expect(spec, "table", "a renderer").render, "function", "a renderer's render")
  local tool = spec.tool and expect(spec.tool, "string", "a renderer's tool"):lower()
  local pattern = tool and "^" .. tool:gsub("%p", "%%%0"):gsub("%%%*", ".*") .. "$"
  add(registered.renderers, { tool = tool, pattern = pattern, render = render })
end

function perch.on(event, fn)
  if not (" " .. EVENTS .. " "):find(" " .. tostring(event) .. " ", 1, true) then
    error(("there is no event %q. There are: %s"):format(tostring(event), EVENTS), 0)
  end
  add(registered.hooks, { event = event, run = expect(fn, "function", "a hook") })
end
