import { Sshd } from "../../end2end/support/sshd.js";
import { atMost, count, MB, percent, range, size } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { defer, Home, until } from "../support/scratch.js";
import { Tmux } from "../support/tmux.js";
import { cpuOfEach, IDLE_SECONDS, memory } from "../support/usage.js";

const [HOSTS, PANES] = [10, 50];
const SECONDS = size(IDLE_SECONDS, 12);

export const work = `${HOSTS} SSH hosts of ${PANES} idle panes`;
export const target = "under 2% of a core";
export const method =
  "Each host is a connection to a real sshd on loopback, and a tmux server of its own. CPU of Perch with its ssh " +
  `processes, with no page open, over ${SECONDS} s. The far side is every sshd with its children, and the tmux ` +
  "servers. Start-up lasts until every session is attached and the far side has used under 5% of a core for 3 s.";

export async function measure() {
  const far = new Home();
  const sshd = new Sshd(far.path("sshd"), { TMUX_TMPDIR: far.folder });
  await sshd.start();
  defer(() => sshd.stop());
  const servers = [];
  for (const index of range(HOSTS)) servers.push(await new Tmux(far, `host${index}`).shells("idle", PANES));

  const perch = new Perch(servers.map(({ name }) => sshd.config(name, name)).join(""));
  const [start, server] = [performance.now(), await perch.serve()];
  await perch.lists(HOSTS * PANES, { seconds: 180 });
  for (const tmux of servers) await until("a control client", () => tmux.run("list-clients"), { pause: 250 });
  const connections = sshd.processes;
  const farSide = { trees: connections, lone: servers };
  // Each pane is looked at again once its session is attached, which takes a while.
  await until("the far side to rest", async () => (await cpuOfEach(3, farSide))[0] < 5, { seconds: 180 });
  const startUp = Math.round((performance.now() - start) / 1000);

  const [near, there] = await cpuOfEach(SECONDS, { trees: [server] }, farSide);
  const watched = (await perch.api("panes/list")).filter((card) => !card.lost).length;
  if (connections.length !== HOSTS || watched !== HOSTS * PANES) {
    throw new Error(`${watched} panes were watched over ${connections.length} connections.`);
  }
  return {
    measured:
      `Perch with ssh ${percent(near)}, ${MB(memory(server, "Pss"))}; the far side ${percent(there)} in all; ` +
      `start-up ${count(startUp)} s`,
    checks: [atMost(near, 2)],
  };
}
