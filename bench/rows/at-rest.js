import { atMost, cost, medians, size, times } from "../support/figures.js";
import { attempt, SERVERS } from "../support/peers.js";
import { Perch } from "../support/perch.js";
import { sleep } from "../support/scratch.js";
import { memory } from "../support/usage.js";

const [STARTS, REST] = size([3, 30], [1, 2]);

export const work = "Server at rest, and start to first page";
export const target = "a third of the memory and a fifth of the time of the best peer";
export const method = `Median of ${STARTS} starts until a page comes (Perch's is the pairing page); RSS with children ${REST} s after the last start; Perch and agentboard watch 50 panes.`;

async function startTime(serve) {
  const start = async () => {
    const { time, stop } = await serve();
    await stop();
    return { time };
  };
  const [{ time }] = await medians(STARTS, [start]);
  return { serve, time };
}

export async function measure() {
  const perch = new Perch();
  await perch.tmux.shells("idle", 50);
  const all = [{ name: "Perch", ...(await startTime(() => perch.serve())) }];
  for (const [name, setUp] of Object.entries(SERVERS)) {
    all.push({ name, ...(await attempt(name, { time: NaN }, async () => startTime(await setUp()))) });
  }
  for (const entry of all) entry.server = await entry.serve?.();
  await sleep(REST * 1000);
  for (const entry of all) entry.memory = entry.server ? memory(entry.server) : NaN;

  const [ours, ...peers] = all;
  const [time, space] = ["time", "memory"].map((key) => Math.min(...peers.map((peer) => peer[key])) / ours[key]);
  const costs = all.map((entry) => cost(entry.name, entry));
  return {
    measured: `${costs.join("; ")}; best peer to Perch: time ${times(time)}, memory ${times(space)}`,
    checks: [atMost(5, time), atMost(3, space)],
  };
}
