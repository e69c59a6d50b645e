-- Run these with: perch lua --test docs/examples/tests/examples.lua docs/examples/*.lua
local run = perch.commands.run

--- A test cannot press a key, draw the footer or open a pane's ask. So this loads an example once more, and returns the
--- functions that it registers, for the test to call. Each is under its chord, its event or its tool, or else its kind.
local function handlers_of(example)
  local handlers = {}
  local recorder = {
    tool = function() end,
    command = function() end,
    key = function(key)
      handlers[key.chord] = key.run
    end,
    on = function(event, hook)
      handlers[event] = hook
    end,
    segment = function(segment)
      handlers.segment = segment
    end,
    renderer = function(renderer)
      handlers[renderer.tool or "message"] = renderer.render
    end,
  }
  local globals = setmetatable({ perch = setmetatable(recorder, { __index = perch }) }, { __index = _G })
  local tests_folder = arg[1]:match("^(.*)/")
  assert(loadfile(("%s/../%s.lua"):format(tests_folder, example), "t", globals))()
  return handlers
end

local function git(...)
  local ended = perch.run({ "git", ... })
  assert(ended.status == 0, ended.stderr)
  return ended.stdout
end

--- The tests share a folder, so the first that needs a repository starts it. Its only commit has `cart.js`.
local function need_repository()
  if perch.fs.stat(".git") then
    return
  end
  git("init", "--initial-branch=checkout-fix")
  -- The user's own settings may have no name in them, or may want a signature or run a hook.
  git("config", "user.name", "Test")
  git("config", "user.email", "test@example.com")
  git("config", "commit.gpgSign", "false")
  git("config", "tag.gpgSign", "false")
  git("config", "core.hooksPath", "/dev/null")
  perch.fs.write("cart.js", "let total;\n")
  git("add", "cart.js")
  git("commit", "--message=Add the cart")
end

test("guard: the model is told to leave a lock file alone", function()
  model.call("write", { path = "Cargo.lock", content = "x" })
  model.reply("I will run cargo.")
  assert(perch.chat.prompt("Bump it") == "I will run cargo.")
  local messages = model.requests()[2].messages
  assert(messages[#messages].content:find("Lock files are generated"))
  assert(not perch.fs.stat("Cargo.lock"))
end)

test("guard: a long timeout is cut to five minutes, and a short one stays", function()
  local guard = handlers_of("guard").tool_call
  assert(guard({ name = "shell", arguments = { timeout = 7000 } }).arguments.timeout == 300)
  assert(guard({ name = "shell", arguments = { timeout = 10 } }) == nil)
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

test("stash: Shift+Tab puts the draft in the chat's folder", function()
  perch.draft.set("second")
  handlers_of("stash")["shift+tab"]()
  assert(perch.draft.get() == "" and perch.fs.read(perch.chat.folder() .. "/stash.md") == "second")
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

test("tail: the view is drawn again for the output, and for the end", function()
  local frames = {}
  perch.ui.live = function(spec)
    perch.ui.redraw = function()
      table.insert(frames, spec.draw().parts)
    end
    for _ = 1, 200 do
      if #frames < 2 then
        perch.sleep(0.05)
      end
    end
  end
  run("/tail echo built; exit 3")
  assert(frames[1][1].text == "Running" and frames[1][2].text == "built\n")
  assert(frames[2][1].text == "Exit status 3")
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

test("announce: an MCP server's answer is drawn as code only if it is JSON", function()
  local render = handlers_of("announce")["mcp.*"]
  assert(render({ text = '{"open": 2}' }).language == "json")
  assert(render({ text = "Two are open." }) == nil)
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

test("renderer: the shipped find gives a list, and the model its text", function()
  perch.fs.write("a.sql", "")
  perch.fs.write("b.sql", "")
  local found = perch.call("find", { glob = "*.sql" })
  assert(#found.view.items == 2 and found.text:find("^%a%.sql\n%a%.sql$"))
end)

test("renderer: a pasted diff is drawn as one, and no other message is", function()
  local render, diff = handlers_of("renderer").message, "diff --git a/cart.js b/cart.js\n+let total;"
  assert(perch.json.encode(render({ text = diff })) == perch.json.encode(perch.view.diff(diff)))
  assert(render({ text = "What does diff --git mean?" }) == nil)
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

test("plan-key: Alt+P enters plan mode, and goes back to the mode before", function()
  local press = handlers_of("plan-key")["alt+p"]
  press()
  assert(perch.chat.info().mode == "plan")
  press()
  assert(perch.chat.info().mode == "bypass")
end)

test("pane-rule: only a pane's whole, routine command is allowed, and only once", function()
  local hook, answers = handlers_of("pane-rule").ask, {}
  perch.panes.answer = function(id, option)
    table.insert(answers, id .. ": " .. option)
  end
  local options = { { effect = "standing" }, { effect = "once" }, { effect = "refuse" } }
  for _, ask in ipairs({
    { id = "routine", subject = "make test", card = {} },
    { id = "longer", subject = "make test && make deploy", card = {} },
    { id = "partial", subject = "make test", card = {}, partial = true },
    { id = "from a chat", subject = "make test" },
  }) do
    ask.kind, ask.options = "approval", options
    hook(ask)
  end
  assert(table.concat(answers, ", ") == "routine: 2")
end)

test("git-branch: the footer names the branch, if there is one", function()
  local segment = handlers_of("git-branch").segment
  need_repository()
  assert(segment() == "git: checkout-fix")
  git("switch", "--detach")
  assert(segment() == nil)
  git("switch", "checkout-fix")
end)

test("standup: the model gets the commits, and the check's verdict is shown", function()
  need_repository()
  model.reply("We added the cart.")
  assert(run("/standup yesterday").text == "Passed: git diff --check HEAD")
  assert(perch.json.encode(model.requests()[1].messages):find("- Add the cart", 1, true))

  perch.fs.write("cart.js", "let total; \n")
  model.reply("Nothing new.")
  local verdict, output = table.unpack(run("/su yesterday").parts)
  assert(verdict.text:find("^Failed") and output.text:find("trailing whitespace"))
end)

test("release: the tag needs approval, and has the notes as the user has edited them", function()
  need_repository()
  local release = { tag = "v1.0.0", notes = "A cart" }
  assert(perch.call("release", release).text:find("nobody can be asked"))
  perch.ui.available = function()
    return true
  end
  perch.ui.approve = function()
    return false
  end
  assert(perch.call("release", release).status == "Declined" and git("tag") == "")
  perch.ui.approve = function(request)
    return request.preview:find("Add the cart"), "# " .. request.payload .. " that adds up"
  end
  assert(not perch.call("release", release).failed)
  assert(git("tag", "--format=%(tag): %(contents:subject)") == "v1.0.0: # A cart that adds up\n")
end)

test("chat-picker: the project's other chat is offered, and opened if it is picked", function()
  assert(run("/switch") == "This project has no other chat.")
  local other = perch.chat.new()
  perch.ui.pick = function(_, items)
    assert(#items == 1 and items[1].label == "Untitled")
    return items[1]
  end
  assert(run("/switch").open == other)
  perch.ui.pick = function() end
  assert(run("/switch") == nil)
end)
