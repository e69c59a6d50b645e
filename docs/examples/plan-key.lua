-- Alt+P goes into plan mode, and back to the mode that the chat had.
perch.key({
  chord = "alt+p",
  context = "idle",
  description = "Enter or leave plan mode",
  run = function()
    local mode = perch.chat.info().mode
    if mode == "plan" then
      perch.chat.change({ mode = perch.chat.get("mode-before-plan") or "ask" })
    else
      perch.chat.set("mode-before-plan", mode)
      perch.chat.change({ mode = "plan" })
    end
  end,
})
