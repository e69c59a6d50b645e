import { prose } from "../support/chats.js";
import { atMost, MB, percent, range, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { cleanUp, defer, sleep } from "../support/scratch.js";
import { cpu, cpuOfTmux, memory } from "../support/usage.js";

const [SETTLE, SECONDS] = size([6, 12], [1, 2]);

export const work = "500 panes in 50 sessions, 10 of them busy";
export const target = "at most 25% of a core, tmux included; cost grows no faster than the panes; at most 100 MB";
export const method = `Against a tenth of each; a busy pane prints 10 lines a second; CPU with children and tmux over ${SECONDS} s, then of tmux alone once Perch has stopped; memory is PSS with children.`;

/** Ten panes to a session, and one busy pane to five sessions. */
async function watch(sessions) {
  const [perch, busy] = [new Perch(), []];
  for (const index of range(sessions)) {
    const isBusy = index % 5 === 0;
    await perch.tmux.shells(`s${index}`, isBusy ? 9 : 10);
    if (isBusy) busy.push(await perch.tmux.puppet(`s${index}`));
  }
  const server = await perch.serve();
  await perch.lists(sessions * 10);
  const printing = setInterval(() => busy.forEach((pane) => pane.print(`${prose(12)}\r\n`)), 100);
  defer(() => clearInterval(printing));
  await sleep(SETTLE * 1000);
  const used = { cpu: await cpu(SECONDS, server, perch.tmux), pss: memory(server, "Pss"), rss: memory(server) };
  await server.stop();
  const tmuxAlone = await cpuOfTmux(SECONDS, perch.tmux);
  await cleanUp();
  return { ...used, tmuxAlone };
}

export async function measure() {
  const [few, many] = [await watch(5), await watch(50)];
  return {
    measured:
      `${percent(many.cpu)} of a core, ${MB(many.pss)} (RSS summed: ${MB(many.rss)}); ` +
      `tmux without Perch ${percent(many.tmuxAlone)}; ` +
      `50 panes ${percent(few.cpu)}, ${MB(few.pss)}, and tmux without Perch ${percent(few.tmuxAlone)}; ` +
      `${times(many.cpu / few.cpu)} the CPU and ${times(many.pss / few.pss)} the memory for 10× the panes`,
    checks: [
      atMost(many.cpu, 25),
      atMost(many.cpu, few.cpu * 10),
      atMost(many.pss, few.pss * 10),
      atMost(many.pss, 100),
    ],
  };
}
