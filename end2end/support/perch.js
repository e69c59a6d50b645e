import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { environment } from "./tmux.js";

const BINARY = process.env.PERCH_BIN || path.join(import.meta.dirname, "../../target/debug/perch");
const GREETING = /listening on (?<url>\S+)\n.*\n {2}(?<link>http\S+)\n.*\n {2}(?<code>\w+-\w+)\n/s;

/** The real binary. Once started, it has a `url`, and a pairing `link` and `code`. */
export class Perch {
  #process;

  constructor(home, tmuxSocket) {
    Object.assign(this, { home, tmuxSocket, configFile: path.join(home, "config.toml") });
    fs.mkdirSync(home);
  }

  configure(toml) {
    fs.writeFileSync(this.configFile, toml);
  }

  /** A second start takes the port of the first. */
  async start() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const args = ["serve", "--listen", address, "--tmux-socket", this.tmuxSocket];
    const child = (this.#process = spawn(BINARY, args, { env: { ...environment, PERCH_HOME: this.home } }));
    let [stdout, stderr] = ["", ""];
    const greeting = await new Promise((resolve, reject) => {
      child.stderr.on("data", (text) => (stderr += text));
      child.stdout.on("data", (text) => {
        const found = GREETING.exec((stdout += text));
        if (found) resolve(found.groups);
      });
      child.on("error", reject).on("close", () => reject(new Error(`perch ended: ${stderr}`)));
    });
    Object.assign(this, greeting);
  }

  async stop() {
    if (this.#process?.kill()) await once(this.#process, "exit");
  }
}
