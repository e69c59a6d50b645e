// Plays an agent's recorded screens in a pane, and moves what the agent itself moves.

import fs from "node:fs";
import path from "node:path";
import { prose } from "./chats.js";
import { CLEAR } from "./tmux.js";

const SCREENS = path.join(import.meta.dirname, "../../crates/panes/screens");
const SPINNERS = ["⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "✢✳✶✻✽", "⊶⊷", "◐◑"];
// eslint-disable-next-line no-control-regex
const STYLE = /\x1b\[[\d;:]*m/g;

export const FRAMES_PER_SECOND = 10;
export const RECORDED = ["aider", "claude", "codex", "copilot", "crush", "gemini", "opencode", "pi", "qwen"];

/** One turn: each scene, and its seconds. */
const TURN = [
  ["draft", 3],
  ["thinking", 10],
  ["streaming", 8],
  ["approval", 5],
  ["long-tool", 16],
  ["thinking", 6],
  ["streaming", 7],
  ["answered", 5],
];

function load(agent, scene) {
  const files = [80, 120].map((cols) => path.join(SCREENS, agent, `${scene}-${cols}.json`));
  return JSON.parse(fs.readFileSync(files.find(fs.existsSync), "utf8"));
}

const spin = (text, frame) =>
  SPINNERS.reduce((text, set) => text.replace(new RegExp(`[${set}]`, "g"), set[frame % set.length]), text);

const count = (text, frame) =>
  text
    .replace(/\d+(?=s\b)/g, (seconds) => Number(seconds) + Math.floor(frame / FRAMES_PER_SECOND))
    .replace(/\d+(?= tokens)/g, (tokens) => Number(tokens) + frame);

/** Gives the reply's last line, as recorded, words that have not been on the screen before. */
function stream(lines) {
  const at = lines.findLastIndex((line) => /\b(cart|Tax)\b/.test(line.replace(STYLE, "")));
  if (at < 0) throw new Error("A recording of streaming has no line of its reply.");
  return lines.with(
    at,
    lines[at].replace(STYLE, "").replace(/[a-z].*[a-z]/i, (old) => prose(30).slice(0, old.length)),
  );
}

export class Player {
  #frames;
  #shown = [];

  constructor(agent) {
    this.#frames = TURN.flatMap(([scene, seconds]) => {
      const recording = load(agent, scene);
      return Array.from({ length: seconds * FRAMES_PER_SECOND }, (_, frame) => ({ scene, recording, frame }));
    });
  }

  /** Moves to a frame of the turn, which repeats. Sets `recording` and `screen`, and gives what to print. */
  show(position, tag) {
    const { scene, recording, frame } = this.#frames[position % this.#frames.length];
    const { screen, rows, meta, expect } = recording;
    const moved = expect.state === "running" ? count(spin(screen, frame), frame) : screen;
    let lines = moved.split("\n").slice(0, rows);
    if (scene === "streaming") lines = stream(lines);

    // A style runs on from line to line, so a line is drawn after the styles of those above it.
    const isNew = recording !== this.recording;
    const draw = (line, row) =>
      isNew || line !== this.#shown[row] ? `\x1b[${row + 1}H\x1b[K${line}` : (line.match(STYLE) ?? []).join("");
    const start = isNew ? `\x1b[?1049${meta.alternate_on ? "h" : "l"}\x1b[?7l${CLEAR}` : "";
    const title = `\x1b]2;${spin(meta.pane_title, Math.floor(frame / FRAMES_PER_SECOND))} ${tag}\x07`;
    const cursor = `\x1b[${meta.cursor_y + 1};${meta.cursor_x + 1}H\x1b[?25${meta.cursor_flag ? "h" : "l"}`;
    const output = `${start}${title}${lines.map(draw).join("")}\x1b[m${cursor}`;
    const isChanged = isNew || lines.join("\n") !== this.screen;
    [this.recording, this.screen, this.#shown] = [recording, lines.join("\n"), lines];
    return isChanged ? output : "";
  }
}
