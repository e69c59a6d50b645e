import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import config from "../playwright.config.js";

/** Chromium's options for a microphone that plays this file. */
export function withMicrophone(file) {
  const { launchOptions } = config.use;
  const args = ["--use-fake-device-for-media-stream", `--use-file-for-fake-audio-capture=${file}`];
  return { ...launchOptions, args: [...launchOptions.args, ...args] };
}

/** Writes a WAV file of half a second of something like a vowel, and `pause` seconds of silence. */
export function writeBabble(file, pause) {
  const rate = 16_000;
  const vowel = (time) =>
    [1, 2, 3, 5].reduce((sum, n) => sum + Math.sin(2 * Math.PI * n * (150 + 80 * time) * time), 0);
  const samples = Int16Array.from({ length: (0.5 + pause) * rate }, (_, n) =>
    n < rate / 2 ? 6000 * vowel(n / rate) : 0,
  );
  const numbers = (...values) => Buffer.from(new Uint32Array(values).buffer);
  const format = numbers(16, 0x10001, rate, rate * 2, 0x100002);
  const parts = [
    "RIFF",
    numbers(36 + samples.byteLength),
    "WAVEfmt ",
    format,
    "data",
    numbers(samples.byteLength),
    samples.buffer,
  ];
  // Several workers may write it at once.
  fs.writeFileSync(`${file}.${process.pid}`, Buffer.concat(parts.map((part) => Buffer.from(part))));
  fs.renameSync(`${file}.${process.pid}`, file);
  return file;
}

/** Runs in a page. Headless Chromium has no voices, so this notes what is said, and holds on while `window.isHeld`. */
export function stubSpeech() {
  window.said = [];
  window.held = [];
  speechSynthesis.cancel = () => window.held.splice(0).forEach((utterance) => utterance.onerror());
  speechSynthesis.speak = (utterance) => {
    if (!utterance.text) return;
    window.said.push(utterance.text);
    window.saidAt = Date.now();
    if (window.isHeld) window.held.push(utterance);
    else setTimeout(() => utterance.onend());
  };
}

/** A speech engine that hears what it is told to, and otherwise nothing. It also has a model to fetch. */
export class Engine {
  clips = [];
  #answers = [];
  #server = http.createServer(async (request, response) => {
    if (request.method === "GET") return response.end(request.url.includes("tiny") ? "lmgg weights" : "<html>");
    const headers = { "content-type": request.headers["content-type"] };
    const form = await new Response(await buffer(request), { headers }).formData();
    this.clips.push(form);
    const answer = this.#answers.shift() ?? "[BLANK_AUDIO]";
    response.end(JSON.stringify(typeof answer === "function" ? await answer() : { text: answer }));
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** Each is a text, or a function that gives the whole answer. */
  hears(...answers) {
    this.#answers.push(...answers);
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }
}

/** Runs in a page. Sends the events `soundbegan` and `soundended` for what the microphone hears, and counts the latter. */
export function noteSound() {
  const Node = AudioWorkletNode;
  let loud = 0;
  window.soundsEnded = 0;
  const hear = ({ data }) => {
    const isLoud = Math.hypot(...data) / Math.sqrt(data.length) > 0.015;
    if (isLoud && loud === 0) dispatchEvent(new Event("soundbegan"));
    if (isLoud) return (loud += data.length);
    // The tail of a sound that began before the microphone was open does not count.
    if (loud > 12_000) {
      window.soundsEnded++;
      dispatchEvent(new Event("soundended"));
    }
    loud = 0;
  };
  window.AudioWorkletNode = class extends Node {
    constructor(...given) {
      super(...given);
      this.port.addEventListener("message", hear);
    }
  };
}
