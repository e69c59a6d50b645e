-- Keeps the edit and write tools off lock files, and gives every shell command at most five minutes.
local LOCK_FILES = { "%.lock$", "%-lock%.json$", "%-lock%.yaml$" }
local MAX_SECONDS = 300

perch.on("tool_call", function(call)
  if call.name == "edit" or call.name == "write" then
    for _, pattern in ipairs(LOCK_FILES) do
      if call.arguments.path:find(pattern) then
        return { block = "Lock files are generated. Run the package manager instead." }
      end
    end
  elseif call.name == "shell" and (call.arguments.timeout or 0) > MAX_SECONDS then
    call.arguments.timeout = MAX_SECONDS
    return { arguments = call.arguments }
  end
end)
