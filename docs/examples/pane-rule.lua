-- Says yes, once, when a pane asks to run exactly one of these commands. Every other ask waits for you.
local ROUTINE = { ["make test"] = true, ["make lint"] = true }

perch.on("ask", function(ask)
  -- Compare the whole command: a pattern would also let `make test && make deploy` through.
  -- A partial ask may show only the end of a longer one.
  if ask.card and ask.kind == "approval" and not ask.partial and ROUTINE[ask.subject] then
    for number, option in ipairs(ask.options) do
      if option.effect == "once" then
        perch.panes.answer(ask.id, number)
        return
      end
    end
  end
end)
