-- /board opens a view with a table, a form and a button. Each press draws it again, until you close it.
local view = perch.view

local function draw(tasks)
  return view.stack({
    #tasks > 0 and view.table({ "Task", "Priority" }, tasks) or view.text("Nothing to do.", "dim"),
    view.form({
      { name = "task", label = "Task" },
      { name = "priority", label = "Priority", options = { "low", "normal", "high" }, value = "normal" },
    }, "Add", "add"),
    view.button("Finish the first", "finish"),
  })
end

perch.command({
  name = "board",
  description = "Keep a list of tasks with this chat",
  run = function()
    local tasks = perch.chat.get("board") or {}
    if not perch.ui.available() then
      return draw(tasks)
    end
    repeat
      local action, values = perch.ui.screen("Board", draw(tasks))
      if action == "add" and values.task ~= "" then
        table.insert(tasks, { values.task, values.priority })
      elseif action == "finish" then
        table.remove(tasks, 1)
      end
      perch.chat.set("board", tasks)
    until not action
  end,
})
