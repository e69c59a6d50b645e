-- What the other parts of the API share, and the changes to Lua's own functions.
local core = ...
local native = core.native
local raw_pcall, raw_xpcall, raw_resume, raw_close = pcall, xpcall, coroutine.resume, coroutine.close

perch = {}
core.perch = perch
package.loaded.perch = perch

--- Raises the message of a native function that has failed.
function core.must(value, message)
  if message then
    error(message, 0)
  end
  return value
end

function core.host(op, fields)
  local request = { op = op }
  for key, value in pairs(fields or {}) do
    request[key] = value
  end
  return core.must(native.host(request))
end

local function placed(problem)
  local message = tostring(problem):gsub("\nstack traceback:.*", ""):gsub("^runtime error: ", "")
  local place = not message:find("%.[Ll][Uu][Aa]:%d+:") and native.place()
  return place and place .. ": " .. message or message
end

local function renewed(...)
  native.renew()
  return ...
end

--- Like pcall, with file and line in the message. An endless loop costs only the function that has it.
function core.protect(fn, ...)
  return renewed(raw_xpcall(fn, placed, ...))
end

function core.expect(value, kind, what)
  if type(value) ~= kind then
    error(("%s must be a %s"):format(what, kind), 0)
  end
  return value
end

-- These could swallow the error that ends an endless loop.
local function unless_spent(...)
  local reason = native.spent()
  if reason then
    error(reason, 0)
  end
  return ...
end

function pcall(...)
  return unless_spent(raw_pcall(...))
end

function xpcall(fn, handler, ...)
  return unless_spent(raw_xpcall(fn, function(problem)
    return native.spent() and problem or handler(problem)
  end, ...))
end

function coroutine.resume(...)
  return unless_spent(raw_resume(...))
end

function coroutine.close(...)
  return unless_spent(raw_close(...))
end

function os.exit()
  error("os.exit would end all of Perch. Raise an error instead", 2)
end

function print(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  io.write(table.concat(words, "\t") .. "\n")
end

-- Standard output is for the reply alone.
io.output(io.stderr)
