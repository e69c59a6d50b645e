std = "lua54"
max_line_length = 120
include_files = { ".luacheckrc", "crates/**/*.lua", "docs/**/*.lua", "end2end/**/*.lua", "server/**/*.lua" }
exclude_files = { "target", ".tools", "node_modules", "end2end/results" }
read_globals = { "perch" }

-- These build the namespace, and replace or remove parts of Lua's own library.
files["crates/lua/builtin/api/base.lua"].globals =
  { "perch", "pcall", "xpcall", "print", "coroutine.resume", "coroutine.close", "os.exit" }
files["crates/lua/builtin/api/dispatch.lua"].globals = { "arg" }
files["crates/lua/builtin/api/loader.lua"].globals = { "require" }
files["crates/lua/builtin/api/restricted.lua"].globals =
  { "agents", "print", "load", "loadfile", "dofile", "collectgarbage", "warn", "string.dump" }

-- Stubs have no bodies.
files["docs/perch.d.lua"] = { globals = { "perch" }, unused_args = false }

-- `perch lua --test` gives these to a file of tests, which may replace parts of the API.
files["docs/examples/tests"] = { read_globals = { "test", "model" }, globals = { "perch" } }
