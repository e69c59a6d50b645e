import { noteSightings, pairPhone, sighting, startBrowser } from "../support/browser.js";
import { importChat, openChat } from "../support/chats.js";
import { atMost, medians, ms, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";

const ROUNDS = size(9, 2);

export const work = "Opening a chat of 10,000 events";
export const target = "within 2× of one of 100";
export const method = `Median of ${ROUNDS}, in rotation: a load in Chromium until the page is live with the last reply; and the socket's answer alone.`;

export async function measure() {
  const perch = new Perch();
  const chats = [await importChat(perch, 10_000), await importChat(perch, 100)];
  await perch.serve();
  const onSocket = await medians(
    ROUNDS,
    chats.map((chat) => () => openChat(perch, chat)),
  );

  const { page } = await pairPhone(await startBrowser(), perch);
  await page.addInitScript(noteSightings, {
    selector: '[data-link="live"] [aria-label="Transcript"]',
    pattern: "Finis",
  });
  const load = (chat) => async () => {
    await page.goto(`/chats/${chat}`);
    return { time: (await sighting(page, "Finis")) - (await page.evaluate(() => performance.timeOrigin)) };
  };
  const inPage = await medians(ROUNDS, chats.map(load));

  const compare = ([long, short]) => `${ms(long.time)} against ${ms(short.time)} (${times(long.time / short.time)})`;
  return {
    measured: `the page ${compare(inPage)}; the socket ${compare(onSocket)}`,
    checks: [inPage, onSocket].map(([long, short]) => atMost(long.time, short.time * 2)),
  };
}
