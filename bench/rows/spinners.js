import { prose } from "../support/chats.js";
import { atMost, median, percent, range, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { sleep } from "../support/scratch.js";
import { FRAME_MS, spin } from "../support/spinner.js";
import { CLEAR } from "../support/tmux.js";
import { cpu, cpuOfCaptures, cpuOfTmux } from "../support/usage.js";

const PANES = 20;
const SCREEN = { columns: 200, rows: 50 };
const [ROUNDS, SETTLE, SECONDS, UNWATCHED_SECONDS] = size([3, 6, 12, 6], [1, 2, 3, 1]);

export const work = `${PANES} full panes of ${SCREEN.columns}x${SCREEN.rows} with a spinner at 10 Hz`;
export const target = "at most 1.5× the cost of one capture per pane every 1.5 s; every card reads as running";
export const method =
  "Every row holds coloured prose, and each spinner has its own phase. CPU of each watcher with its children and the " +
  `tmux server, with no page open; medians of ${ROUNDS} rounds of ${SECONDS} s on the same panes, in alternating ` +
  `order; a capture is one \`capture-pane -p\` process; tmux alone over ${UNWATCHED_SECONDS} s a round.`;

/** Prose as wide as the screen, which changes colour every 25 columns. */
function colouredRow() {
  const text = prose(SCREEN.columns).slice(0, SCREEN.columns);
  const paint = (stretch) => `\x1b[38;5;${16 + Math.floor(Math.random() * 216)}m${stretch}\x1b[0m`;
  return text.replace(/.{1,25}/g, paint);
}

async function startSpinners(tmux) {
  await tmux.shells("agents", 1, SCREEN);
  const panes = [];
  while (panes.length < PANES) panes.push(await tmux.puppet("agents", "claude"));
  // The shell was needed only to make the session.
  await tmux.run("kill-window", "-t", "agents:0");
  for (const pane of panes) pane.print(CLEAR + range(SCREEN.rows).map(colouredRow).join("\r\n"));
  for (const [index, pane] of panes.entries()) spin(pane, (index * FRAME_MS) / PANES);
}

async function watchWithPerch(perch) {
  const server = await perch.serve();
  await perch.lists(PANES);
  await sleep(SETTLE * 1000);
  const load = await cpu(SECONDS, server, perch.tmux);
  const cards = await perch.api("panes/list");
  await server.stop();
  return { load, running: cards.filter((card) => card.state === "running").length };
}

export async function measure() {
  const perch = new Perch();
  await startSpinners(perch.tmux);

  const [withPerch, withCaptures, unwatched] = [[], [], []];
  const jobs = [
    async () => withPerch.push(await watchWithPerch(perch)),
    async () => withCaptures.push(await cpuOfCaptures(SECONDS, perch.tmux)),
  ];
  for (const round of range(ROUNDS)) {
    const order = round % 2 === 0 ? jobs : jobs.toReversed();
    for (const job of order) await job();
    unwatched.push(await cpuOfTmux(UNWATCHED_SECONDS, perch.tmux));
  }

  const ours = median(withPerch.map(({ load }) => load));
  const captures = median(withCaptures);
  const running = Math.min(...withPerch.map(({ running }) => running));
  return {
    measured:
      `Perch ${percent(ours)} of a core; captures ${percent(captures)}; Perch to captures ${times(ours / captures)}; ` +
      `tmux with nobody watching ${percent(median(unwatched))}; ${running} of ${PANES} cards running in the worst round`,
    checks: [atMost(ours / captures, 1.5), running === PANES],
  };
}
