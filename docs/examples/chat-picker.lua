-- /switch picks among this project's other chats, and goes there.
perch.command({
  name = "switch",
  description = "Go to another chat of this project",
  run = function()
    local here, items = perch.chat.info(), {}
    for _, chat in ipairs(perch.chats.list()) do
      if chat.project == here.project and chat.id ~= here.id and not chat.archived then
        local when = os.date("%d %b %H:%M", chat.modified_at // 1000)
        table.insert(items, { label = chat.title ~= "" and chat.title or "Untitled", note = when, id = chat.id })
      end
    end
    if #items == 0 then
      return "This project has no other chat."
    end
    local chosen = perch.ui.pick("Which chat?", items)
    return chosen and { open = chosen.id }
  end,
})
