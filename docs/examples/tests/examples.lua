-- Run these with: perch lua --test docs/examples/tests/examples.lua docs/examples/*.lua
local run = perch.commands.run

test("guard: the model is told to leave a lock file alone", function()
  model.call("write", { path = "Cargo.lock", content = "x" })
  model.reply("I will run cargo.")
  assert(perch.chat.prompt("Bump it") == "I will run cargo.")
  local messages = model.requests()[2].messages
  assert(messages[#messages].content:find("Lock files are generated"))
  assert(not perch.fs.stat("Cargo.lock"))
end)

test("polish: the model gets the context as it stands after a compaction", function()
  model.reply("They want a bump.")
  perch.chat.compact()
  model.reply("Please fix the total.")
  perch.draft.set("fix totl pls")
  run("/polish")
  assert(perch.draft.get() == "Please fix the total.")
  local sent = perch.json.encode(model.requests()[2].messages)
  assert(sent:find("They want a bump.") and sent:find("fix totl pls") and not sent:find("Bump it"), sent)
end)

test("stash: a draft comes back", function()
  perch.draft.set("first")
  run("/stash")
  assert(perch.draft.get() == "")
  run("/stash")
  assert(perch.draft.get() == "first")
end)

test("macro: built-in commands run, and are listed", function()
  run("/macro /rename Ideas; /reasoning low")
  assert(perch.chat.info().title == "Ideas" and perch.chat.info().reasoning == "low")
  assert(perch.json.encode(run("/macro")):find("/compact"))
end)

test("counter: keys count, and the view returns the count", function()
  perch.ui.live = function(spec)
    assert(not spec.on_key("arrowup") and not spec.on_action("arrowup"))
    assert(spec.draw().parts[1].text:find("^2, after"))
    return spec.on_key("d")
  end
  assert(run("/counter") == "You have counted 2.")
end)

test("announce: what the user has reworked is what is posted", function()
  perch.ui.approve = function(request)
    return request.view.parts[2].text == "Better"
  end
  perch.ui.confirm = function()
    return true
  end
  perch.ui.edit = function()
    return "Better"
  end
  assert(perch.call("announce", { text = "Rough" }).text == "Posted: Better")
  assert(perch.fs.read("ANNOUNCEMENTS.md") == "Better\n\n")
end)

test("notes: the agent's note is shown, and can be cleared", function()
  perch.call("notes.leave", { text = "Check the totals" })
  assert(run("/notes").items[1].text == "Check the totals")
  assert(run("/notes clear") == "There are no notes.")
end)

test("renderer: comments become a table", function()
  perch.fs.write("cart.js", "// TODO: round once\n")
  assert(perch.call("todos").view.rows[1][1] == "cart.js:1")
end)

test("board: a task that is added stays with the chat", function()
  local presses = { { "add", { task = "Ship", priority = "high" } }, {} }
  perch.ui.available = function()
    return true
  end
  perch.ui.screen = function()
    return table.unpack(table.remove(presses, 1))
  end
  run("/board")
  assert(perch.chat.get("board")[1][1] == "Ship")
end)

test("cost: the chat's model is named", function()
  assert(run("/cost").rows[1][1] == "test:scripted")
end)
