local actions = {}

function actions.save(call)
  perch.memory.save(call.name or error("Give the note a `name`.", 0), call.text or error("Give its `text`.", 0))
  return "Saved."
end

function actions.delete(call)
  local name = call.name or error("Give the note's `name`.", 0)
  return perch.memory.delete(name) and "Deleted." or "There is no such note."
end

function actions.search(call)
  local blocks = {}
  for index, note in ipairs(perch.memory.search(call.text or call.name)) do
    blocks[index] = "## " .. note.name .. "\n" .. note.text
  end
  return #blocks > 0 and table.concat(blocks, "\n\n") or "No notes."
end

perch.tool({
  name = "memory",
  title = "Memory",
  description = "Keeps notes in Markdown for later chats: lasting facts and the user's wishes. Saving under a name "
    .. "that exists replaces that note. A search takes words in `text`, and without them gives all notes.",
  parameters = {
    type = "object",
    properties = {
      action = { type = "string", enum = { "save", "delete", "search" } },
      name = { type = "string" },
      text = { type = "string" },
    },
    required = { "action" },
  },
  read_only = true,
  summary = function(call)
    return call.action .. " " .. (call.name or call.text or "")
  end,
  run = function(call)
    if call.action ~= "search" and perch.chat.info().mode == "plan" then
      error("This chat is in plan mode, which changes nothing.", 0)
    end
    return actions[call.action](call)
  end,
})
