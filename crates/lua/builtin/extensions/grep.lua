perch.tool({
  name = "grep",
  title = "Search",
  description = "Finds lines by a regular expression, in the files that git does not ignore.",
  parameters = {
    type = "object",
    properties = {
      pattern = { type = "string" },
      path = { type = "string", description = "A file or a folder; the working directory if left out" },
      glob = { type = "string", description = "Such as *.rs" },
      ignore_case = { type = "boolean" },
      literal = { type = "boolean" },
      limit = { type = "integer", minimum = 1, description = "200 if left out" },
    },
    required = { "pattern" },
  },
  parallel = true,
  read_only = true,
  summary = function(call)
    return call.pattern .. (call.path and " in " .. perch.fs.relative(call.path) or "")
  end,
  run = function(call)
    call.path, call.limit = perch.permit.read(call.path or "."), call.limit or 200
    local matches, more, notes = perch.fs.grep(call)
    local lines = { #matches == 0 and "No matches." or nil }
    for index, match in ipairs(matches) do
      lines[index] = ("%s:%d:%s"):format(perch.fs.relative(match.path), match.line, match.text)
    end
    lines[#lines + 1] = more and "[There may be more. Narrow the search, or raise `limit`.]" or nil
    for _, note in ipairs(notes) do
      lines[#lines + 1] = "[" .. note .. "]"
    end
    return { text = table.concat(lines, "\n"), status = perch.text.count(#matches, "match", "matches") }
  end,
})
