-- Draws the results of its own tool and of a shipped one, and a pasted diff. The model gets the plain text.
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

-- A shipped tool's rows are drawn in the same way. This one numbers the files that `find` gives.
perch.renderer({
  tool = "find",
  render = function(result)
    local files = {}
    for line in result.text:gmatch("[^\n]+") do
      table.insert(files, perch.view.text(line))
    end
    return #files > 1 and perch.view.list(files, true) or nil
  end,
})

-- Without `tool`, it is offered each message that you send.
perch.renderer({
  render = function(message)
    return message.text:find("^diff %-%-git ") and perch.view.diff(message.text) or nil
  end,
})
