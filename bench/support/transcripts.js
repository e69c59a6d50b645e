// Records in the form of Claude Code's transcript.

const line = (record) => `${JSON.stringify(record)}\n`;

export const prompt = (text, cwd) => line({ type: "user", cwd, origin: { kind: "human" }, message: { content: text } });

export const reply = (text) =>
  line({ type: "assistant", message: { model: "wren", content: [{ type: "text", text }], stop_reason: "end_turn" } });

/** As in a real transcript, most of a turn's bytes are not conversation. */
export const turn = (text, cwd) =>
  prompt(text, cwd) + line({ type: "api-request", body: "x".repeat(20_000) }) + reply("It is **done**. ".repeat(100));
