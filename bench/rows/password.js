import fs from "node:fs";
import path from "node:path";
import { atMost, size } from "../support/figures.js";
import { openInbox, sleepBetween, summarize } from "../support/inbox.js";
import { Perch } from "../support/perch.js";
import { defer } from "../support/scratch.js";

const ROUNDS = size(25, 3);
const PROGRAM = path.join(import.meta.dirname, "../support/ask-password.pl");
const PROMPT = { selector: "article:has(input[type=password])", pattern: "Password" };

export const work = "A password prompt appears, until its ask is in the browser";
export const target = "at most 2 s at worst";
export const method =
  `${ROUNDS} times, beside 50 idle panes, a program that has been silent for 2 to 3.5 s opens \`/dev/tty\`, switches ` +
  "echo off and prompts there; from its trigger through a FIFO until the inbox's DOM has the ask, in Chromium on loopback.";

/** A pane whose program prompts on `ask`, and clears its screen on `withdraw`. */
async function startPrompter({ home, tmux }) {
  const fifo = home.path("triggers");
  await home.run("mkfifo", fifo);
  // Opening a FIFO for writing alone would block until the program has opened it.
  const triggers = fs.openSync(fifo, "r+");
  defer(() => fs.closeSync(triggers));
  const pane = await tmux.window("work", "perl", PROGRAM, fifo);
  return {
    ask: () => fs.writeSync(triggers, "\n"),
    withdraw: () => tmux.run("send-keys", "-t", pane.id, "Enter"),
  };
}

export async function measure() {
  const perch = new Perch();
  await perch.tmux.shells("work", 50);
  const { ask, withdraw } = await startPrompter(perch);
  await perch.serve();
  await perch.lists(51);
  const inbox = await openInbox(perch, PROMPT);

  const delays = [];
  while (delays.length < ROUNDS) {
    await sleepBetween(2000, 3500);
    delays.push(await inbox.timeAsk({ text: "Password", ask, withdraw }));
  }
  const { text, worst } = summarize(delays);
  return { measured: text, checks: [atMost(worst, 2000)] };
}
