import fs from "node:fs";
import { range } from "./figures.js";
import { defer, until } from "./scratch.js";

export const CLEAR = "\x1b[H\x1b[J";
const SHELL = ["env", "HISTFILE=/dev/null", "bash", "--norc", "--noprofile"];
const CAPTURE_LOOP = `panes=$("$@" list-panes -a -F '#{pane_id}')
while :; do sleep 1.5 & for pane in $panes; do "$@" capture-pane -p -t "$pane" >/dev/null; done; wait; done`;

export const dialog = (subject) =>
  `${CLEAR}\x1b[?25l ${subject}\r\n\r\n Run it?\r\n ❯ 1. Yes\r\n   2. Yes, always\r\n   3. No\r\n\r\n enter to pick`;

/** A tmux server whose socket lies in a throwaway home. It starts with its first session. */
export class Tmux {
  #home;
  #socket;

  constructor(home, name = "bench") {
    const folder = home.path(`tmux-${process.getuid()}`);
    fs.mkdirSync(folder, { mode: 0o700, recursive: true });
    [this.#home, this.#socket, this.name] = [home, `${folder}/${name}`, name];
    defer(() => this.stop());
  }

  get command() {
    return ["tmux", "-u", "-f", "/dev/null", "-S", this.#socket];
  }

  run(...args) {
    return this.#home.run(...this.command, ...args);
  }

  /** A session of idle shells, one to a window. */
  async shells(session, count, { columns = 100, rows = 30 } = {}) {
    const windows = range(count - 1).flatMap(() => [";", "new-window", "-d", "-t", `${session}:`, ...SHELL]);
    const first = ["new-session", "-d", "-s", session, "-x", columns, "-y", rows, "-P", "-F", "#{pid}", ...SHELL];
    this.pid = Number(await this.run(...first, ...windows));
    return this;
  }

  async window(session, ...command) {
    const format = "#{pane_id} #{pane_pid} #{pane_tty}";
    const made = await this.run("new-window", "-d", "-t", `${session}:`, "-P", "-F", format, ...command);
    const [id, pid, tty] = made.split(" ");
    return { id, pid, tty, kill: () => this.run("kill-pane", "-t", id) };
  }

  /** A pane whose program waits for keys under any name, while the bench does its printing. */
  async puppet(session, name = "job") {
    const pane = await this.window(session, "bash", "-c", `stty raw -echo; exec -a ${name} cat >"keys$TMUX_PANE"`);
    const keys = `${this.#home.cwd}/keys${pane.id}`;
    await until("a pane to start", () => fs.existsSync(keys));
    const tty = fs.openSync(pane.tty, fs.constants.O_WRONLY | fs.constants.O_NOCTTY);
    defer(() => fs.closeSync(tty));
    return { ...pane, print: (text) => fs.writeFileSync(tty, text), keys: () => fs.readFileSync(keys, "utf8") };
  }

  /** Watches the plain way, with one `capture-pane` process for each pane every 1.5 s. */
  startCaptureLoop() {
    return this.#home.start("bash", "-c", CAPTURE_LOOP, "loop", ...this.command);
  }

  async stop() {
    if (this.pid) await this.run("kill-server");
    this.pid = undefined;
  }
}
