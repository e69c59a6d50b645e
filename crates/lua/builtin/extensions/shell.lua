local DEFAULT_SECONDS = 120
local PATHS = { type = "array", items = { type = "string" }, maxItems = 16 }
local PATH_HINT = "[If the sandbox is the cause, ask for the path with `read` or `write`. "
  .. "To change git's config or hooks, or to delete a repository, ask for `outside`.]"
local NETWORK_HINT = "[If the command needs the network, ask for it with `network`.]"
--- How programs say that they have met one of the sandbox's walls. Git may say so and still exit with 0.
local WALLS = {
  { sign = "read-only file system", hint = PATH_HINT, even_on_success = true },
  { sign = "resource busy", hint = PATH_HINT, even_on_success = true },
  { sign = "resolve host", hint = NETWORK_HINT },
  { sign = "name resolution", hint = NETWORK_HINT },
  { sign = "eai_again", hint = NETWORK_HINT },
  { sign = "permission denied", hint = PATH_HINT },
  { sign = "no such file", hint = PATH_HINT },
  { sign = "not found", hint = PATH_HINT },
}

local function described(schema, description)
  return { type = schema.type, items = schema.items, maxItems = schema.maxItems, description = description }
end

--- A line to add to the output, or nothing.
local function hint_for(call, ended)
  local ending = ended.output:sub(-4000):lower()
  for _, wall in ipairs(call.outside and {} or WALLS) do
    if (ended.status ~= 0 or wall.even_on_success) and ending:find(wall.sign, 1, true) then
      return "\n" .. wall.hint
    end
  end
  return ""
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
      local text = ("%s\n[Exit status %d]"):format(ended.output, ended.status) .. hint_for(call, ended)
      return { text = text, status = "Exit " .. ended.status, failed = true }
    end
    return ended.output ~= "" and ended.output .. hint_for(call, ended) or "[No output]"
  end,
})
