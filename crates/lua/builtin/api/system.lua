-- JSON, text, files, processes, HTTP and time. None of these holds up another call, and none asks for permission.
local core = ...
local perch, native, must, host = core.perch, core.native, core.must, core.host

-- A row shows this much of an edit that has been made. Its approval shows all of it.
local ROW_DIFF_BYTES = 200000

local function absolute(path)
  core.expect(path, "string", "a path")
  path = path:gsub("^~%f[/\0]", { ["~"] = os.getenv("HOME") })
  return path:sub(1, 1) == "/" and path or core.cwd .. "/" .. path
end

-- A path that a permit has judged must not be resolved again: a link may have been put in its way since.
local judged = {}

function core.judged(path)
  judged[path] = true
  return path
end

function core.resolved(path)
  return judged[path] and path or must(native.resolve(absolute(path)))
end

perch.json = { null = native.decode("[null]")[1] }

function perch.json.encode(value)
  return must(native.encode(value))
end

function perch.json.decode(text)
  return must(native.decode(text))
end

function perch.json.object()
  return (native.decode("{}"))
end

function perch.json.validate(schema, value)
  local faults = must(native.validate({ schema, value == nil and perch.json.null or value }))
  return #faults == 0, #faults > 0 and table.concat(faults, "; ") or nil
end

perch.text = {}

function perch.text.diff(old, new)
  return must(native.diff({ old, new }))
end

function perch.text.decode(bytes, charset)
  return native.to_text(core.expect(bytes, "string", "the bytes"), charset)
end

function perch.text.from_html(html)
  return must(native.from_html(html))
end

function perch.text.count(number, noun, plural)
  return number .. " " .. (number == 1 and noun or plural or noun .. "s")
end

perch.fs = {}

function perch.fs.read(path)
  return must(native.read(core.resolved(path)))
end

function perch.fs.write(path, text, expected)
  must(native.write(core.resolved(path), core.expect(text, "string", "the text"), expected))
end

function perch.fs.stat(path)
  return must(native.stat(absolute(path)))
end

function perch.fs.list(path)
  return must(native.list(absolute(path)))
end

function perch.fs.documents(query)
  local found = host("documents", { query = query })
  return found.items, found.problems
end

function perch.fs.relative(path)
  local prefix = core.cwd .. "/"
  return path == core.cwd and "." or path:sub(1, #prefix) == prefix and path:sub(#prefix + 1) or path
end

local function search(how, query)
  local found = must(how({
    path = core.resolved(query.path or core.cwd),
    fence = host("fence"),
    glob = query.glob,
    limit = query.limit,
    pattern = query.pattern,
    ignore_case = query.ignore_case,
    literal = query.literal,
  }))
  return found.items, found.more, found.notes
end

function perch.fs.grep(query)
  return search(native.grep, query)
end

function perch.fs.find(query)
  return search(native.find, query)
end

function perch.run(argv, options)
  options = options or {}
  local spec = {
    argv = argv,
    cwd = absolute(options.cwd or core.cwd),
    env = options.env and (next(options.env) and options.env or perch.json.object()),
    stdin = options.stdin,
    timeout = options.timeout,
  }
  return must(native.run(spec, options.on_output))
end

function perch.sandbox(command, options)
  options = options or {}
  local allowed = host("sandbox", {
    command = command,
    network = options.network,
    outside = options.outside,
    read = options.read,
    write = options.write,
  })
  local ended = perch.run(allowed.argv, { env = allowed.env, timeout = options.timeout, on_output = options.on_output })
  return { status = ended.status, timed_out = ended.timed_out, output = ended.stdout .. ended.stderr }
end

function perch.http(request)
  request = type(request) == "string" and { url = request } or request
  if request.headers and not next(request.headers) then
    request.headers = nil
  end
  return must(native.http(request))
end

function perch.sleep(seconds)
  must(native.sleep(seconds))
end

function perch.parallel(functions)
  local wrapped, results, failure = {}, {}, nil
  for index, fn in ipairs(functions) do
    wrapped[index] = function()
      local ok, value = core.protect(fn)
      if ok then
        results[index] = value
      else
        failure = failure or value
      end
    end
  end
  native.parallel(wrapped)
  return must(results, failure)
end

local function timer(seconds, fn, repeats)
  core.expect(seconds, "number", "a timer's time")
  core.expect(fn, "function", "a timer's callback")
  return native.timer(function()
    repeat
      perch.sleep(math.max(seconds, 0.01))
      local ok, problem = core.protect(fn)
      if not ok then
        return host("warn", { text = "A timer failed, and has been stopped. " .. problem })
      end
    until not repeats
  end)
end

function perch.after(seconds, fn)
  return core.undoable(timer(seconds, fn, false))
end

function perch.every(seconds, fn)
  return core.undoable(timer(seconds, fn, true))
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, "%0"))
end

--- Only UTF-8 is written, so any other file would be destroyed.
local function text_to_change(path, bytes)
  local text, detail = perch.text.decode(bytes)
  if not text or detail ~= "UTF-8" or text:find("\0", 1, true) then
    local cause = not text and detail or detail ~= "UTF-8" and "it is " .. detail or "it is binary"
    local message = "%s was not changed: %s, and only UTF-8 text is written. Use the shell, as with `iconv`."
    error(message:format(perch.fs.relative(path), cause), 0)
  end
  return text
end

function perch.fs.change(path, transform)
  local resolved = core.judged(host("check_edit", { path = path }))
  local old = perch.fs.stat(resolved) and perch.fs.read(resolved)
  local old_text = old and text_to_change(resolved, old)
  local mark = old and old:sub(1, #old - #old_text) or ""
  local is_crlf = old and 2 * count(old, "\r\n") > count(old, "\n")
  local new = mark .. transform(old_text, function(text)
    return is_crlf and text:gsub("\r?\n", "\r\n") or text
  end)
  if new == old then
    return { text = "The file already reads like that.", status = "No change" }
  end
  local diff = perch.text.diff(old or "", new)
  perch.fs.write(perch.permit.edit(resolved, diff), new, old or "")
  local status = ("+%d −%d"):format(count(diff, "\n%+"), count(diff, "\n%-"))
  local text = ("%s %s (%s)."):format(old and "Changed" or "Created", perch.fs.relative(resolved), status)
  return { text = text, status = status, view = perch.view.diff(diff:sub(1, ROW_DIFF_BYTES)) }
end
