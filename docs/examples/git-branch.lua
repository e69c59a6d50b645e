-- Shows the git branch in the footer. It is read again after each turn and each command.
perch.segment(function()
  local branch = perch.run({ "git", "branch", "--show-current" }, { timeout = 2 }).stdout:match("%S+")
  return branch and "git: " .. branch
end)
