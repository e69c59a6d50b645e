// A call's connection to its chat: it carries the user's turns there, and brings each sentence of the replies.

import { socketProtocols } from "./device.js";
import { Offline, post, Refusal } from "./voice-common.js";
import { sentencesIn } from "./voice-speech.js";

const RETRY_MS = 1000;
/** After any other status, such as that of being signed out, a turn is kept for another try. */
const FINAL_STATUSES = [400, 404, 409, 413];
/** The turns that Perch does not have yet are kept under this, so that they outlast the page. */
const UNSENT = "call-turns";

/** @typedef {{ session: string, text: string, client_id: string }} Turn */

/** @returns {Turn[]} */
const unsent = () => JSON.parse(localStorage.getItem(UNSENT) ?? "[]");
/** @param {Turn[]} turns */
const keep = (turns) => localStorage.setItem(UNSENT, JSON.stringify(turns));

/**
 * Tries until Perch is back.
 * @template T
 * @param {() => Promise<T>} deed
 */
export async function patiently(deed) {
  for (;;) {
    try {
      return await deed();
    } catch (error) {
      if (!(error instanceof Offline)) throw error;
      await new Promise((later) => setTimeout(later, RETRY_MS));
    }
  }
}

export class Line {
  #listener;
  /** @type {WebSocket | undefined} */
  #socket;
  /** This is the last event that has come. It is null until the chat as it stood has, which is not spoken. @type {number | null} */
  #after = null;
  #reply = new Uint8Array();
  #sentencesSaid = 0;
  #isClosed = false;
  /** @type {Promise<unknown>} */
  #sending = Promise.resolve();
  #markLoaded = () => {};
  loaded = new Promise((resolve) => (this.#markLoaded = () => resolve(true)));

  /**
   * @param {string} session
   * @param {{ sentence(text: string): void, replyEnded(): void, asksChanged(): void, linked(isUp: boolean): void }} listener
   */
  constructor(session, listener) {
    this.session = session;
    this.#listener = listener;
    this.#connect();
  }

  /** Each turn has an id, so that a second try never doubles it. @param {string} [text] */
  send(text) {
    if (text) keep([...unsent(), { session: this.session, text, client_id: crypto.randomUUID() }]);
    const sending = this.#sending.then(async () => {
      for (const turn of unsent()) {
        const forget = () => keep(unsent().filter((other) => other.client_id !== turn.client_id));
        try {
          await patiently(() => post("sessions/say", turn));
          forget();
        } catch (error) {
          if (error instanceof Refusal && FINAL_STATUSES.includes(error.status)) forget();
          throw error;
        }
      }
    });
    this.#sending = sending.catch(() => {});
    return sending;
  }

  /** Whether a reply has begun to be spoken, and is still being written. */
  get isInReply() {
    return this.#sentencesSaid > 0;
  }

  close() {
    this.#isClosed = true;
    this.#socket?.close();
  }

  #connect() {
    if (this.#isClosed) return;
    const socket = (this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws`, socketProtocols()));
    socket.onopen = () => {
      this.#reply = new Uint8Array();
      socket.send(JSON.stringify({ follow: { session: this.session, after: this.#after } }));
      this.#listener.linked(true);
    };
    socket.onclose = () => {
      this.#listener.linked(false);
      setTimeout(() => this.#connect(), RETRY_MS);
    };
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      if (message.transcript) this.#take(message.transcript);
      if (message.overview || message.inbox || message.panes) this.#listener.asksChanged();
    };
  }

  /** @param {{ stored: { to: number, rows: Record<string, string>[] }, reply: { keep: number, append: string } }} update */
  #take({ stored, reply }) {
    for (const row of this.#after === null ? [] : stored.rows) {
      if (row.kind === "reply") this.#say(sentencesIn(row.html));
      if (row.kind === "failure") this.#listener.sentence(`That has failed. ${row.summary}`);
      if (["reply", "failure", "stopped"].includes(row.kind)) {
        this.#sentencesSaid = 0;
        this.#listener.replyEnded();
      }
    }
    this.#after = stored.to;
    this.#markLoaded();
    const more = new TextEncoder().encode(reply.append);
    const whole = new Uint8Array(reply.keep + more.length);
    whole.set(this.#reply.subarray(0, reply.keep));
    whole.set(more, reply.keep);
    this.#reply = whole;
    // The last sentence may still grow.
    this.#say(sentencesIn(new TextDecoder().decode(whole)).slice(0, -1));
  }

  /** @param {string[]} sentences */
  #say(sentences) {
    while (this.#sentencesSaid < sentences.length) this.#listener.sentence(sentences[this.#sentencesSaid++]);
  }
}
