-- The agent leaves notes as it works, and /notes shows them. They outlast /new, and children cannot leave any.
local notes = perch.integration("notes")

notes.tool({
  name = "notes.leave",
  title = "Note",
  description = "Leaves the user a note about something that needs their attention later.",
  parameters = { type = "object", properties = { text = { type = "string", minLength = 1 } }, required = { "text" } },
  read_only = true,
  summary = function(call)
    return call.text
  end,
  run = function(call)
    local all = notes.get() or {}
    table.insert(all, call.text)
    notes.set(all)
    return "Noted."
  end,
})

perch.command({
  name = "notes",
  description = "Show the notes that the agent has left",
  usage = "/notes [clear]",
  complete = function()
    return { "clear" }
  end,
  run = function(argument)
    if argument == "clear" then
      notes.set(nil)
    end
    local all = notes.get()
    return all and perch.view.list(all, true) or "There are no notes."
  end,
})
