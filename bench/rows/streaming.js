import { isLive, noteSightings, pairPhone, startBrowser } from "../support/browser.js";
import { atMost, count, median, ms, percentile, range, size, sum } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { sleep, until } from "../support/scratch.js";

const [CHATS, BROWSERS, TOKENS_PER_SECOND] = [40, 5, 50];
const TOKENS = size(500, 100);
const TOKEN = "t\\d+x";

export const work = "40 chats streaming to 5 browsers";
export const target = "p95 50 ms added per token; nothing dropped";
export const method =
  `Each chat gets ${TOKENS} tokens at ${TOKENS_PER_SECOND} a second; five Chromium pages on the same machine show one chat each; ` +
  "from the model's write until the DOM has it; all 40 stored replies are checked.";

const token = (index) => `t${index}x`;

/** Gives the time at which each token was written. */
async function stream(call) {
  await sleep(Math.random() * 200);
  const [start, written] = [performance.now(), []];
  for (const index of range(TOKENS)) {
    written.push(Date.now());
    call.say(token(index) + (index % 50 === 49 ? "\n\n" : " "));
    await sleep(Math.max(0, start + ((index + 1) * 1000) / TOKENS_PER_SECOND - performance.now()));
  }
  call.finish("");
  return written;
}

/** How many places of the reply lack their token, or hold one too many. */
function faults(text) {
  const found = text.match(new RegExp(TOKEN, "g")) ?? [];
  return range(Math.max(TOKENS, found.length)).filter((index) => found[index] !== token(index)).length;
}

export async function measure() {
  const calls = new Map();
  const model = await startModel((call) => calls.set(/chat-(\d+)/.exec(JSON.stringify(call.turns))[1], call));
  const [perch, sessions, apps] = [new Perch(model.config("defaults")), [], []];
  await perch.serve();
  for (const index of range(CHATS)) {
    const { id: session } = await perch.api("sessions/create", { cwd: perch.home.cwd });
    await perch.api("sessions/send", { session, text: `chat-${index}`, client_id: "bench" });
    sessions.push(session);
  }
  const browser = await startBrowser();
  for (const session of sessions.slice(0, BROWSERS)) {
    const app = await pairPhone(browser, perch);
    await app.page.addInitScript(noteSightings, { selector: '[aria-label="Transcript"]', pattern: TOKEN });
    await app.page.goto(`/chats/${session}`);
    await isLive(app.page);
    apps.push(app);
  }
  await until("every chat to call the model", () => calls.size === CHATS);
  await sleep(1000);

  const written = await Promise.all(range(CHATS).map((index) => stream(calls.get(`${index}`))));
  const areEnded = async () => (await perch.api("sessions/list")).every(({ running }) => !running);
  await until("the turns to end", areEnded, { pause: 250 });
  const [delays, texts] = [[], []];
  for (const [chat, app] of apps.entries()) {
    await app.turnEnded();
    const seen = await app.page.evaluate(() => window.seen);
    delays.push(...written[chat].map((at, index) => (seen[token(index)] ?? Infinity) - at));
    texts.push(await app.transcript.textContent());
  }
  for (const session of sessions) texts.push(await perch.run("export", session));
  const [p95, dropped] = [percentile(delays, 95), sum(texts.map(faults))];
  return {
    measured: `p95 ${ms(p95)}, median ${ms(median(delays))}; ${count(dropped)} of ${count(CHATS * TOKENS)} tokens dropped or out of place`,
    checks: [atMost(p95, 50), dropped === 0],
  };
}
