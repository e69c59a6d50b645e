local MAX_LINES, MAX_BYTES, LINE_BYTES = 2000, 28000, 4000
local PICTURES = { "^\137PNG", "^\255\216\255", "^GIF8", "^RIFF....WEBP" }

local function page(text, first, limit)
  local lines, number, position, bytes = {}, 0, 1, 0
  while position <= #text and #lines < limit and bytes < MAX_BYTES - LINE_BYTES do
    local ending = text:find("\n", position, true) or #text + 1
    number = number + 1
    if number >= first then
      -- A line that is too long is cut between two characters.
      local cut = ending - position > LINE_BYTES and utf8.offset(text, 0, position + LINE_BYTES) or ending
      local line = text:sub(position, cut - 1):gsub("\r$", "")
      if cut < ending then
        line = line .. (" [%d more bytes on this line: use the shell]"):format(ending - cut)
      end
      lines[#lines + 1] = number .. "\t" .. line
      bytes = bytes + #lines[#lines] + 1
    end
    position = ending + 1
  end
  local status = perch.text.count(#lines, "line")
  if position <= #text then
    lines[#lines + 1] = ("[There is more. Go on with offset=%d.]"):format(number + 1)
  elseif #lines == 0 then
    lines[1] = ("[The file has %s.]"):format(perch.text.count(number, "line"))
  end
  return { text = table.concat(lines, "\n"), status = status }
end

perch.tool({
  name = "read",
  title = "Read",
  description = "Reads a text file, with a number and a tab before each line; or shows a picture; or lists a folder.",
  parameters = {
    type = "object",
    properties = {
      path = { type = "string" },
      offset = { type = "integer", minimum = 1, description = "The first line" },
      limit = { type = "integer", minimum = 1, description = "The most lines" },
    },
    required = { "path" },
  },
  parallel = true,
  read_only = true,
  summary = function(call)
    return perch.fs.relative(call.path)
  end,
  run = function(call)
    local path = perch.permit.read(call.path)
    if (perch.fs.stat(path) or {}).kind == "folder" then
      return table.concat(perch.fs.list(path), "\n")
    end
    local text = perch.fs.read(path)
    for _, sign in ipairs(PICTURES) do
      if text:find(sign) then
        return { text = "The picture " .. perch.fs.relative(path), images = { path }, status = "Picture" }
      end
    end
    local decoded, cause = perch.text.decode(text)
    if (decoded or text):sub(1, 8000):find("\0", 1, true) then
      return { text = "This is not UTF-8 text or a picture. Look at it with the shell.", failed = true }
    elseif not decoded then
      local message = "Cannot read %s: %s. It may be in another encoding, such as Latin-1: use `iconv` in the shell."
      return { text = message:format(perch.fs.relative(path), cause), failed = true }
    end
    return page(decoded, call.offset or 1, math.min(call.limit or MAX_LINES, MAX_LINES))
  end,
})
