import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect } from "@playwright/test";
import { end } from "./process.js";
import { environment } from "./tmux.js";

const BINARY = process.env.PERCH_BIN || path.join(import.meta.dirname, "../../target/debug/perch");
const GREETING = /listening on (?<url>\S+)\n(To pair another|.*\n {2}(?<link>http\S+)\n.*\n {2}(?<code>\w+-\w+)\n)/s;

/** The real binary. Once started, it has a `url`, and while nothing is paired a `link` and a `code`. */
export class Perch {
  #process;
  #commands = [];
  #env;

  constructor(folder, { tmuxSocket, publicUrl, display }) {
    const [home, temporary] = ["home", "tmp"].map((name) => path.join(folder, name));
    // Perch shows no file from its own folder, so that is not the home folder itself, in which projects may lie.
    const own = path.join(home, ".perch-home");
    Object.assign(this, { home, temporary, tmuxSocket, publicUrl, configFile: path.join(own, "config.toml") });
    this.#env = { ...environment, HOME: home, PERCH_HOME: own, SHELL: "/bin/sh", TMPDIR: temporary, DISPLAY: display };
    fs.mkdirSync(own, { recursive: true });
    fs.mkdirSync(temporary);
  }

  configure(toml) {
    fs.writeFileSync(this.configFile, toml);
  }

  /** A second start takes the port of the first. */
  async start() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const args = ["serve", "--listen", address, "--tmux-socket", this.tmuxSocket];
    if (this.publicUrl) args.push("--public-url", this.publicUrl);
    const child = (this.#process = spawn(BINARY, args, { env: this.#env }));
    let [stdout, stderr] = ["", ""];
    const greeting = await new Promise((resolve, reject) => {
      child.stderr.on("data", (chunk) => (stderr += chunk));
      child.stdout.on("data", (chunk) => {
        const found = GREETING.exec((stdout += chunk));
        if (found) resolve(found.groups);
      });
      child.on("error", reject).on("close", () => reject(new Error(`perch ended: ${stderr}`)));
    });
    Object.assign(this, greeting);
  }

  /** Runs a command beside the server, as a script would. */
  run(...args) {
    const child = spawn(BINARY, args, { env: this.#env, stdio: ["ignore", "pipe", "ignore"] });
    this.#commands.push(child);
    const ended = Promise.all([once(child, "exit"), text(child.stdout)]);
    return { kill: () => child.kill("SIGKILL"), result: ended.then(([[status], stdout]) => ({ status, stdout })) };
  }

  /** Counts the rows of a table in its database. */
  count(table) {
    const database = ["-readonly", "-cmd", ".timeout 5000", path.join(this.#env.PERCH_HOME, "perch.db")];
    return Number(execFileSync("sqlite3", [...database, `SELECT count(*) FROM ${table}`]));
  }

  async notify(notice) {
    expect(await this.run("notify", notice).result).toEqual({ status: 0, stdout: "" });
  }

  async stop() {
    await Promise.all([this.#process, ...this.#commands].map(end));
  }
}
