import { atMost, cost, MB, medians, range, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";

const CHILDREN = 32;
const ROUNDS = size(3, 1);

export const work = "32 children on a model that takes one second";
export const target = "finish in under 2 s, and add under 30 MB";
export const method = `A whole \`perch -p\` with one batch of \`subagents.run\` and \`at_once = 32\`, against a turn with no children; the parent is answered at once; median of ${ROUNDS}.`;

function answer(call) {
  const results = call.body.messages.filter(({ role }) => role === "tool");
  if (results.length > 0) {
    const done = results.filter(({ content }) => content.includes("Errand done")).length;
    call.finish(done === CHILDREN ? "pong" : `Only ${done} children finished.`);
  } else if (JSON.stringify(call.turns).includes("Run errand")) setTimeout(() => call.finish("Errand done"), 1000);
  else call.use(...range(CHILDREN).map((index) => ["subagents.run", { prompt: `Run errand ${index}` }]));
}

export async function measure() {
  const turn = (model) => {
    const perch = new Perch(`${model.config("defaults")}[subagents]\nat_once = ${CHILDREN}`);
    return () => perch.turn();
  };
  const [batch, plain] = await medians(ROUNDS, [turn(await startModel(answer)), turn(await startModel())]);
  const added = batch.memory - plain.memory;
  return {
    measured: `${cost("with children", batch)}; ${cost("without", plain)}; adds ${MB(added)} (${times(batch.memory / plain.memory)})`,
    checks: [atMost(batch.time, 2000), atMost(added, 30)],
  };
}
