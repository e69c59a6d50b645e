const usageMetadata = { promptTokenCount: 18400, candidatesTokenCount: 120, totalTokenCount: 18520 };

function readContent({ role, parts }) {
  const ofKind = (kind) => parts.flatMap((part) => part[kind] ?? []);
  return {
    from: role,
    texts: ofKind("text"),
    pictures: ofKind("inlineData").map((picture) => Buffer.from(picture.data, "base64")),
    results: ofKind("functionResponse").map((result) => JSON.stringify(result.response)),
  };
}

function answer(part) {
  const content = { role: "model", parts: [part] };
  return { candidates: [{ index: 0, content, finishReason: "STOP" }], usageMetadata };
}

/** Google's Gemini API. */
export const google = {
  read: (body) => body.contents.map(readContent),

  whole: (text) => answer({ text }),

  stream({ text, tool, input }) {
    const part = tool ? { functionCall: { name: tool, args: input } } : { text };
    return [answer(part)];
  },
};
