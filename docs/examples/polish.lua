-- Alt+I has a model tidy the draft, with the chat so far as its context.
local INSTRUCTIONS = "Rewrite the user's last message so that it is clear and brief. Give only the new message."

local function polish()
  if perch.draft.get() == "" then
    return "There is no draft to polish."
  end
  local messages = perch.chat.context().messages
  table.insert(messages, { role = "user", text = perch.draft.get() })
  local cheap = perch.config("compaction.model")
  perch.draft.set(perch.models.complete({ system = INSTRUCTIONS, messages = messages, model = cheap }))
end

perch.command({ name = "polish", description = "Tidy the draft", run = polish })
perch.key({ chord = "alt+i", description = "Tidy the draft", run = polish })
