--- The parts of `text` between the places where `old` stands.
local function split(text, old)
  local parts, position = {}, 1
  while true do
    local first, last = text:find(old, position, true)
    parts[#parts + 1] = text:sub(position, (first or 0) - 1)
    if not first then
      return parts
    end
    position = last + 1
  end
end

perch.tool({
  name = "edit",
  title = "Edit",
  description = "Replaces text in a file. `old` must match exactly, and only once unless `all` is set.",
  parameters = {
    type = "object",
    properties = {
      path = { type = "string" },
      old = { type = "string", minLength = 1 },
      new = { type = "string" },
      all = { type = "boolean" },
    },
    required = { "path", "old", "new" },
  },
  summary = function(call)
    return perch.fs.relative(call.path)
  end,
  run = function(call)
    return perch.fs.change(call.path, function(text, like_the_file)
      if not text then
        error("There is no such file. To create one, use write.", 0)
      end
      local parts = split(text, like_the_file(call.old))
      parts = #parts > 1 and parts or split(text, call.old)
      if #parts == 1 then
        error("`old` is not in the file. Read it again, and copy the text exactly, without the line numbers.", 0)
      elseif #parts > 2 and not call.all then
        error(("`old` is in the file %d times. Add lines around it, or set `all`."):format(#parts - 1), 0)
      end
      return table.concat(parts, like_the_file(call.new))
    end)
  end,
})
