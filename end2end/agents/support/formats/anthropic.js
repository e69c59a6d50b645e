const usage = { input_tokens: 18400, output_tokens: 120 };

function readMessage({ role, content }) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const ofType = (type) => blocks.filter((block) => block.type === type);
  return {
    from: role === "assistant" ? "model" : role,
    texts: ofType("text").map((block) => block.text),
    pictures: ofType("image").map((block) => Buffer.from(block.source.data, "base64")),
    results: ofType("tool_result").map((block) => JSON.stringify(block.content)),
  };
}

function message(id, content) {
  return { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content, usage };
}

function textBlock({ text }) {
  return { start: { type: "text", text: "" }, delta: { type: "text_delta", text }, stop: "end_turn" };
}

function toolBlock({ tool, input }, id) {
  return {
    start: { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} },
    delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    stop: "tool_use",
  };
}

/** Anthropic's Messages API. */
export const anthropic = {
  read: (body) => body.messages.map(readMessage),

  whole: (text, id) => ({ ...message(id, [{ type: "text", text }]), stop_reason: "end_turn" }),

  stream(reply, id) {
    const block = reply.tool ? toolBlock(reply, id) : textBlock(reply);
    return [
      { type: "message_start", message: message(id, []) },
      { type: "content_block_start", index: 0, content_block: block.start },
      { type: "content_block_delta", index: 0, delta: block.delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: block.stop }, usage },
      { type: "message_stop" },
    ];
  },
};
