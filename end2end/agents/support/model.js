import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

/** What the model says wherever no script applies. */
export const PLAIN_REPLY = "Understood.";
const TITLE = "Shop work";

/** A model on loopback that follows a script, in one agent's wire format, and records what it is sent. */
export class ScriptedModel {
  /** Every request, as `{ path, body }`. */
  requests = [];

  /** The conversation in the agent's latest turn, as `{ from, texts, pictures, results }` for each message. */
  conversation = [];

  /** Whether an agent that asks for a title gets the words of its task, and not always the same one. */
  titlesByTask = false;

  #scripts = new Map();
  #server = http.createServer((request, response) => this.#serve(request, response));

  constructor({ format, aside = TITLE }) {
    this.format = format;
    this.aside = aside;
  }

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  /**
   * Answers a message that holds these words with these replies in turn,
   * each a `{ text }`, a `{ tool, input }` or a `{ status, error }`, or a function that makes one from the request.
   * Any of them may also have `headers`.
   */
  on(words, ...replies) {
    this.#scripts.set(words, replies);
  }

  userMessages() {
    return this.conversation.filter((message) => message.from === "user");
  }

  /** The user's texts, among those that the agent adds. White space at the very end is dropped, as it means nothing. */
  texts() {
    const texts = this.userMessages().flatMap((message) => message.texts);
    return texts.map((text) => text.trimEnd());
  }

  toolResults() {
    return this.conversation.flatMap((message) => message.results);
  }

  async #serve(request, response) {
    // An agent may hang up halfway, or probe the address with no body.
    const body = await json(request).catch(() => null);
    if (!body) return response.writeHead(404).end();

    const id = this.requests.push({ path: request.url, body });
    if (/count_?tokens/i.test(request.url)) return sendJson(response, { input_tokens: 18400, totalTokens: 18400 });

    const reply = await this.#replyTo(body);
    response.setHeaders(new Map(Object.entries(reply.headers ?? {})));
    if (reply.error) return sendJson(response, { type: "error", error: reply.error }, reply.status);
    const wantsStream = body.stream || request.url.includes("streamGenerateContent");
    if (wantsStream) sendEvents(response, this.format.stream(reply, id));
    else sendJson(response, this.format.whole(reply.text, id));
  }

  #scriptedWordsIn(body) {
    const request = JSON.stringify(body);
    return this.titlesByTask ? [...this.#scripts.keys()].find((words) => request.includes(words)) : undefined;
  }

  #replyTo(body) {
    // A request that offers no tools, or demands JSON, is the agent's own business, such as finding a title.
    const isAside = !body.tools?.length || body.text?.format;
    if (isAside) return { text: this.aside.replace(TITLE, this.#scriptedWordsIn(body) ?? TITLE) };
    this.conversation = this.format.read(body);
    const reply = this.#nextInScript() ?? { text: PLAIN_REPLY };
    return typeof reply === "function" ? reply(JSON.stringify(body)) : reply;
  }

  /** Counts the replies in the conversation, not the requests, so that a repeated request gets the same reply. */
  #nextInScript() {
    let repliesGiven = 0;
    for (const message of this.conversation.toReversed()) {
      if (message.from === "model") repliesGiven += 1;
      if (message.from !== "user") continue;
      const replies = this.#scriptFor(message);
      if (replies) return replies[repliesGiven];
    }
  }

  /** The latest text counts, since an agent may join a new message to one whose turn was cancelled. */
  #scriptFor(message) {
    for (const text of message.texts.toReversed()) {
      for (const [words, replies] of this.#scripts) {
        if (text.includes(words)) return replies;
      }
    }
  }
}

function sendJson(response, value, status = 200) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify(value));
}

function sendEvents(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}
