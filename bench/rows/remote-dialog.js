import { atMost, size } from "../support/figures.js";
import { DIALOG, openInbox, sleepBetween, summarize, timeDialogs } from "../support/inbox.js";
import { Perch } from "../support/perch.js";
import { Home } from "../support/scratch.js";
import { startSshd } from "../support/sshd.js";
import { Tmux } from "../support/tmux.js";

const ROUNDS = size(40, 5);

export const work = "A dialog appears on an SSH host, until its ask is in the browser";
export const target = "p95 1 s";
export const method =
  `${ROUNDS} dialogs, each after a pause of 0.2 to 2.2 s, beside 50 idle panes behind a real sshd on loopback; ` +
  "from the write to the terminal until the inbox's DOM has it, in Chromium on loopback.";

export async function measure() {
  const far = new Home();
  const sshd = await startSshd(far);
  const tmux = await new Tmux(far, "host").shells("work", 50);
  const pane = await tmux.puppet("work");
  const perch = new Perch(sshd.config("host", tmux.name));
  await perch.serve();
  await perch.lists(51);
  const inbox = await openInbox(perch, DIALOG);

  // A host is watched on a timer, so the pauses vary by more than the target to meet every phase of it.
  const delays = await timeDialogs(inbox, pane, ROUNDS, () => sleepBetween(200, 2200));
  const { text, p95 } = summarize(delays);
  return { measured: text, checks: [atMost(p95, 1000)] };
}
