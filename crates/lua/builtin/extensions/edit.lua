--- Where `old` starts, each time that it stands in `text`.
local function places(text, old)
  local starts, first = {}, text:find(old, 1, true)
  while first do
    starts[#starts + 1] = first
    first = text:find(old, first + #old, true)
  end
  return starts
end

--- `read` shows no carriage returns, so text is matched without them. Returns that text, and a function that turns
--- rising positions in it into positions in the file.
local function without_returns(text)
  local returns = places(text, "\r\n")
  local passed = 0
  return (text:gsub("\r\n", "\n")), function(position)
    while returns[passed + 1] and returns[passed + 1] < position + passed do
      passed = passed + 1
    end
    return position + passed
  end
end

--- How many bytes at the start, and how many more at the end, are the same in both.
local function shared(old, new)
  local head, tail, most = 0, 0, math.min(#old, #new)
  while head < most and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  while head + tail < most and old:byte(-tail - 1) == new:byte(-tail - 1) do
    tail = tail + 1
  end
  return head, tail
end

--- Only what differs is replaced, so each line that stays keeps its own ending. New lines end as the one they join.
local function replaced(text, call, like_the_file)
  local plain, in_file = without_returns(text)
  local is_exact = call.old:find("\r", 1, true) and text:find(call.old, 1, true)
  local old, new = call.old, call.new
  if not is_exact then
    old, new = old:gsub("\r\n", "\n"), new:gsub("\r\n", "\n")
  end
  local starts = places(is_exact and text or plain, old)
  if #starts == 0 then
    error("`old` is not in the file. Read it again, and copy the text exactly, without the line numbers.", 0)
  elseif #starts > 1 and not call.all then
    error(("`old` is in the file %d times. Add lines around it, or set `all`."):format(#starts), 0)
  end

  local head, tail = shared(old, new)
  local middle, parts, kept_from, line_end = new:sub(head + 1, #new - tail), {}, 1, 0
  for _, start in ipairs(starts) do
    local from, to, inserted = start + head, start + #old - tail, middle
    if not is_exact then
      from, to = in_file(from), in_file(to)
      line_end = line_end >= from and line_end or text:find("\n", from, true) or #text + 1
      if line_end > #text then
        inserted = like_the_file(middle)
      elseif text:sub(line_end - 1, line_end) == "\r\n" then
        inserted = middle:gsub("\n", "\r\n")
      end
    end
    parts[#parts + 1] = text:sub(kept_from, from - 1) .. inserted
    kept_from = to
  end
  return table.concat(parts) .. text:sub(kept_from)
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
      return replaced(text, call, like_the_file)
    end)
  end,
})
