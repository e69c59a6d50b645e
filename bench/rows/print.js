import { atMost, cost, MB, medians, ms, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";

const ROUNDS = size(21, 3);

export const work = "`perch -p` on an instant model";
export const target = "adds under 30 ms and 30 MB";
export const method = `Against one curl request to the same model; median of ${ROUNDS} each, in rotation; wall time and peak RSS.`;

export async function measure() {
  const model = await startModel();
  const perch = new Perch(model.config("defaults"));
  const body = JSON.stringify({ messages: [{ role: "user", content: "ping" }] });
  const curl = () => perch.home.cost("pong", "curl", "-sS", "-d", body, `${model.origin}/v1/chat/completions`);
  const [ours, bare] = await medians(ROUNDS, [() => perch.turn(), curl]);
  const [time, memory] = [ours.time - bare.time, ours.memory - bare.memory];
  return {
    measured: `adds ${ms(time)} and ${MB(memory)}: ${cost("Perch", ours)}; ${cost("curl", bare)}; ${times(ours.time / bare.time)} the time`,
    checks: [atMost(time, 30), atMost(memory, 30)],
  };
}
