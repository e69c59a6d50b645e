-- /watch shows the panes live, one screen at a time. Choosing one puts its address in the draft.
local view = perch.view
local SCREEN_LINES = 20
local STEPS = { j = 1, arrowdown = 1, next = 1, k = -1, arrowup = -1, previous = -1 }

local function screen_of(card)
  local ok, screen = pcall(perch.panes.read, card.id)
  local lines = {}
  for line in tostring(screen):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  return ok and view.code(table.concat(lines, "\n", math.max(#lines - SCREEN_LINES + 1, 1))) or view.text(screen, "bad")
end

perch.command({
  name = "watch",
  description = "Watch the panes, and pick one to talk about",
  yields = true,
  run = function()
    local cards, place = {}, 1
    local function draw()
      cards = perch.panes.list()
      -- The usual order changes with their states.
      table.sort(cards, function(one, other)
        return one.id < other.id
      end)
      if #cards == 0 then
        return "There is no pane."
      end
      place = (place - 1) % #cards + 1
      local card = cards[place]
      return view.stack({
        view.button("Previous (k)", "previous"),
        view.button("Next (j)", "next"),
        view.button("Choose (c)", "c"),
        view.text(("%d of %d: %s"):format(place, #cards, card.name), "heading"),
        view.text(("%s. %s"):format(card.state, card.headline), "dim"),
        screen_of(card),
      })
    end
    local function take(key)
      place = place + (STEPS[key] or 0)
      return key == "c" and cards[place] or nil
    end
    local chosen = perch.ui.live({ title = "Panes", draw = draw, on_key = take, on_action = take, every = 1 })
    if chosen then
      perch.draft.set(("%sIn the pane %s, "):format(perch.draft.get(), chosen.address))
    end
  end,
})
