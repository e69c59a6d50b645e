-- /cost shows what this chat has used.
perch.command({
  name = "cost",
  description = "Show this chat's tokens and cost",
  run = function()
    local chat = perch.chat.info()
    return perch.view.table({ "Model", "In", "Cached", "Out", "Cost" }, {
      {
        chat.model or "None",
        chat.usage.input_tokens,
        chat.usage.cache_read_tokens,
        chat.usage.output_tokens,
        chat.cost and ("$%.4f"):format(chat.cost) or "Unknown",
      },
    })
  end,
})
