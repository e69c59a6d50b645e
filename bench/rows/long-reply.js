import { isLive, pairPhone, startBrowser } from "../support/browser.js";
import { prose } from "../support/chats.js";
import { atMost, count, medians, ms, range, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { sleep, timed, until } from "../support/scratch.js";
import { cpuTime } from "../support/usage.js";

const [ROUNDS, WORDS] = size([3, 200], [1, 50]);
const [SHORT, LONG, WORDS_PER_SECOND] = [20_000, 200_000, 50];

export const work = "A streamed word at 200 kB";
export const target = "at most 1.5× its cost at 20 kB; 50 frames a second with a 4× slower CPU";
export const method =
  `A reply of paragraphs, lists and code gets ${WORDS} more words at ${WORDS_PER_SECOND} a second, in a phone-sized ` +
  `Chromium page. A word's cost is the time of the page's main thread and the server's CPU. Median of ${ROUNDS}, in rotation.`;

const section = () => `${prose(60)}\n\n- ${prose(8)}\n- ${prose(8)}\n\n\`\`\`\n${prose(6)}\n${prose(6)}\n\`\`\`\n\n`;

function replyOf(bytes) {
  let text = "";
  while (text.length < bytes) text += section();
  return text;
}

/** Runs in a page. */
function countFrames() {
  window.framesDrawn = 0;
  const next = () => requestAnimationFrame(() => (window.framesDrawn++, next()));
  next();
}

async function sayWords(call) {
  const start = performance.now();
  for (const index of range(WORDS)) {
    call.say(prose(1) + (index % 60 === 59 ? "\n\n" : " "));
    await sleep(Math.max(0, start + ((index + 1) * 1000) / WORDS_PER_SECOND - performance.now()));
  }
}

export async function measure() {
  const calls = [];
  const model = await startModel((call) => calls.push(call));
  const perch = new Perch(model.config("defaults"));
  await perch.serve();
  const { page } = await pairPhone(await startBrowser(), perch);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const spent = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return { page: metrics.find(({ name }) => name === "TaskDuration").value * 1000, server: cpuTime(perch.server) };
  };
  const shows = (call, mark) => {
    call.say(`${mark} `);
    const hasIt = (mark) => document.querySelector(".is-streaming")?.lastChild?.textContent.includes(mark);
    return page.waitForFunction(hasIt, mark, { polling: 50 });
  };

  const stream = (bytes) => async () => {
    const { id: session } = await perch.api("sessions/create", { cwd: perch.home.cwd });
    await perch.api("sessions/send", { session, text: "Write", client_id: "bench" });
    await page.goto(`/chats/${session}`);
    await isLive(page);
    await until("the call", () => calls.length > 0);
    const call = calls.pop();
    call.say(replyOf(bytes));
    await shows(call, "Begun");
    await sleep(500);

    const before = await spent();
    await sayWords(call);
    const after = await spent();
    await shows(call, "Halfway");

    await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
    await page.evaluate(countFrames);
    let frames;
    const time = await timed(async () => {
      await sayWords(call);
      frames = await page.evaluate(() => window.framesDrawn);
    });
    await devtools.send("Emulation.setCPUThrottlingRate", { rate: 1 });
    await shows(call, "Ended");
    await perch.api("sessions/delete", { session });
    const [inPage, inServer] = ["page", "server"].map((key) => (after[key] - before[key]) / WORDS);
    return { inPage, inServer, both: inPage + inServer, rate: (1000 * frames) / time };
  };
  const [long, short] = await medians(ROUNDS, [LONG, SHORT].map(stream));
  const cost = ({ inPage, inServer }) => `${ms(inPage)} in the page and ${ms(inServer)} in the server`;
  return {
    measured:
      `${cost(long)}; at 20 kB ${cost(short)} (${times(long.both / short.both)}); ` +
      `${count(long.rate)} frames a second, and ${count(short.rate)} at 20 kB`,
    checks: [atMost(long.both, short.both * 1.5), atMost(50, long.rate)],
  };
}
