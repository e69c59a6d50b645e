import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect } from "@playwright/test";

export const MENU = path.join(import.meta.dirname, "../../crates/panes/tests/live/menu.sh");

/** These would aim a test at the developer's own panes, clipboard, model or agents' sessions. */
const KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
const AGENT_FOLDERS = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "PI_CODING_AGENT_DIR"];
const PERSONAL = ["TMUX", "TMUX_PANE", "DISPLAY", "WAYLAND_DISPLAY", "VISUAL", "EDITOR", ...KEYS, ...AGENT_FOLDERS];
export const environment = { ...process.env, LC_ALL: "C.UTF-8" };
for (const name of PERSONAL) delete environment[name];

/** A tmux server on a socket of its own. It starts with the first session. */
export class Tmux {
  constructor(folder, socket = path.basename(folder)) {
    this.folder = folder;
    this.socket = socket;
    this.env = environment;
  }

  #command(args) {
    const options = { env: this.env, cwd: this.folder, encoding: "utf8" };
    return ["tmux", ["-u", "-f", "/dev/null", "-L", this.socket, ...args], options];
  }

  run(...args) {
    return execFileSync(...this.#command(args)).trimEnd();
  }

  /** Runs a bash script in a new session, in a folder of its own. */
  start(name, script) {
    const folder = path.join(this.folder, name);
    fs.mkdirSync(folder);
    fs.writeFileSync(path.join(folder, "job.sh"), script);
    const session = ["new-session", "-d", "-s", name, "-n", name, "-c", folder, "-x", "100", "-y", "30"];
    this.run(...session, "bash", "job.sh");
    return this.pane(name, folder);
  }

  /** The current pane of the session of that name. */
  pane(name, folder) {
    return new Pane(this, name, folder);
  }

  async shell(name) {
    const pane = this.start(name, "PS1='test$ ' HISTFILE=/dev/null exec bash --norc --noprofile");
    await pane.shows("test$");
    return pane;
  }

  /** Writes every byte that it receives to the file `got`. */
  async recorder(name) {
    const pane = this.start(name, "stty raw -echo; echo ready; exec cat > got");
    await pane.shows("ready");
    return pane;
  }

  /** Asks about three commands in turn, and writes the files `keys` and `chosen`. */
  menu(name, style = "digit") {
    return this.start(name, `set -- ${style}\n${fs.readFileSync(MENU, "utf8")}`);
  }

  stop() {
    spawnSync(...this.#command(["kill-server"]));
    fs.rmSync(path.join(environment.TMUX_TMPDIR ?? "/tmp", `tmux-${process.getuid()}`, this.socket), { force: true });
  }
}

/** A pane, as the person at the desk has it. */
class Pane {
  constructor(tmux, name, folder) {
    Object.assign(this, { tmux, folder, target: `=${name}:` });
  }

  press(...keys) {
    this.tmux.run("send-keys", "-t", this.target, ...keys);
  }

  type(text) {
    this.press("-l", "--", text);
  }

  enter(line) {
    this.type(line);
    this.press("Enter");
  }

  text() {
    return this.tmux.run("capture-pane", "-p", "-J", "-t", this.target);
  }

  async shows(text) {
    await expect.poll(() => this.text()).toContain(text);
  }

  read(name) {
    const file = path.join(this.folder, name);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  }

  async wrote(name, text) {
    await expect.poll(() => this.read(name)).toBe(text);
  }
}
