perch.tool({
  name = "chats.list",
  title = "Chats",
  description = "Lists the user's other chats with Perch, latest first.",
  parallel = true,
  read_only = true,
  children = false,
  run = function()
    local own, lines = perch.chat.info().id, {}
    for _, chat in ipairs(perch.chats.list()) do
      if chat.id ~= own and #lines < 30 then
        lines[#lines + 1] = ("%s (%s, in %s): %s"):format(chat.id, chat.agent, chat.cwd, chat.title)
      end
    end
    return #lines > 0 and table.concat(lines, "\n") or "There are none."
  end,
})

perch.tool({
  name = "chats.ask",
  title = "Ask",
  description = "Puts a question in another chat's queue, and returns its agent's answer.",
  parameters = {
    type = "object",
    properties = { id = { type = "string" }, question = { type = "string", minLength = 1 } },
    required = { "id", "question" },
  },
  parallel = true,
  children = false,
  summary = function(call)
    return call.question
  end,
  run = function(call)
    local chat = perch.chats.resolve(call.id)
    -- That chat may be allowed more than this one.
    perch.permit.tool("chats.ask", ("Ask this of the chat “%s”?"):format(chat.title), call.question)
    return { text = perch.chats.ask(chat.id, call.question), child = chat.id }
  end,
})
