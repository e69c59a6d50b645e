import { atMost, percent, size, times } from "../support/figures.js";
import { attempt, SERVERS } from "../support/peers.js";
import { Perch } from "../support/perch.js";
import { sleep, until } from "../support/scratch.js";
import { cpu, cpuOfCaptures } from "../support/usage.js";

const PANES = 50;
/** A minute holds one start of the pulse and one sweep, so that the figure does not depend on when it begins. */
const [SETTLE, SECONDS, BASELINE_SECONDS] = size([8, 60, 12], [1, 3, 3]);

export const work = "50 idle panes";
export const target =
  "at most 0.2% of a core, tmux included; 50× less than agentboard, and than one capture per pane every 1.5 s";
export const method = `CPU of each with its children and its tmux server, with no page open, over ${SECONDS} s (baselines ${BASELINE_SECONDS} s).`;

async function agentboard() {
  const server = await (await SERVERS.agentboard())();
  const listed = async () => (await (await fetch(`${server.url}/api/sessions`)).json()).length >= PANES;
  await until("its list of panes", listed, { pause: 250 });
  await sleep(SETTLE * 500);
  return cpu(BASELINE_SECONDS, server, server.tmux).finally(server.stop);
}

export async function measure() {
  const perch = new Perch();
  const tmux = await perch.tmux.shells("idle", PANES);
  const server = await perch.serve();
  await perch.lists(PANES);
  await sleep(SETTLE * 1000);
  const ours = await cpu(SECONDS, server, tmux).finally(server.stop);

  const captures = await cpuOfCaptures(BASELINE_SECONDS, tmux);
  const board = await attempt("agentboard", NaN, agentboard);

  const against = (theirs) => percent(theirs) + (Number.isNaN(theirs) ? "" : ` (${times(theirs / ours)})`);
  return {
    measured: `Perch ${percent(ours)}; agentboard ${against(board)}; captures ${against(captures)}`,
    checks: [atMost(ours, 0.2), atMost(ours * 50, board), atMost(ours * 50, captures)],
  };
}
