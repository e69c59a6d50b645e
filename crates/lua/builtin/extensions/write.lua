perch.tool({
  name = "write",
  title = "Write",
  description = "Creates a file, with its folders, or replaces all of one. To change a part, use edit.",
  parameters = {
    type = "object",
    properties = { path = { type = "string" }, content = { type = "string" } },
    required = { "path", "content" },
  },
  summary = function(call)
    return perch.fs.relative(call.path)
  end,
  run = function(call)
    return perch.fs.change(call.path, function(_, like_the_file)
      return like_the_file(call.content)
    end)
  end,
})
