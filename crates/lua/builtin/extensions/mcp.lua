perch.command({
  name = "mcp",
  description = "Show the MCP servers and their tools",
  yields = true,
  run = function()
    local parts = {}
    for _, server in ipairs(perch.mcp.servers()) do
      table.insert(parts, perch.view.text(("%s: %s"):format(server.name, server.state)))
      if #server.tools > 0 then
        table.insert(parts, perch.view.code(table.concat(server.tools, "\n")))
      end
    end
    return #parts > 0 and perch.view.stack(parts) or "There is no MCP server. Add one under `[mcp.servers]`."
  end,
})
