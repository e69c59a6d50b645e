perch.tool({
  name = "find",
  title = "Find",
  description = "Finds files by name, among those that git does not ignore.",
  parameters = {
    type = "object",
    properties = {
      glob = { type = "string", description = "Such as *.rs or src/**/mod.rs; all files if left out" },
      path = { type = "string", description = "A folder; the working directory if left out" },
      limit = { type = "integer", minimum = 1, description = "500 if left out" },
    },
  },
  parallel = true,
  read_only = true,
  summary = function(call)
    return (call.glob or "*") .. (call.path and " in " .. perch.fs.relative(call.path) or "")
  end,
  run = function(call)
    local query = { path = perch.permit.read(call.path or "."), glob = call.glob, limit = call.limit or 500 }
    local paths, more = perch.fs.find(query)
    local lines = { #paths == 0 and "No files." or nil }
    for index, path in ipairs(paths) do
      lines[index] = perch.fs.relative(path)
    end
    lines[#lines + 1] = more and "[There may be more. Narrow the search, or raise `limit`.]" or nil
    return { text = table.concat(lines, "\n"), status = perch.text.count(#paths, "file") }
  end,
})
