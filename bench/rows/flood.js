import { atMost, MB, median, ms, percent, range, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { sleep, timed, until } from "../support/scratch.js";
import { CLEAR, dialog } from "../support/tmux.js";
import { bytesWritten, cpuDuring } from "../support/usage.js";

const [PAIRS, SECONDS] = size([15, 2], [1, 2]);
const REST_MS = 1500;
const FLOOD = ["seq", "-f", "Compiling unit %.0f of a build that has a great deal to say", "1e15"];

export const work = "A pane printing flat out";
export const target = "slowed by at most 3%; Perch under 15% of a core; other cards stay live";
export const method =
  `${PAIRS} pairs of ${SECONDS} s floods, with Perch and without, in alternating order; the ratio is that of the two ` +
  "medians; tmux's extra work shows as slowing; live means a neighbour's dialog is listed within 1 s.";

/** Gives the pane, which is still flooding, with its `rate` in megabytes a second. */
async function flood(tmux) {
  const pane = await tmux.window("work", ...FLOOD);
  const before = bytesWritten(pane.pid);
  const time = await timed(() => sleep(SECONDS * 1000));
  return { ...pane, rate: (bytesWritten(pane.pid) - before) / time / 1000 };
}

async function floodUnwatched(tmux) {
  // Both floods of a pair must start on an equally rested machine.
  await sleep(REST_MS);
  const pane = await flood(tmux);
  await pane.kill();
  return pane.rate;
}

async function timeAsk(perch, neighbour, subject) {
  const isListed = async () => JSON.stringify(await perch.api("asks/list")).includes(subject);
  neighbour.print(dialog(subject));
  const delay = await timed(() => until("the neighbour's ask", isListed));
  neighbour.print(CLEAR);
  return delay;
}

async function floodWatched(perch, neighbour, subject) {
  const server = await perch.serve();
  await perch.lists(9);
  await sleep(REST_MS);
  let pane;
  // Reading the CPU clocks takes a process, which would slow the flood if it ran while the rate is taken.
  const [load] = await cpuDuring(async () => (pane = await flood(perch.tmux)), { trees: [server] });
  const delay = await timeAsk(perch, neighbour, subject);
  await pane.kill();
  await server.stop();
  return { rate: pane.rate, load, delay };
}

export async function measure() {
  const perch = new Perch();
  const tmux = await perch.tmux.shells("work", 8);
  const neighbour = await tmux.puppet("work");

  const [unwatched, watched] = [[], []];
  const jobs = [
    async () => unwatched.push(await floodUnwatched(tmux)),
    async (pair) => watched.push(await floodWatched(perch, neighbour, `make t${pair}x`)),
  ];
  for (const pair of range(PAIRS)) {
    // The machine's own speed drifts, which a fixed order would count for or against Perch.
    const order = pair % 2 === 0 ? jobs : jobs.toReversed();
    for (const job of order) await job(pair);
  }

  const withPerch = median(watched.map(({ rate }) => rate));
  const without = median(unwatched);
  const load = median(watched.map(({ load }) => load));
  const delay = Math.max(...watched.map(({ delay }) => delay));
  return {
    measured:
      `${MB(withPerch)}/s; without Perch ${MB(without)}/s (${times(withPerch / without)}); ` +
      `Perch ${percent(load)} of a core; another pane's ask in ${ms(delay)} at worst`,
    checks: [atMost(0.97, withPerch / without), atMost(load, 15), atMost(delay, 1000)],
  };
}
