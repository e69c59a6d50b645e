import { once } from "node:events";
import http from "node:http";
import { Model } from "../../end2end/support/model.js";
import { defer } from "./scratch.js";

export async function startModel(answer = (call) => call.finish("pong")) {
  const model = new Model();
  model.respond(answer);
  await model.start();
  defer(() => model.stop());
  return model;
}

/** An instant "pong" in the Responses format, the only one that Codex speaks. Gives its origin. */
export async function startResponsesModel() {
  const item = { type: "message", role: "assistant", id: "m", content: [{ type: "output_text", text: "pong" }] };
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  const stream = [
    { type: "response.created", response: { id: "r" } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "r", usage } },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const server = http.createServer((request, response) =>
    request.resume().on("end", () => response.setHeader("content-type", "text/event-stream").end(stream.join(""))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
