import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "@playwright/test";

/** An `openai-chat` server that says only what a test releases. */
export class Model {
  #calls = [];
  #answer = (call) => this.#calls.push(call);
  #server = http.createServer(async (request, response) => {
    this.authorization = request.headers.authorization;
    if (request.method === "GET") return response.end(JSON.stringify({ data: [{ id: "scripted" }, { id: "other" }] }));
    this.#answer(new Call(await json(request), response));
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.origin = `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** A config that names this model in `section`. */
  config(section) {
    const provider = `[providers.test]\napi = "openai-chat"\nbase_url = "${this.origin}/v1"\n`;
    return `[${section}]\nmodel = "test:scripted"\n${provider}`;
  }

  async nextCall() {
    await expect.poll(() => this.#calls.length, "a call to the model").toBeGreaterThan(0);
    return this.#calls.shift();
  }

  always(text) {
    this.respond((call) => call.finish(text));
  }

  /** Hands every call to a function, instead of to `nextCall`. */
  respond(answer) {
    this.#answer = answer;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}

class Call {
  #response;

  constructor(body, response) {
    this.turns = body.messages.filter(({ role }) => role !== "system").map(({ content }) => content);
    this.body = body;
    this.system = body.messages.find(({ role }) => role === "system")?.content ?? "";
    this.tools = (body.tools ?? []).map((tool) => tool.function.name.replaceAll("__", "."));
    this.closed = once(response, "close");
    this.#response = response.setHeader("content-type", "text/event-stream");
  }

  #send(chunk) {
    this.#response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }

  say(content) {
    this.#send({ choices: [{ delta: { content } }] });
  }

  think(text) {
    this.#send({ choices: [{ delta: { reasoning_content: text } }] });
  }

  refuse(status, message) {
    this.#response.writeHead(status, { "retry-after-ms": "1" }).end(JSON.stringify({ error: { message } }));
  }

  /** Ends the reply with calls, each a tool's name and its arguments. */
  use(...calls) {
    const tool_calls = calls.map(([name, input], index) => ({
      index,
      id: `call_${this.turns.length}_${index}`,
      function: { name: name.replaceAll(".", "__"), arguments: JSON.stringify(input) },
    }));
    this.#send({ choices: [{ delta: { tool_calls } }] });
    this.finish("");
  }

  finish(content) {
    const usage = { prompt_tokens: 100, completion_tokens: 10 };
    this.#send({ choices: [{ delta: { content }, finish_reason: "stop" }], usage });
    this.#response.end("data: [DONE]\n\n");
  }
}
