import { isLive, noteSightings, pairPhone, startBrowser } from "../support/browser.js";
import { atMost, count, median, ms, percentile, range, size, sum } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { sleep, until } from "../support/scratch.js";

const [CHATS, SOCKETS, TOKENS_PER_SECOND] = [40, 5, 50];
const TOKENS = size(500, 100);
const TOKEN = "t\\d+x";

export const work = "40 chats streaming";
export const target = "p95 50 ms added per token; nothing dropped";
export const method =
  `Each chat gets ${TOKENS} tokens at ${TOKENS_PER_SECOND} a second. ${SOCKETS} sockets and a Chromium page follow one chat each; ` +
  "more pages would fill both cores and starve the server. From the model's write until the socket or the DOM has it. " +
  "All 40 stored replies are checked.";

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

/** Follows a chat on a socket. Gives an object that gets the time at which each token has first come. */
async function follow(perch, session) {
  const [socket, seen] = [await perch.socket(), {}];
  let html = "";
  socket.on("transcript", ({ stored, reply }) => {
    // The tokens are ASCII, so a count of bytes is one of characters.
    html = html.slice(0, reply.keep) + reply.append;
    const news = html.slice(Math.max(0, reply.keep - 10)) + stored.rows.map((row) => row.html).join("");
    for (const match of news.match(new RegExp(TOKEN, "g")) ?? []) seen[match] ??= Date.now();
  });
  socket.send({ follow: { session, after: null } });
  return seen;
}

export async function measure() {
  const calls = new Map();
  const model = await startModel((call) => calls.set(/chat-(\d+)/.exec(JSON.stringify(call.turns))[1], call));
  const [perch, sessions] = [new Perch(model.config("defaults")), []];
  await perch.serve();
  for (const index of range(CHATS)) {
    const { id: session } = await perch.api("sessions/create", { cwd: perch.home.cwd });
    await perch.api("sessions/send", { session, text: `chat-${index}`, client_id: "bench" });
    sessions.push(session);
  }
  const sightings = await Promise.all(sessions.slice(0, SOCKETS).map((session) => follow(perch, session)));
  const app = await pairPhone(await startBrowser(), perch);
  await app.page.addInitScript(noteSightings, { selector: '[aria-label="Transcript"]', pattern: TOKEN });
  await app.page.goto(`/chats/${sessions[SOCKETS]}`);
  await isLive(app.page);
  await until("every chat to call the model", () => calls.size === CHATS);
  await sleep(1000);

  const written = await Promise.all(range(CHATS).map((index) => stream(calls.get(`${index}`))));
  const areEnded = async () => (await perch.api("sessions/list")).every(({ running }) => !running);
  await until("the turns to end", areEnded, { pause: 250 });
  await app.turnEnded();
  const delaysOf = (seen, chat) => written[chat].map((at, index) => (seen[token(index)] ?? Infinity) - at);
  const onSockets = sightings.flatMap(delaysOf);
  const inPage = delaysOf(await app.page.evaluate(() => window.seen), SOCKETS);
  const texts = [await app.transcript.textContent()];
  for (const session of sessions) texts.push(await perch.run("export", session));
  const dropped = sum(texts.map(faults));
  const spread = (delays) => `p95 ${ms(percentile(delays, 95))}, median ${ms(median(delays))}`;
  return {
    measured:
      `on a socket ${spread(onSockets)}; in the page ${spread(inPage)}; ` +
      `${count(dropped)} of ${count(CHATS * TOKENS)} tokens dropped or out of place`,
    checks: [...[onSockets, inPage].map((delays) => atMost(percentile(delays, 95), 50)), dropped === 0],
  };
}
