-- The librarian's only tools. The shelf is one JSON file in the chat's folder.
local FILE = "shelf.json"

local function books()
  return perch.fs.stat(FILE) and perch.json.decode(perch.fs.read(FILE)) or {}
end

perch.tool({
  name = "shelf.list",
  title = "Shelf",
  description = "Lists the user's books, with what they thought of each.",
  read_only = true,
  run = books,
})

perch.tool({
  name = "shelf.add",
  title = "Shelve",
  description = "Puts a book on the user's shelf.",
  parameters = {
    type = "object",
    properties = { title = { type = "string" }, author = { type = "string" }, opinion = { type = "string" } },
    required = { "title" },
  },
  summary = function(book)
    return book.title
  end,
  run = function(book)
    local all = books()
    table.insert(all, book)
    perch.fs.write(FILE, perch.json.encode(all))
    return ("The shelf has %s."):format(perch.text.count(#all, "book"))
  end,
})
