-- Draws the result of a tool of its own as a table, and a pasted diff as a diff. The model gets the plain text.
perch.tool({
  name = "todos",
  title = "To do",
  description = "Lists the TODO and FIXME comments in the workspace.",
  read_only = true,
  run = function()
    local lines = {}
    for index, found in ipairs(perch.fs.grep({ pattern = [[\b(TODO|FIXME)\b]], limit = 100 })) do
      lines[index] = ("%s:%d\t%s"):format(perch.fs.relative(found.path), found.line, found.text:match("%S.*"))
    end
    return #lines > 0 and table.concat(lines, "\n") or "There are none."
  end,
})

perch.renderer({
  tool = "todos",
  render = function(result)
    local rows = {}
    for place, comment in result.text:gmatch("([^\t\n]+)\t([^\n]*)") do
      table.insert(rows, { place, comment })
    end
    return #rows > 0 and perch.view.table({ "Where", "What" }, rows) or nil
  end,
})

-- Without `tool`, it is offered each message that you send.
perch.renderer({
  render = function(message)
    return message.text:find("^diff %-%-git ") and perch.view.diff(message.text) or nil
  end,
})
