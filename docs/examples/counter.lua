-- /counter opens a live view. It takes keys and taps, redraws each second, and returns a value.
local view = perch.view

perch.command({
  name = "counter",
  description = "Count something by hand",
  run = function()
    local count, began = 0, os.time()
    local function take(key)
      count = count + (key == "arrowup" and 1 or 0)
      return key == "d" and count or nil
    end
    local result = perch.ui.live({
      title = "Counter",
      every = 1,
      on_key = take,
      on_action = take,
      draw = function()
        return view.stack({
          view.text(("%d, after %d s"):format(count, os.time() - began), "heading"),
          view.button("One more (Up)", "arrowup"),
          view.button("Done (d)", "d"),
        })
      end,
    })
    return result and ("You have counted %d."):format(result)
  end,
})
