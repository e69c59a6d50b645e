import { isLive, noteSightings, pairPhone, sighting, startBrowser } from "../support/browser.js";
import { atMost, median, ms, percentile, range, size } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { sleep } from "../support/scratch.js";
import { CLEAR, dialog } from "../support/tmux.js";

const ROUNDS = size(40, 5);

export const work = "A dialog appears, until its ask is in the browser";
export const target = "p95 150 ms";
export const method = `${ROUNDS} dialogs beside 50 idle panes, from the write to the terminal until the inbox's DOM has it, in Chromium on loopback.`;

export async function measure() {
  const perch = new Perch();
  await perch.tmux.shells("work", 50);
  const pane = await perch.tmux.puppet("work");
  await perch.serve();
  await perch.lists(51);
  const { page } = await pairPhone(await startBrowser(), perch);
  await page.addInitScript(noteSightings, { selector: "article:has(button.option)", pattern: "make t\\d+x" });
  await page.goto("/");
  await isLive(page);
  await sleep(2000);

  const delays = [];
  for (const round of range(ROUNDS)) {
    const [subject, printed] = [`make t${round}x`, Date.now()];
    pane.print(dialog(subject));
    delays.push((await sighting(page, subject)) - printed);
    pane.print(`${CLEAR}Done.\r\n`);
    await page.waitForFunction(() => !document.querySelector("button.option"), null, { polling: 50 });
    // Uneven, so that the rounds do not fall in step with a timer of Perch's.
    await sleep(200 + Math.random() * 200);
  }
  const p95 = percentile(delays, 95);
  return {
    measured: `p95 ${ms(p95)}; median ${ms(median(delays))}, worst ${ms(Math.max(...delays))}`,
    checks: [atMost(p95, 150)],
  };
}
