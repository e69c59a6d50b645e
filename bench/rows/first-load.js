import { once } from "node:events";
import net from "node:net";
import { gzipSync } from "node:zlib";
import { PHONE } from "../../end2end/support/screens.js";
import { isLive, noteSightings, pairPhone, sighting, startBrowser } from "../support/browser.js";
import { atMost, kB, medians, ms, size, sum, times } from "../support/figures.js";
import { attempt, SERVERS } from "../support/peers.js";
import { Perch } from "../support/perch.js";
import { defer, sleep, until } from "../support/scratch.js";
import { dialog } from "../support/tmux.js";

const [ROUNDS, PEER_SECONDS] = size([3, 4], [1, 3]);
const SLOW_4G = { offline: false, latency: 150, downloadThroughput: 1_600_000 / 8, uploadThroughput: 750_000 / 8 };
const PAGE_PARTS = ["document", "script", "stylesheet", "font"];
/** Each has code of its own, which has come once the selector matches. */
const OTHER_PAGES = Object.fromEntries(
  ["panes", "chats", "settings"].map((name) => [`/${name}`, `.app.is-${name}:not(:has([aria-label="Loading"]))`]),
);

export const work = "First load";
export const target =
  "at most 400 kB on the wire, WASM included; on slow 4G with a 4× slower CPU, the inbox readable and answerable " +
  "in 1.5 s; later loads fetch no assets";
export const method =
  "Every byte through a counting proxy; peers' HTML, scripts, styles and fonts at gzip -9; " +
  `median of ${ROUNDS} cold loads at 1.6 Mbit/s and 150 ms, until an ask's buttons are painted, each proved by a tap.`;

/** Counts all that a browser takes from a server, for its service worker and socket too. */
async function startMeter(url) {
  const [meter, sockets] = [{ bytes: 0, assets: 0 }, []];
  const proxy = net.createServer((browser) => {
    const server = net.connect(new URL(url).port, "127.0.0.1");
    sockets.push(browser, server);
    browser.on("data", (chunk) => (meter.assets += /^GET \/assets\//.test(chunk) ? 1 : 0));
    server.on("data", (chunk) => (meter.bytes += chunk.length));
    browser.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => browser.destroy()).pipe(browser);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  defer(() => [proxy.close(), sockets.forEach((socket) => socket.destroy())]);
  return Object.assign(meter, { url: `http://127.0.0.1:${proxy.address().port}` });
}

async function weigh(browser, perch) {
  const meter = await startMeter(perch.server.url);
  const { page } = await pairPhone(browser, perch, meter.url);
  const load = async (path) => {
    Object.assign(meter, { bytes: 0, assets: 0 });
    await page.goto(path);
    await isLive(page);
    await sleep(1500);
    return { ...meter };
  };
  const first = await load("/");
  // By links, as a user goes, so that no document is counted twice.
  for (const [path, selector] of Object.entries(OTHER_PAGES)) {
    await page.locator(`a[href="${path}"]`).first().dispatchEvent("click");
    await page.waitForSelector(selector, { state: "attached" });
  }
  await sleep(1500);
  const whole = meter.bytes;
  const later = [];
  for (const path of ["/", ...Object.keys(OTHER_PAGES)]) later.push((await load(path)).assets);
  await page.context().close();
  if (first.assets === 0) throw new Error("The proxy saw no assets in the first load.");
  return { weight: first.bytes / 1000, whole: whole / 1000, assets: sum(later) };
}

async function loadSlowly(browser, perch, pane, round) {
  const [subject, keys] = [`make t${round}x`, pane.keys()];
  pane.print(dialog(subject));
  await until("the ask", async () => JSON.stringify(await perch.api("asks/list")).includes(subject));
  const app = await pairPhone(browser, perch);
  const { page } = app;
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  await devtools.send("Network.emulateNetworkConditions", SLOW_4G);
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  await page.addInitScript(noteSightings, { selector: "article:has(button.option:enabled)", pattern: subject });
  await page.goto("/", { waitUntil: "commit" });
  const parsed = await sighting(page, subject);
  const firstPaint = () => performance.getEntriesByName("first-contentful-paint")[0]?.startTime;
  const painted = await (await page.waitForFunction(firstPaint)).jsonValue();
  const time = Math.max(painted, parsed - (await page.evaluate(() => performance.timeOrigin)));
  await app.button("No").tap({ noWaitAfter: true });
  await until("the answer to be typed", () => pane.keys() !== keys);
  pane.print(dialog("make nothing"));
  await page.context().close();
  return { time };
}

async function weighPeer(browser, setUp) {
  const server = await (await setUp())();
  const context = await browser.newContext({ ...PHONE, serviceWorkers: "block" });
  const bodies = new Map();
  context.on("requestfinished", async (request) => {
    if (!PAGE_PARTS.includes(request.resourceType())) return;
    const body = request.response().then((response) => response.body());
    bodies.set(request.url(), await body.catch(() => ""));
  });
  try {
    await (await context.newPage()).goto(server.url + (server.signIn ?? "/"));
    await sleep(PEER_SECONDS * 1000);
  } finally {
    await context.close();
    await server.stop();
  }
  return sum([...bodies.values()].map((body) => gzipSync(body, { level: 9 }).length)) / 1000;
}

export async function measure() {
  const [perch, browser] = [new Perch(), await startBrowser()];
  await perch.tmux.shells("work", 49);
  const pane = await perch.tmux.puppet("work");
  pane.print(dialog("make first"));
  const server = await perch.serve();
  await perch.lists(50);
  const { weight, whole, assets } = await weigh(browser, perch);
  const [{ time }] = await medians(ROUNDS, [(round) => loadSlowly(browser, perch, pane, round)]);
  await server.stop();

  const peers = new Map();
  for (const [name, setUp] of Object.entries(SERVERS)) {
    peers.set(name, await attempt(name, NaN, () => weighPeer(browser, setUp)));
  }
  const weights = [...peers].map(([name, weight]) => `${name} ${kB(weight)}`);
  return {
    measured:
      `Perch ${kB(weight)}, and ${kB(whole)} once every page has been visited; ${weights.join("; ")}; ` +
      `lightest peer to Perch: ${times(Math.min(...peers.values()) / weight)}; ` +
      `answerable in ${ms(time)}; ${assets} assets in later loads`,
    checks: [atMost(weight, 400), atMost(time, 1500), assets === 0],
  };
}
