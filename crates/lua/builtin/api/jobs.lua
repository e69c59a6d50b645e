-- Children as jobs. A model's own script has this too, on a host that allows nothing else.
local core = ...
local host = core.host

local agents = {}
core.perch.agents = agents

local function plain(job)
  if type(job) ~= "table" or not job.id or not job.entry then
    error("this is not a job from spawn", 0)
  end
  return { id = job.id, entry = job.entry }
end

function agents.profiles()
  return host("profiles")
end

function agents.spawn(spec)
  if spec.schema and core.perch.json then
    core.perch.json.validate(spec.schema, {})
  end
  return host("spawn", spec)
end

function agents.await(job)
  return host("await", { job = plain(job) })
end

function agents.run(spec)
  return agents.await(agents.spawn(spec))
end

function agents.await_all(jobs)
  local results = {}
  for key, job in pairs(jobs) do
    results[key] = agents.await(job)
  end
  return results
end

function agents.await_any(jobs)
  local list = {}
  for index, job in ipairs(jobs) do
    list[index] = plain(job)
  end
  local index = host("first", { jobs = list })
  return agents.await(jobs[index]), index
end

function agents.cancel(job)
  host("cancel", { job = plain(job) })
end
