import { once } from "node:events";
import { freePort } from "../../end2end/support/nginx.js";
import { defer, Home, until } from "./scratch.js";
import { startServer } from "./server.js";
import { Tmux } from "./tmux.js";

const BINARY = process.env.PERCH_BIN;

/** The binary, with a home and a tmux server of its own. */
export class Perch {
  #token;

  constructor(config = "") {
    this.home = new Home();
    this.tmux = new Tmux(this.home);
    this.home.env.PERCH_HOME = this.home.path("perch");
    this.home.write("perch/config.toml", `${config}\n[server]\ntmux_socket = "${this.tmux.name}"\n`);
  }

  run(...args) {
    return this.home.run(BINARY, ...args);
  }

  /** The cost of one turn, which the model must end with "pong". */
  turn() {
    return this.home.cost("pong", BINARY, "-p", "ping");
  }

  async serve() {
    const port = await freePort();
    const flags = ["--listen", `127.0.0.1:${port}`, "--tmux-socket", this.tmux.name];
    this.server = await startServer(this.home, [BINARY, "serve", ...flags], { port, page: "/pair" });
    return this.server;
  }

  async #headers() {
    this.#token ??= await this.run("token", "--name", "bench");
    return { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
  }

  async api(endpoint, body = {}) {
    const request = { method: "POST", headers: await this.#headers(), body: JSON.stringify(body) };
    const response = await fetch(`${this.server.url}/api/v1/${endpoint}`, request);
    if (!response.ok) throw new Error(`${endpoint}: ${await response.text()}`);
    return response.json();
  }

  lists(panes, patience) {
    return until(`${panes} cards`, async () => (await this.api("panes/list")).length === panes, {
      pause: 250,
      ...patience,
    });
  }

  /** A socket that has had its overview. `next` gives the next message of a kind. */
  async socket() {
    const socket = new WebSocket(`${this.server.url.replace("http", "ws")}/ws`, { headers: await this.#headers() });
    defer(() => socket.close());
    const messages = new EventTarget();
    socket.onmessage = ({ data }) => {
      const [[kind, detail]] = Object.entries(JSON.parse(data));
      messages.dispatchEvent(new CustomEvent(kind, { detail }));
    };
    const next = async (kind) => (await once(messages, kind, { signal: AbortSignal.timeout(60_000) }))[0].detail;
    await next("overview");
    const on = (kind, take) => messages.addEventListener(kind, ({ detail }) => take(detail));
    return { next, on, send: (message) => socket.send(JSON.stringify(message)), close: () => socket.close() };
  }
}
