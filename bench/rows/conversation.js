import fs from "node:fs";
import { isLive, noteSightings, pairPhone, sighting, startBrowser } from "../support/browser.js";
import { atMost, MB, ms, size } from "../support/figures.js";
import { sleepBetween, summarize } from "../support/inbox.js";
import { Perch } from "../support/perch.js";
import { sleep, timed, until } from "../support/scratch.js";
import { reply, turn } from "../support/transcripts.js";
import { memory } from "../support/usage.js";

const [MEGABYTES, ROUNDS] = size([200, 40], [10, 5]);

export const work = `An agent's conversation, from a transcript of ${MEGABYTES} MB`;
export const target = "its end open in 200 ms and 20 MB; from a record to its row in the browser, p95 200 ms";
export const method =
  "From a status file naming the session, with output in its pane, until `panes/conversation` has given rows, and the " +
  `growth of RSS meanwhile. Then ${ROUNDS} replies, each appended and printed, until the DOM has it, in Chromium on loopback.`;

function writeTranscript(home) {
  const file = home.write(".claude/projects/project/long.jsonl", "");
  const block = turn("Go on with the cart", home.cwd).repeat(50);
  while (fs.statSync(file).size < MEGABYTES * 1e6) fs.appendFileSync(file, block);
  return file;
}

function nameSession(home, pane) {
  const procStart = fs.readFileSync(`/proc/${pane.pid}/stat`, "utf8").split(" ")[21];
  const status = { sessionId: "long", cwd: home.cwd, procStart, status: "idle" };
  home.write(`.claude/sessions/${pane.pid}.json`, JSON.stringify(status));
}

async function timeReplies(perch, id, pane, file) {
  const { page } = await pairPhone(await startBrowser(), perch);
  await page.addInitScript(noteSightings, { selector: ".pane-conversation", pattern: "Reply r\\d+x" });
  await page.goto(`/panes/${id}`);
  await isLive(page);
  await sleep(2000);
  const delays = [];
  while (delays.length < ROUNDS) {
    const text = `Reply r${delays.length}x`;
    await sleepBetween(200, 400);
    const written = Date.now();
    fs.appendFileSync(file, reply(text));
    pane.print(`${text}\r\n`);
    delays.push((await sighting(page, text)) - written);
  }
  return summarize(delays);
}

export async function measure() {
  const perch = new Perch();
  const file = writeTranscript(perch.home);
  await perch.tmux.shells("work", 1);
  const pane = await perch.tmux.puppet("work", "claude");
  const server = await perch.serve();
  await perch.lists(2);
  const { id } = (await perch.api("panes/list")).find((card) => card.tool === "claude");
  await sleep(3000);

  const before = memory(server);
  const opening = await timed(async () => {
    nameSession(perch.home, pane);
    pane.print("Ready\r\n");
    await until("the conversation", async () => (await perch.api("panes/conversation", { pane: id }))?.rows.length);
  });
  const growth = memory(server) - before;
  const replies = await timeReplies(perch, id, pane, file);
  return {
    measured: `open in ${ms(opening)} and ${MB(growth)}; a row: ${replies.text}`,
    checks: [atMost(opening, 200), atMost(growth, 20), atMost(replies.p95, 200)],
  };
}
