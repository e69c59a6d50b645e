import { defer } from "./scratch.js";

const GLYPHS = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

function statusLine(frame) {
  const glyph = GLYPHS[frame % GLYPHS.length];
  const seconds = Math.floor((frame * FRAME_MS) / 1000);
  return `\r\x1b[?25l\x1b[33m${glyph} Thinking…\x1b[0m (${seconds}s · esc to interrupt) `;
}

/** Turns a spinner at 10 Hz on the row of a puppet's cursor, from `delay` ms on. Gives the function that stops it. */
export function spin(pane, delay = 0) {
  const start = performance.now() + delay;
  let timer;

  function schedule(frame) {
    // Intervals that fire late together stay together, so only a fixed timetable keeps each spinner in its own phase.
    const due = start + frame * FRAME_MS;
    timer = setTimeout(draw, Math.max(0, due - performance.now()), frame);
  }

  function draw(frame) {
    pane.print(statusLine(frame));
    schedule(frame + 1);
  }

  const stop = () => clearTimeout(timer);
  schedule(0);
  defer(stop);
  return stop;
}
