-- Sets up the state in which a model's own script runs.
local exchange, load_jobs = ...
local core = { perch = {} }

function core.host(op, fields)
  local answer = exchange({ op = op, fields = fields })
  if answer.error then
    error(answer.error, 0)
  end
  return answer.value
end

load_jobs(core)
agents = core.perch.agents

function print(...)
  local words = table.pack(...)
  for index = 1, words.n do
    words[index] = tostring(words[index])
  end
  core.host("print", { text = table.concat(words, "\t") .. "\n" })
end

load, loadfile, dofile, collectgarbage, warn, string.dump = nil, nil, nil, nil, nil, nil
