local DEFAULT_SECONDS = 120
local PATHS = { type = "array", items = { type = "string" }, maxItems = 16 }
--- How programs say that they have met one of the sandbox's walls.
local WALLS = { "read%-only file system", "permission denied", "no such file", "not found", "resource busy" }
local HINT = "[If the sandbox is the cause, ask for the path with `read` or `write`. "
  .. "Git's config and hooks change only with `outside`.]"

local function described(schema, description)
  return { type = schema.type, items = schema.items, maxItems = schema.maxItems, description = description }
end

local function may_have_met_a_wall(output)
  local ending = output:sub(-4000):lower()
  for _, sign in ipairs(WALLS) do
    if ending:find(sign) then
      return true
    end
  end
  return false
end

perch.tool({
  name = "shell",
  title = "Run",
  description = "Runs a shell command in the working directory, in a sandbox that can write only there and in $TMPDIR, "
    .. "sees no other files of the user's, and has no network. Nothing that it starts outlives it.",
  parameters = {
    type = "object",
    properties = {
      command = { type = "string", minLength = 1 },
      timeout = { type = "number", exclusiveMinimum = 0, maximum = 7200, description = "Seconds; 120 if left out" },
      network = { type = "boolean", description = "Ask the user for the network" },
      read = described(PATHS, "Ask the user for further paths to read"),
      write = described(PATHS, "Ask the user for further folders to write in"),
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
    local ended = perch.sandbox(call.command, {
      timeout = seconds,
      network = call.network,
      outside = call.outside,
      read = call.read,
      write = call.write,
      on_output = perch.progress,
    })
    if ended.timed_out then
      local text = ("%s\n[It was killed after %s seconds.]"):format(ended.output, seconds)
      return { text = text, status = "Timed out", failed = true }
    elseif ended.status ~= 0 then
      local text = ("%s\n[Exit status %d]"):format(ended.output, ended.status)
      if not call.outside and may_have_met_a_wall(ended.output) then
        text = text .. "\n" .. HINT
      end
      return { text = text, status = "Exit " .. ended.status, failed = true }
    end
    return ended.output ~= "" and ended.output or "[No output]"
  end,
})
