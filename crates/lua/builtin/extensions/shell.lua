local DEFAULT_SECONDS = 120

perch.tool({
  name = "shell",
  title = "Run",
  description = "Runs a shell command in the working directory, in a sandbox that can write only there and in $TMPDIR, "
    .. "and has no network or sockets, not even loopback. Nothing that it starts outlives it.",
  parameters = {
    type = "object",
    properties = {
      command = { type = "string", minLength = 1 },
      timeout = { type = "number", exclusiveMinimum = 0, maximum = 7200, description = "Seconds; 120 if left out" },
      network = { type = "boolean", description = "Ask the user for the network" },
      outside = { type = "boolean", description = "Ask the user to run it outside the sandbox, as a last resort" },
    },
    required = { "command" },
  },
  -- In plan mode the sandbox keeps it from writing.
  read_only = true,
  summary = function(call)
    return call.command
  end,
  run = function(call)
    local seconds = call.timeout or DEFAULT_SECONDS
    local options = { timeout = seconds, network = call.network, outside = call.outside, on_output = perch.progress }
    local ended = perch.sandbox(call.command, options)
    if ended.timed_out then
      local text = ("%s\n[It was killed after %s seconds.]"):format(ended.output, seconds)
      return { text = text, status = "Timed out", failed = true }
    elseif ended.status ~= 0 then
      local text = ("%s\n[Exit status %d]"):format(ended.output, ended.status)
      return { text = text, status = "Exit " .. ended.status, failed = true }
    end
    return ended.output ~= "" and ended.output or "[No output]"
  end,
})
