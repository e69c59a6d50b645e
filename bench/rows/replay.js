import fs from "node:fs";
import { atMost, count, range, size, sum, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { FRAMES_PER_SECOND, Player, RECORDED } from "../support/player.js";
import { sleep } from "../support/scratch.js";

const [PANES, SECONDS] = size([60, 60], [9, 15]);
const [TICK_SECONDS, TOKENS_PER_TICK] = [1.5, 10_500];

export const work = "A replayed hour of agent activity";
export const target = "10× fewer reader tokens than 10,500 on every changed 1.5 s tick";
export const method =
  `${PANES} panes for ${SECONDS} s play nine agents' recorded screens as a scripted turn, 78% of it at work, with moving ` +
  "spinners, timers and words; an instant scripted reader; a token is 4 bytes of a request, schema included; " +
  "the baseline is computed from the same frames; no pane rests long enough for a summary.";

async function play(tmux, pane, player, index) {
  // Each pane starts at another point of the turn.
  const offset = Math.floor((index * 60 * FRAMES_PER_SECOND) / PANES);
  const start = performance.now();
  let [changedTicks, atLastTick, dimensions] = [0, undefined, undefined];
  for (const frame of range(SECONDS * FRAMES_PER_SECOND)) {
    const output = player.show(offset + frame, `(pane ${index})`);
    const { cols, rows } = player.recording;
    if (dimensions !== `${cols}x${rows}`) await tmux.run("resize-window", "-t", pane.id, "-x", cols, "-y", rows);
    dimensions = `${cols}x${rows}`;
    pane.print(output);
    if (frame % (TICK_SECONDS * FRAMES_PER_SECOND) === 0) {
      if (player.screen !== atLastTick) changedTicks++;
      atLastTick = player.screen;
    }
    await sleep(Math.max(0, start + ((frame + 1) * 1000) / FRAMES_PER_SECOND - performance.now()));
  }
  return changedTicks;
}

export async function measure() {
  const agents = range(PANES).map((index) => RECORDED[index % RECORDED.length]);
  const [players, panes, requests] = [agents.map((agent) => new Player(agent)), [], []];
  const model = await startModel((call) => {
    const request = JSON.stringify(call.body);
    requests.push(Buffer.byteLength(request) / 4);
    // The pane's title tells which recording it shows, and so which label is the right answer.
    const label = players[/\(pane (\d+)\)/.exec(request)?.[1]]?.recording?.expect.state ?? "idle";
    const state = label === "waiting" ? "waiting_user" : label;
    const events = [`Worked on the checkout total, step ${requests.length}`];
    call.finish(JSON.stringify({ state, headline: "Fixing the checkout total", events }));
  });
  const perch = new Perch(model.config("panes").replace("[panes]", "[panes]\ndaily_reads = 100000"));
  const tmux = await perch.tmux.shells("agents", 1);
  for (const agent of agents) panes.push(await tmux.puppet("agents", agent));
  const server = await perch.serve();
  await perch.lists(PANES + 1);
  await sleep(3000);

  requests.length = 0;
  const ticks = sum(await Promise.all(panes.map((pane, index) => play(tmux, pane, players[index], index))));
  await sleep(1000);
  const log = fs.readFileSync(perch.home.path("perch/reader.log"), "utf8").trimEnd().split("\n");
  await server.stop();
  // Failed reads back off, which would flatter the count.
  const failure = log.map((line) => JSON.parse(line).error).find(Boolean);
  if (failure || requests.length < PANES) throw new Error(`The reader did not work: ${failure ?? "too few calls"}`);

  const [ours, theirs] = [sum(requests), ticks * TOKENS_PER_TICK];
  return {
    measured:
      `Perch ${count(ours)} tokens in ${count(requests.length)} calls; every changed tick ${count(theirs)} in ` +
      `${count(ticks)}; ${times(theirs / ours)} fewer tokens, ${times(ticks / requests.length)} fewer calls`,
    checks: [atMost(ours * 10, theirs)],
  };
}
