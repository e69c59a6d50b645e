import { atMost, medians, ms, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";

const ROUNDS = size(31, 3);

export const work = "Loading the shipped tools";
export const target = "adds under 10 ms";
export const method = `\`perch -p\` against the same with \`[extensions] allow = []\`; median of ${ROUNDS} each, in rotation.`;

export async function measure() {
  let offered;
  const model = await startModel((call) => {
    offered = call.tools.length;
    call.finish("pong");
  });
  const turn = (config) => {
    const perch = new Perch(model.config("defaults") + config);
    return async () => ({ ...(await perch.turn()), tools: offered });
  };
  const [all, none] = await medians(ROUNDS, [turn(""), turn("[extensions]\nallow = []")]);
  const added = all.time - none.time;
  return {
    measured: `adds ${ms(added)}: ${ms(all.time)} with ${all.tools} tools; ${ms(none.time)} with ${none.tools} (${times(all.time / none.time)})`,
    checks: [atMost(added, 10)],
  };
}
