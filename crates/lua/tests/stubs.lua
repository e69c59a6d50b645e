-- Fails unless the stubs, the reference and the real `perch` table name the same things.
-- Usage: perch lua stubs.lua docs/perch.d.lua docs/lua-api.md
local stubs_path, reference_path = ...
assert(stubs_path and reference_path, "give the paths of the stubs and of the reference")

--- Maps each full name under `value` to "function", "table" or "field".
local function names_in(value, name, names)
  local kind = type(value)
  names[name] = (kind == "function" or kind == "table") and kind or "field"
  for key, member in pairs(kind == "table" and value or {}) do
    names_in(member, name .. "." .. key, names)
  end
  return names
end

local declared = {}
assert(load(perch.fs.read(stubs_path), "@" .. stubs_path, "t", declared))()
local real, stubbed = names_in(perch, "perch", {}), names_in(declared.perch, "perch", {})

local documented = {}
for name in perch.fs.read(reference_path):gmatch("`(perch%.[%w_.]*[%w_])") do
  documented[name] = true
end

local faults = {}
local function check(holds, fault, ...)
  faults[#faults + 1] = not holds and fault:format(...) or nil
end

for name, kind in pairs(real) do
  check(stubbed[name] == kind, "The stubs lack the %s %s.", kind, name)
  check(kind == "table" or documented[name], "The reference lacks %s.", name)
end
for name in pairs(stubbed) do
  check(real[name], "The stubs have %s, which does not exist.", name)
end
for name in pairs(documented) do
  check(real[name], "The reference has %s, which does not exist.", name)
end

table.sort(faults)
assert(#faults == 0, "\n" .. table.concat(faults, "\n"))
