import { atMost, MB, median, ms, percent, range, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { sleep, timed, until } from "../support/scratch.js";
import { CLEAR, dialog } from "../support/tmux.js";
import { bytesWritten, cpu } from "../support/usage.js";

const [ROUNDS, SECONDS] = size([9, 3], [1, 2]);
const FLOOD = ["seq", "-f", "Compiling unit %.0f of a build that has a great deal to say", "1e15"];

export const work = "A pane printing flat out";
export const target = "slowed by at most 10%; Perch under 15% of a core; other cards stay live";
export const method = `Medians of ${ROUNDS} pairs of ${SECONDS} s floods, without Perch and with, and of each pair's ratio; tmux's extra work shows as slowing; live means a neighbour's dialog is listed within 1 s.`;

/** Gives megabytes a second over `during`, and leaves the flood running. */
async function flood(tmux, during) {
  const pane = await tmux.window("work", ...FLOOD);
  const before = bytesWritten(pane.pid);
  const time = await timed(during);
  return { ...pane, rate: (bytesWritten(pane.pid) - before) / time / 1000 };
}

export async function measure() {
  const perch = new Perch();
  const tmux = await perch.tmux.shells("work", 8);
  const neighbour = await tmux.puppet("work");
  const [alone, watched, loads, delays] = [[], [], [], []];
  for (const round of range(ROUNDS)) {
    const unwatched = await flood(tmux, () => sleep(SECONDS * 1000));
    alone.push(unwatched.rate);
    await unwatched.kill();

    const server = await perch.serve();
    await perch.lists(9);
    await sleep(2500);
    const pane = await flood(tmux, async () => loads.push(await cpu(SECONDS, server)));
    watched.push(pane.rate);
    const subject = `make t${round}x`;
    const isListed = async () => JSON.stringify(await perch.api("asks/list")).includes(subject);
    neighbour.print(dialog(subject));
    delays.push(await timed(() => until("the neighbour's ask", isListed)));
    neighbour.print(CLEAR);
    await pane.kill();
    await server.stop();
  }
  // The machine's own speed drifts by more than the target, so only neighbours in time are compared.
  const kept = median(watched.map((rate, round) => rate / alone[round]));
  const [load, delay] = [median(loads), Math.max(...delays)];
  return {
    measured:
      `${MB(median(watched))}/s; without Perch ${MB(median(alone))}/s (${times(kept)}); ` +
      `Perch ${percent(load)} of a core; another pane's ask in ${ms(delay)} at worst`,
    checks: [atMost(0.9, kept), atMost(load, 15), atMost(delay, 1000)],
  };
}
