-- /tail runs a shell command in a live view, which is drawn again on an event: each piece of output.
local view = perch.view
local SHOWN_BYTES = 2000

perch.command({
  name = "tail",
  description = "Watch the output of a shell command",
  usage = "/tail COMMAND",
  run = function(command)
    assert(command ~= "", "Give a command, as in /tail make test.")
    local output, state = "", "Running"
    local function take(piece)
      output = (output .. piece):sub(-SHOWN_BYTES)
      perch.ui.redraw()
    end
    local function draw()
      return view.stack({ view.text(state, "heading"), view.code(output) })
    end
    -- The command runs in a timer, because this function waits for the view to close.
    local cancel = perch.after(0, function()
      local ended = perch.run({ "sh", "-c", command }, { timeout = 3600, on_output = take })
      state = ended.timed_out and "Timed out" or "Exit status " .. ended.status
      perch.ui.redraw()
    end)
    -- This ends the command however the view ends, also on Stop.
    local _ <close> = setmetatable({}, { __close = cancel })
    perch.ui.live({ title = command, draw = draw })
  end,
})
