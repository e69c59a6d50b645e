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
  local answer = host("approve", request)
  return answer.approved, answer.payload, answer.reason
end

function ui.screen(title, part)
  local answer = host("screen", { title = title, view = core.checked(part) })
  if answer then
    return answer.action, answer.values
  end
end
