import { expect } from "@playwright/test";
import { PROMPT } from "./home.js";
import { endProcessesWith } from "./leftovers.js";

export const START_TIMEOUT = 60_000;

/** The person at the desk, who has a shell open in the project, in a pane of 80 × 30. */
export class Desk {
  constructor(tmux, home, program) {
    Object.assign(this, { tmux, home, program });
  }

  /** This starts the tmux server, so the panes that Perch opens later get the same environment. */
  async open() {
    this.tmux.env = { ...this.home.env, TMUX_TMPDIR: process.env.TMUX_TMPDIR, PERCH_TEST: this.tmux.socket };
    const size = ["-x", "80", "-y", "30"];
    this.tmux.run("new-session", "-d", "-s", "desk", "-n", "desk", "-c", this.home.project, ...size, "bash");
    this.pane = this.tmux.pane("desk", this.home.project);
    await this.pane.shows(PROMPT);
  }

  async close() {
    this.isClosed = true;
    await endProcessesWith(`PERCH_TEST=${this.tmux.socket}`);
    this.program.cleanUp?.(this.home.folder);
  }

  async startAgent() {
    this.pane.enter(this.program.command);
    await this.waitForInput();
  }

  async waitForInput() {
    await expect.poll(() => this.pane.text(), { timeout: START_TIMEOUT }).toMatch(this.program.ready);
  }

  async say(text) {
    this.pane.type(text);
    await this.pane.shows(text);
    // An agent takes fast keys for a paste, and an Enter among them for a line break. End shows that a person types.
    this.pane.press("End", "Enter");
  }

  /** The text of every pane, also of those that Perch opened. */
  screens() {
    if (this.isClosed) return "";
    const panes = this.tmux.run("list-panes", "-a", "-F", "#{pane_id}").split("\n");
    return panes.map((pane) => this.tmux.run("capture-pane", "-p", "-t", pane)).join("\n\n");
  }
}
