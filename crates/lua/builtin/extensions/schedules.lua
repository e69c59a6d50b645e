local actions = {}

function actions.list()
  local lines = {}
  for index, schedule in ipairs(perch.schedules.list()) do
    lines[index] = schedule.name .. ": " .. perch.json.encode(schedule.spec)
  end
  local listing = #lines > 0 and table.concat(lines, "\n") or "There are no schedules."
  return os.date("It is now %Y-%m-%d %H:%M %z.\n") .. listing
end

function actions.add(call)
  local spec, when = {}, {}
  for _, field in ipairs({ "cron", "every", "at", "time_zone", "pane", "on", "once" }) do
    spec[field] = call[field]
    when[#when + 1] = call[field] ~= nil and field .. " = " .. tostring(call[field]) or nil
  end
  spec.prompt = call.prompt or error("Give a `prompt`.", 0)
  -- A workflow runs as the user's own command, past the limits on this agent's tools.
  if spec.prompt:match("^%s*/workflow:") then
    error("Only the user can schedule a workflow, in Settings › Schedules.", 0)
  end
  local name = call.name or error("Give a `name`.", 0)
  local preview = table.concat(when, "\n") .. "\n\n" .. spec.prompt
  local question = "Add the schedule “%s”?"
  for _, schedule in ipairs(perch.schedules.list()) do
    if schedule.name == name:match("^%s*(.-)%s*$") then
      question = "Replace the schedule “%s”, and lose its prompt?"
    end
  end
  perch.permit.tool("schedules", question:format(name), preview)
  perch.schedules.add(name, spec)
  return "Added. Its prompt will arrive in this chat."
end

function actions.remove(call)
  perch.permit.tool("schedules", ("Remove the schedule “%s”?"):format(call.name or error("Give a `name`.", 0)))
  perch.schedules.remove(call.name)
  return "Removed."
end

perch.tool({
  name = "schedules",
  title = "Schedule",
  description = "Has a prompt sent to this chat later. To add one, give one of `cron`, `every` (30m), "
    .. "`at` (2027-01-31 09:00) and `pane` (its label: fires when it finishes or fails). `list` also tells the time.",
  parameters = {
    type = "object",
    properties = {
      action = { type = "string", enum = { "add", "list", "remove" } },
      name = { type = "string" },
      prompt = { type = "string" },
      cron = { type = "string" },
      every = { type = "string" },
      at = { type = "string" },
      time_zone = { type = "string" },
      pane = { type = "string" },
      on = { type = "string", enum = { "finished", "failed" } },
      once = { type = "boolean", description = "For a pane: fire only the next time" },
    },
    required = { "action" },
  },
  children = false,
  -- In plan mode the permit refuses all but `list`.
  read_only = true,
  summary = function(call)
    return call.action .. " " .. (call.name or "")
  end,
  run = function(call)
    return actions[call.action](call)
  end,
})
