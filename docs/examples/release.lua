-- The agent drafts release notes. You edit and approve them, and your text goes into the tag.
local releases = perch.integration("releases")

local function git(arguments, stdin)
  local ended = perch.run({ "git", table.unpack(arguments) }, { stdin = stdin })
  return ended.status == 0 and ended.stdout or error(ended.stderr, 0)
end

releases.tool({
  name = "release",
  title = "Release",
  description = "Tags the current commit as a release, once the user has approved the notes.",
  parameters = {
    type = "object",
    properties = { tag = { type = "string", pattern = "^v[0-9][0-9A-Za-z.-]*$" }, notes = { type = "string" } },
    required = { "tag", "notes" },
  },
  summary = function(call)
    return call.tag
  end,
  run = function(call)
    if not perch.ui.available() then
      return { text = "A release needs approval, and nobody can be asked here.", failed = true }
    end
    -- HEAD may move while the user thinks.
    local commit = git({ "rev-parse", "HEAD" }):match("%x+")
    local approved, notes = perch.ui.approve({
      prompt = ("Release %s?"):format(call.tag),
      preview = git({ "log", "-1", "--oneline", commit }),
      payload = call.notes,
      yes = "Release",
      no = "Not now",
    })
    if not approved then
      return { text = "The user has declined the release.", status = "Declined", failed = true }
    end
    git({ "tag", "--annotate", "--cleanup=whitespace", "--file=-", call.tag, commit }, notes)
    return ("Tagged %s, with these notes:\n\n%s"):format(call.tag, notes)
  end,
})
