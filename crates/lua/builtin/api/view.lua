-- Views, and the ways to show them and to ask the user.
local core = ...
local perch, host = core.perch, core.host

local function map(list, fn)
  local mapped = {}
  for index, item in ipairs(core.expect(list, "table", "a list")) do
    mapped[index] = fn(item)
  end
  return mapped
end

--- Text stands for itself, as Markdown.
function core.part(part)
  return type(part) == "table" and part or { type = "markdown", text = tostring(part) }
end

function core.checked(view)
  local part = core.part(view)
  local _, fault = core.native.check_view(part)
  return core.must(part, fault and "This is not a view: " .. fault)
end

local view = {}
perch.view = view

function view.text(text, tone)
  return { type = "text", text = tostring(text), tone = tone }
end

function view.markdown(text)
  return { type = "markdown", text = text }
end

function view.code(text, language)
  return { type = "code", text = text, language = language }
end

function view.diff(text)
  return { type = "diff", text = text }
end

function view.table(columns, rows)
  local function cells(row)
    return map(row, tostring)
  end
  return { type = "table", columns = cells(columns), rows = map(rows, cells) }
end

function view.list(items, ordered)
  return { type = "list", items = map(items, core.part), ordered = ordered }
end

function view.steps(stages)
  return { type = "steps", stages = stages }
end

function view.stack(parts)
  return { type = "stack", parts = map(parts, core.part) }
end

function view.columns(parts)
  return { type = "columns", parts = map(parts, core.part) }
end

function view.form(fields, submit, action)
  return { type = "form", fields = fields, submit = submit, action = action }
end

function view.button(label, action)
  return { type = "button", label = label, action = action or label }
end

function perch.say(part, title)
  host("say", { view = core.checked(part), title = title })
end

function perch.show(part)
  host("show", { view = core.checked(part) })
end

local ui = {}
perch.ui = ui

function ui.available()
  return host("can_ask")
end

function ui.pick(prompt, items)
  local options = map(items, function(item)
    return type(item) == "table" and { label = tostring(item.label), note = item.note } or { label = tostring(item) }
  end)
  local index = host("pick", { prompt = prompt, options = options })
  return items[index], index
end

function ui.confirm(prompt, preview)
  return host("approve", { prompt = prompt, preview = preview, yes = "Yes", no = "No" }).approved
end

function ui.input(prompt)
  return host("input", { prompt = prompt })
end

function ui.approve(request)
  local fields = {}
  for key, value in pairs(request) do
    fields[key] = key == "view" and core.checked(value) or value
  end
  local answer = host("approve", fields)
  return answer.approved, answer.payload, answer.reason
end

function ui.screen(title, part)
  local answer = host("screen", { title = title, view = core.checked(part) })
  if answer then
    return answer.action, answer.values
  end
end

function ui.edit(text)
  return host("edit", { text = text })
end

local SHORTEST_TICK = 0.1
local open_views = {}

function ui.live(spec)
  local id = host("open_view", { title = spec.title, view = core.checked(spec.draw()) })
  open_views[id] = true
  local tick = spec.every and math.max(spec.every, SHORTEST_TICK)
  local function run()
    while true do
      local event, value = host("next_event", { id = id, timeout = tick }), nil
      if event.closed then
        return core.must(nil, event.error)
      elseif event.key and spec.on_key then
        value = spec.on_key(event.key)
      elseif event.action and spec.on_action then
        value = spec.on_action(event.action, event.values or {})
      end
      if value ~= nil then
        return value
      end
      host("redraw", { id = id, view = core.checked(spec.draw()) })
    end
  end
  local ok, value = core.protect(run)
  open_views[id] = nil
  host("close_view", { id = id })
  return core.must(value, not ok and value or nil)
end

function ui.redraw()
  -- Views may open and close while a request is answered, so the list is taken first.
  local ids = {}
  for id in pairs(open_views) do
    ids[#ids + 1] = id
  end
  for _, id in ipairs(ids) do
    open_views[id] = host("wake_view", { id = id }) or nil
  end
end
