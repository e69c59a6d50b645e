// How long an ask takes from a pane to the inbox.

import { isLive, noteSightings, pairPhone, sighting, startBrowser } from "./browser.js";
import { median, ms, percentile } from "./figures.js";
import { sleep } from "./scratch.js";
import { CLEAR, dialog } from "./tmux.js";

export const DIALOG = { selector: "article:has(button.option)", pattern: "make t\\d+x" };

let dialogsShown = 0;

/** A phone's inbox, which looks out for the asks that stand within `selector` and match `pattern`. */
export async function openInbox(perch, { selector, pattern }) {
  const browser = await startBrowser();
  const { page } = await pairPhone(browser, perch);
  await page.addInitScript(noteSightings, { selector, pattern });
  await page.goto("/");
  await isLive(page);
  await sleep(2000);

  /** Gives the time from `ask` until the DOM has `text`, and leaves the inbox empty by calling `withdraw`. */
  async function timeAsk({ text, ask, withdraw }) {
    const asked = Date.now();
    ask();
    const seen = await sighting(page, text);
    await withdraw();
    await page.waitForFunction((selector) => !document.querySelector(selector), selector, { polling: 50 });
    // The next ask may have the same text.
    await page.evaluate((text) => delete window.seen[text], text);
    return seen - asked;
  }

  return { timeAsk };
}

/** Gives the delay of each of `rounds` dialogs that a puppet prints, each as soon as `leadUp` has ended. */
export async function timeDialogs(inbox, pane, rounds, leadUp) {
  const delays = [];
  while (delays.length < rounds) {
    const text = `make t${dialogsShown++}x`;
    const ask = () => pane.print(dialog(text));
    const withdraw = () => pane.print(`${CLEAR}Done.\r\n`);
    await leadUp();
    delays.push(await inbox.timeAsk({ text, ask, withdraw }));
  }
  return delays;
}

/** The pause is uneven, so that rounds do not fall in step with a timer of Perch's. */
export const sleepBetween = (shortest, longest) => sleep(shortest + Math.random() * (longest - shortest));

export function summarize(delays) {
  const p95 = percentile(delays, 95);
  const worst = Math.max(...delays);
  return { p95, worst, text: `p95 ${ms(p95)}, median ${ms(median(delays))}, worst ${ms(worst)}` };
}
