-- Loads the extensions, and says what they have registered.
local core = ...
local perch, registered = core.perch, core.registered

local function attempt(source, problems, fn)
  local loading = { source = source, undo = {} }
  core.loading = loading
  local ok, problem = core.protect(fn)
  core.loading = nil
  if not ok then
    for index = #loading.undo, 1, -1 do
      loading.undo[index]()
    end
    table.insert(problems, ("%s did not load. %s"):format(source, problem))
  end
end

--- A module that Lua's own `require` loads cannot wait, and so could not use most of the API.
local function waiting_require(lua_require)
  return function(name)
    if package.loaded[name] then
      return package.loaded[name]
    end
    local path = not package.preload[name] and package.searchpath(name, package.path)
    local loader = package.preload[name] or path and core.must(loadfile(path))
    if not loader then
      return lua_require(name)
    end
    package.loaded[name] = loader(name, path or nil) or package.loaded[name] or true
    return package.loaded[name]
  end
end

local function require_rock(name)
  for _, module in ipairs({ name, name:gsub("%-", "_"), (name:gsub("%-", ".")) }) do
    if package.searchpath(module, package.path) or package.searchpath(module, package.cpath) then
      return require(module)
    end
  end
  error("it has no module of its own name", 0)
end

local function listed(list, fields)
  local items = {}
  for index, item in ipairs(list) do
    items[index] = { source = item.source }
    for field in fields:gmatch("%S+") do
      items[index][field] = item[field]
    end
  end
  return items
end

local function hooked()
  local names = { #registered.segments > 0 and "segment" or nil }
  for _, hook in ipairs(registered.hooks) do
    table.insert(names, hook.event)
  end
  for _, renderer in ipairs(registered.renderers) do
    table.insert(names, renderer.tool and "result" or "message")
  end
  return names
end

function core.compile(text, path)
  -- A first line with #! stays, empty, so that the others keep their numbers.
  return core.must(load(text:gsub("^#![^\n]*", ""), "@" .. path, "t"))
end

local function load_shipped(names, problems)
  for _, name in ipairs(names) do
    local source = "shipped:" .. name
    attempt(source, problems, core.native.builtin(source))
  end
end

function core.load(sources)
  core.cwd, core.built_in_commands = sources.cwd, sources.built_in_commands
  function perch.workflows()
    return sources.workflows
  end
  function perch.problem(text)
    table.insert(sources.problems, tostring(text))
  end
  -- Never the working directory, where a cloned project could put a module.
  local tree = sources.rocks_tree
  package.path = ("%s/share/lua/5.4/?.lua;%s/share/lua/5.4/?/init.lua"):format(tree, tree)
  package.cpath = tree .. "/lib/lua/5.4/?.so"
  for _, command in ipairs(sources.built_in_commands) do
    for _, name in ipairs({ command.name, table.unpack(command.aliases) }) do
      core.owners["command /" .. name] = "Perch's built-in commands"
    end
  end

  require = waiting_require(require)
  load_shipped(sources.shipped, sources.problems)
  for _, file in ipairs(sources.files) do
    -- An extension may have the name of one of Lua's own libraries.
    file.module = package.loaded[file.module] and "extension." .. file.module or file.module
    package.preload[file.module] = function()
      return core.compile(file.text, file.path)(file.module)
    end
  end
  for _, file in ipairs(sources.files) do
    if file.is_entry then
      attempt(file.path, sources.problems, function()
        require(file.module)
      end)
    end
  end
  for _, rock in ipairs(sources.rocks) do
    attempt("the rock " .. rock, sources.problems, function()
      require_rock(rock)
    end)
  end
  load_shipped(sources.shipped_last, sources.problems)
  return {
    tools = listed(registered.tools, "name description parameters parallel read_only for_children"),
    commands = listed(registered.commands, "name description usage aliases"),
    keys = listed(registered.keys, "chord context description"),
    hooks = hooked(),
    problems = sources.problems,
    clashes = core.clashes,
  }
end
