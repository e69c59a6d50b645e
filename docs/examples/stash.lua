-- Shift+Tab puts the draft away in a file that lasts as long as the chat, or takes it out again.
local function swap()
  local path = perch.chat.folder() .. "/stash.md"
  local stashed = perch.fs.stat(path) and perch.fs.read(path) or ""
  perch.fs.write(path, perch.draft.get())
  perch.draft.set(stashed)
end

perch.command({ name = "stash", description = "Swap the draft with the stashed one", run = swap })
perch.key({ chord = "shift+tab", context = "idle", description = "Swap the draft with the stashed one", run = swap })
