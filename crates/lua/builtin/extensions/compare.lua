-- /workflow:compare gives one task to several agents, shows their work side by side, and merges the chosen one.
local view = perch.view
local USAGE = "/workflow:compare [AGENT,AGENT… TASK]"
local KEY = "workflow:compare:panes"

local function start(input)
  local launchers, prompt = input:match("^(%S+,%S+)%s+(.+)$")
  if not launchers then
    error(("Write it as `%s`, such as `/workflow:compare claude,codex Fix the total`."):format(USAGE), 0)
  end
  local tasks, entrants = {}, {}
  for launcher in launchers:gmatch("[^,]+") do
    tasks[#tasks + 1] = { launcher = launcher, prompt = prompt }
  end
  local checks = perch.permit.tasks(tasks, true)
  for index, task in ipairs(tasks) do
    local has_started, card = pcall(perch.panes.start, task)
    if has_started then
      entrants[#entrants + 1] = { pane = card.id, launcher = task.launcher, has_check = checks[index] }
      perch.chat.set(KEY, entrants)
    else
      perch.say(view.text(("%s was not started. %s"):format(task.launcher, card), "bad"), "Compare")
    end
  end
  if #entrants == 0 then
    error("None of the agents could be started.", 0)
  end
  local note = "They are at work. If this is cut short, `/workflow:compare` alone goes on."
  perch.say(view.stack({ view.text(prompt), note }), "Compare")
  return entrants
end

local function verdict_on(entrant)
  if not entrant.has_check then
    return "No check", "dim"
  end
  local ok, check = pcall(perch.panes.check, entrant.pane)
  if not ok then
    return "The check could not run. " .. tostring(check):match("[^\n]*"), "bad"
  end
  return check.passed and "Check passed" or "Check failed", check.passed and "good" or "bad"
end

perch.command({
  name = "workflow:compare",
  description = "Give one task to several agents, and choose among their results",
  usage = USAGE,
  yields = true,
  run = function(input)
    local entrants = input == "" and perch.chat.get(KEY) or start(input)
    local panes, columns, choices = {}, {}, {}
    for index, entrant in ipairs(entrants) do
      panes[index] = entrant.pane
    end
    for index, ended in ipairs(perch.panes.wait_all(panes)) do
      local entrant = entrants[index]
      local title = ("%d. %s"):format(index, entrant.launcher)
      if ended.state == "closed" then
        columns[index] = view.text(title .. ": its pane has closed.", "dim")
      else
        local verdict, tone = verdict_on(entrant)
        local result = perch.panes.result(entrant.pane)
        local work = result.diff ~= "" and view.diff(result.diff) or "It has changed nothing."
        local about = view.text(("%s: %s"):format(result.name, ended.state), "dim")
        columns[index] = view.stack({ view.text(title, "heading"), about, view.text(verdict, tone), work })
        choices[#choices + 1] = #result.files > 0 and { label = title, note = verdict, pane = entrant.pane } or nil
      end
    end
    perch.say(view.columns(columns), "Compare")
    local chosen = #choices > 0 and perch.ui.pick("Which one is to be merged?", choices)
    if chosen then
      local merged = perch.panes.finish(chosen.pane, "merge")
      perch.chat.set(KEY, nil)
      return merged.text .. " The other worktrees stay until you discard them."
    end
  end,
})
