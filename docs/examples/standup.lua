-- /standup has the agent sum up the day's commits, and then checks the work in the sandbox.
local CHECK = "git diff --check HEAD" -- Put your tests here, such as `make test`.

perch.command({
  name = "standup",
  aliases = { "su" },
  description = "Sum up the latest work, and check it",
  usage = "/standup [since]",
  complete = function()
    return { "midnight", "yesterday", { value = "last friday", note = "for a Monday" } }
  end,
  run = function(since)
    since = since ~= "" and since or "midnight"
    local log = perch.run({ "git", "log", "--since=" .. since, "--format=- %s" })
    if log.status ~= 0 then
      error(log.stderr, 0)
    elseif log.stdout == "" then
      return "There are no commits since " .. since .. "."
    end
    perch.chat.prompt("Sum up these commits for a standup, in three bullets:\n\n" .. log.stdout)

    -- The model sees neither this command nor its output.
    local check = perch.sandbox(CHECK, { timeout = 600, on_output = perch.progress })
    if check.status == 0 then
      return perch.view.text("Passed: " .. CHECK, "good")
    end
    return perch.view.stack({ perch.view.text("Failed: " .. CHECK, "bad"), perch.view.code(check.output:sub(-4000)) })
  end,
})
