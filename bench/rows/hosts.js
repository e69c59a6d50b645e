import { atMost, count, MB, percent, range, size } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { Home, sleep } from "../support/scratch.js";
import { startSshd } from "../support/sshd.js";
import { Tmux } from "../support/tmux.js";
import { cpuOfEach, memory } from "../support/usage.js";

const [HOSTS, PANES] = [10, 50];
/** That is three periods of the idle sweep, so that the figure does not depend on when it begins. */
const [SETTLE, SECONDS] = size([12, 36], [3, 12]);

export const work = `${HOSTS} SSH hosts of ${PANES} idle panes`;
export const target = "all cards within 10 s; under 2% of a core when idle, both sides counted";
export const method =
  "Each host is a connection to a real sshd on loopback, and a tmux server of its own. The cards are asked for every " +
  `250 ms, and timed from the server's start. CPU is taken ${SETTLE} s later, with no page open, over ${SECONDS} s. ` +
  "The far side is every sshd with its children, and the tmux servers.";

export async function measure() {
  const far = new Home();
  const sshd = await startSshd(far);
  const servers = [];
  for (const index of range(HOSTS)) servers.push(await new Tmux(far, `host${index}`).shells("idle", PANES));
  const perch = new Perch(servers.map(({ name }) => sshd.config(name, name)).join(""));

  const start = performance.now();
  const server = await perch.serve();
  await perch.lists(HOSTS * PANES, { seconds: 90 });
  const startUp = (performance.now() - start) / 1000;

  await sleep(SETTLE * 1000);
  const connections = sshd.processes;
  const [near, there] = await cpuOfEach(SECONDS, { trees: [server] }, { trees: connections, lone: servers });
  const watched = (await perch.api("panes/list")).filter((card) => !card.lost).length;
  if (connections.length !== HOSTS || watched !== HOSTS * PANES) {
    throw new Error(`${watched} panes were watched over ${connections.length} connections.`);
  }
  return {
    measured:
      `all cards in ${count(startUp)} s; idle ${percent(near + there)} of a core: ` +
      `Perch with ssh ${percent(near)}, the far side ${percent(there)}; Perch with ssh takes ${MB(memory(server, "Pss"))}`,
    checks: [atMost(startUp, 10), atMost(near + there, 2)],
  };
}
