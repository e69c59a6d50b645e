const usage = { input_tokens: 18400, output_tokens: 120, total_tokens: 18520 };

function sender({ role, type }) {
  if (role === "assistant" || type?.endsWith("_call")) return "model";
  if (type?.endsWith("_call_output")) return "user";
  return role;
}

function readItem(item) {
  const parts = item.content ?? [];
  const images = parts.filter((part) => part.image_url);
  return {
    from: sender(item),
    texts: parts.flatMap((part) => part.text ?? []),
    pictures: images.map((part) => Buffer.from(part.image_url.split(",")[1], "base64")),
    results: item.output ? [JSON.stringify(item.output)] : [],
  };
}

function textItem({ text }, id) {
  return { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
}

function toolItem({ tool, input }, id) {
  if (typeof input === "string") return { type: "custom_tool_call", call_id: `call_${id}`, name: tool, input };
  return { type: "function_call", call_id: `call_${id}`, name: tool, arguments: JSON.stringify(input) };
}

/** OpenAI's Responses API. */
export const responses = {
  read: (body) => body.input.map(readItem),

  whole: (text, id) => ({ id: `resp_${id}`, status: "completed", output: [textItem({ text }, id)], usage }),

  stream: (reply, id) => [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item: reply.tool ? toolItem(reply, id) : textItem(reply, id) },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ],
};
