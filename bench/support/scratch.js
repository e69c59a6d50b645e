// Folders and processes that last for one row.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export { sleep };

const pending = [];
let cleaning = Promise.resolve();

export const defer = (undo) => pending.push(undo);

/** Undoes the latest first, so that a process ends before its folder goes. */
export function cleanUp() {
  return (cleaning = cleaning.then(async () => {
    while (pending.length > 0) await Promise.resolve().then(pending.pop()).catch(console.error);
  }));
}

export async function until(what, test, { pause = 10, seconds = 60 } = {}) {
  const deadline = performance.now() + seconds * 1000;
  while (!(await test())) {
    if (performance.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}.`);
    await sleep(pause);
  }
}

export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** A throwaway home with an empty project. What runs in it inherits only PATH, and finds only its own tmux server. */
export class Home {
  constructor() {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "perch-bench-"));
    defer(() => fs.rmSync(this.folder, { recursive: true, maxRetries: 5 }));
    const { folder } = this;
    this.env = { PATH: process.env.PATH, LC_ALL: "C.UTF-8", HOME: folder, TMPDIR: folder, TMUX_TMPDIR: folder };
    this.cwd = this.path("project");
    fs.mkdirSync(this.cwd);
  }

  path(name) {
    return path.join(this.folder, name);
  }

  write(name, text) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text);
    return this.path(name);
  }

  async run(program, ...args) {
    return (await promisify(execFile)(program, args, { env: this.env, cwd: this.cwd })).stdout.trimEnd();
  }

  /** The process has an `output` so far, and a `stop` that also ends its children. */
  start(program, ...args) {
    const child = spawn(program, args, { env: this.env, cwd: this.cwd, detached: true, stdio: ["ignore"] });
    const started = { pid: child.pid, output: "", exit: once(child, "exit"), closed: once(child, "close") };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (started.output += chunk));
    let stopping;
    started.stop = () => (stopping ??= endGroup(started));
    defer(started.stop);
    return started;
  }

  /** Runs a command that must print `expected`. Gives its wall time, and the peak memory of its largest process. */
  async cost(expected, ...command) {
    const start = performance.now();
    const child = this.start("time", "-f", "peak=%M", ...command);
    const watchdog = setTimeout(child.stop, 60_000);
    const [status] = await child.closed;
    const time = performance.now() - start;
    clearTimeout(watchdog);
    await child.stop();
    if (status !== 0 || !child.output.includes(expected)) throw new Error(`${command[0]} said: ${child.output}`);
    return { time, memory: (/peak=(\d+)/.exec(child.output)[1] * 1024) / 1e6 };
  }
}

async function endGroup({ pid, exit }) {
  const signal = (name) => {
    try {
      process.kill(-pid, name);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  };
  signal("SIGTERM");
  const impatience = setTimeout(signal, 3000, "SIGKILL");
  await exit;
  clearTimeout(impatience);
  signal("SIGKILL");
}
