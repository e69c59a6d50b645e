local task = {
  type = "object",
  properties = { text = { type = "string" }, status = { type = "string", enum = { "todo", "doing", "done" } } },
  required = { "text", "status" },
}

perch.tool({
  name = "plan",
  title = "Plan",
  description = "Shows the user your list of tasks, for work of several steps. "
    .. "Send the whole list whenever it changes.",
  parameters = {
    type = "object",
    properties = { tasks = { type = "array", items = task, maxItems = 100 } },
    required = { "tasks" },
  },
  read_only = true,
  run = function(call)
    perch.chat.plan(call.tasks)
    return "The plan is shown."
  end,
})
