import { atMost, cost, medians, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { AGENTS, attempt } from "../support/peers.js";
import { Perch } from "../support/perch.js";

const ROUNDS = size(5, 1);
const NOTHING = { time: NaN, memory: NaN };

export const work = "One-shot turn on an instant model";
export const target = "a sixth of the time and of the memory of the best of pi, Codex and opencode";
export const method = `Median of ${ROUNDS} turns each, in rotation after a warm-up; wall time, and peak RSS of the largest process.`;

export async function measure() {
  const model = await startModel();
  const perch = new Perch(model.config("defaults"));
  const jobs = [() => perch.turn()];
  for (const [name, setUp] of Object.entries(AGENTS)) {
    let turn = await attempt(name, null, () => setUp(model));
    jobs.push(async () => {
      const result = turn ? await attempt(name, NOTHING, turn) : NOTHING;
      if (result === NOTHING) turn = null;
      return result;
    });
  }
  const [ours, ...peers] = await medians(ROUNDS, jobs);
  const [time, memory] = ["time", "memory"].map((key) => Math.min(...peers.map((peer) => peer[key])) / ours[key]);
  const costs = [cost("Perch", ours), ...Object.keys(AGENTS).map((name, index) => cost(name, peers[index]))];
  return {
    measured: `${costs.join("; ")}; best peer to Perch: time ${times(time)}, memory ${times(memory)}`,
    checks: [atMost(6, time), atMost(6, memory)],
  };
}
