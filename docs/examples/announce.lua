-- A capability with an approval of its own: the user sees the post as it will look, and may rework it in their editor.
local view = perch.view

perch.tool({
  name = "announce",
  description = "Adds a post to ANNOUNCEMENTS.md, once the user has approved it.",
  parameters = { type = "object", properties = { text = { type = "string" } }, required = { "text" } },
  run = function(call)
    local text = call.text
    while true do
      local preview = view.stack({ view.text("The post", "heading"), text })
      local approved, _, reason = perch.ui.approve({ prompt = "Post this?", view = preview, yes = "Post" })
      if approved then
        break
      end
      text = not reason and perch.ui.confirm("Rework it in your editor?") and perch.ui.edit(text)
      if not text then
        return { text = "The user did not want it. " .. (reason or ""), status = "Denied", failed = true }
      end
    end
    local earlier = perch.fs.stat("ANNOUNCEMENTS.md") and perch.fs.read("ANNOUNCEMENTS.md") or ""
    perch.fs.write("ANNOUNCEMENTS.md", earlier .. text .. "\n\n")
    return "Posted: " .. text
  end,
})

-- A renderer can draw any tool's rows. This one lays out what MCP servers answer in JSON.
perch.renderer({
  tool = "mcp.*",
  render = function(result)
    return pcall(perch.json.decode, result.text) and view.code(result.text, "json") or nil
  end,
})
