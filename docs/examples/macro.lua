-- /macro runs several commands, as in `/macro /mode plan; /rename Ideas`. Alone, it lists them.
perch.command({
  name = "macro",
  description = "Run several commands",
  usage = "/macro [/COMMAND; /COMMAND…]",
  run = function(line)
    local said = {}
    for command in line:gmatch("/[^;]+") do
      said[#said + 1] = perch.commands.run(command)
    end
    for _, command in ipairs(line == "" and perch.commands.list() or {}) do
      said[#said + 1] = "`" .. command.usage .. "`"
    end
    return perch.view.list(said)
  end,
})
