import { chromium } from "@playwright/test";
import config from "../../end2end/playwright.config.js";
import { App } from "../../end2end/support/app.js";
import { pair } from "../../end2end/support/pairing.js";
import { PHONE } from "../../end2end/support/screens.js";
import { defer } from "./scratch.js";

/** A Chromium that can look up no name, so that a peer's page reaches only loopback. */
export async function startBrowser(launchOptions = config.use.launchOptions) {
  const args = [...launchOptions.args, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const signals = { handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false };
  const browser = await chromium.launch({ ...launchOptions, ...signals, args });
  defer(() => browser.close());
  return browser;
}

/** A paired phone with an empty cache, which reaches Perch at `baseURL`. */
export async function pairPhone(browser, perch, baseURL = perch.server.url) {
  const context = await browser.newContext({ ...PHONE, baseURL });
  const { url } = perch.server;
  const form = { code: (await perch.api("devices/invite")).code, name: "Bench" };
  await pair(context, url, form);
  return new App(await context.newPage());
}

export const isLive = (page) => page.waitForSelector('.app[data-link="live"]');

/** Runs in a page. Notes in `window.seen` when each match of a pattern first stands within a selector. */
export function noteSightings({ selector, pattern }) {
  const seen = (window.seen = {});
  new MutationObserver(() => {
    const [now, text] = [Date.now(), document.querySelector(selector)?.textContent ?? ""];
    for (const match of text.match(new RegExp(pattern, "g")) ?? []) seen[match] ??= now;
  }).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["data-link"] });
}

/** Waits for a match of `noteSightings`, and gives its time. */
export async function sighting(page, match) {
  const found = await page.waitForFunction((match) => window.seen[match], match, { polling: 50 });
  return found.jsonValue();
}
