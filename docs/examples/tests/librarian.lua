-- Run these with: perch lua --test docs/examples/tests/librarian.lua docs/examples/librarian/extensions
test("shelf: it starts empty", function()
  assert(perch.call("shelf.list").text == "[]")
end)

test("shelf: the model shelves a book, and finds it there", function()
  model.call("shelf.add", { title = "Middlemarch", opinion = "Loved it" })
  model.call("shelf.list")
  model.reply("Try Persuasion.")
  assert(perch.chat.prompt("I loved Middlemarch") == "Try Persuasion.")
  local messages = model.requests()[3].messages
  assert(messages[#messages - 2].content == "The shelf has 1 book.")
  assert(perch.json.decode(messages[#messages].content)[1].opinion == "Loved it")
  assert(perch.json.decode(perch.fs.read("shelf.json"))[1].title == "Middlemarch")
end)

test("shelf: a book needs a title", function()
  assert(perch.call("shelf.add", { author = "George Eliot" }).status == "Invalid")
end)
