import { atMost, size } from "../support/figures.js";
import { DIALOG, openInbox, sleepBetween, summarize, timeDialogs } from "../support/inbox.js";
import { Perch } from "../support/perch.js";
import { spin } from "../support/spinner.js";

const ROUNDS = size(40, 5);

export const work = "A dialog appears, until its ask is in the browser";
export const target = "p95 150 ms, also when it ends a spinner";
export const method =
  `${ROUNDS} dialogs after a pause of 0.2 to 0.4 s, and ${ROUNDS} that end 1.3 to 1.7 s of a 10 Hz spinner at a random ` +
  "phase, beside 50 idle panes; from the write to the terminal until the inbox's DOM has it, in Chromium on loopback.";

async function spinAWhile(pane) {
  const stop = spin(pane);
  await sleepBetween(1300, 1700);
  stop();
}

export async function measure() {
  const perch = new Perch();
  await perch.tmux.shells("work", 50);
  const pane = await perch.tmux.puppet("work");
  await perch.serve();
  await perch.lists(51);
  const inbox = await openInbox(perch, DIALOG);

  const afterPause = summarize(await timeDialogs(inbox, pane, ROUNDS, () => sleepBetween(200, 400)));
  const afterSpinner = summarize(await timeDialogs(inbox, pane, ROUNDS, () => spinAWhile(pane)));
  return {
    measured: `${afterPause.text}; ending a spinner: ${afterSpinner.text}`,
    checks: [atMost(afterPause.p95, 150), atMost(afterSpinner.p95, 150)],
  };
}
