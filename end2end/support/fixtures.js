import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test as base, expect } from "@playwright/test";
import { App } from "./app.js";
import { Model } from "./model.js";
import { pair } from "./pairing.js";
import { Perch } from "./perch.js";
import { Tmux } from "./tmux.js";

export { expect };

export const test = base.extend({
  /** The section of the config that names the scripted model, or null for no config. */
  modelFor: ["defaults", { option: true }],

  config: ({ model, modelFor }, use) => use(modelFor && model.config(modelFor)),
  publicUrl: ({}, use) => use(undefined),
  display: ({}, use) => use(undefined),

  async folder({}, use) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "perch-e2e-"));
    await use(folder);
    // A pane's program may write a last file as it ends, and Node's own retries would not list the folder again.
    await expect(() => fs.rmSync(folder, { recursive: true })).toPass({ timeout: 10_000 });
  },

  async tmux({ folder }, use) {
    const tmux = new Tmux(folder);
    await use(tmux);
    tmux.stop();
  },

  async model({}, use) {
    const model = new Model();
    await model.start();
    await use(model);
    model.stop();
  },

  async perch({ folder, tmux, config, publicUrl, display }, use) {
    const perch = new Perch(folder, { tmuxSocket: tmux.socket, publicUrl, display });
    if (config) perch.configure(config);
    await perch.start();
    await use(perch);
    await perch.stop();
  },

  baseURL: ({ perch }, use) => use(perch.publicUrl ?? perch.url),

  /** Fails the test on any error in a page, or request to another origin, that it did not `allow`. */
  async errors({ baseURL }, use) {
    const [seen, allowed] = [[], []];
    const hostOf = (url) => new URL(url.replace(/^blob:/, "")).host;
    const checkOrigin = (url) => hostOf(url) === hostOf(baseURL) || seen.push(`Request to ${url}`);
    await use({
      allow: (...patterns) => allowed.push(...patterns),
      async watch(context) {
        context.on("console", (line) => line.type() === "error" && seen.push(`${line.text()} ${line.location().url}`));
        context.on("weberror", (thrown) => seen.push(thrown.error().stack));
        context.on("request", (request) => checkOrigin(request.url()));
        context.on("page", (page) => page.on("websocket", (socket) => checkOrigin(socket.url())));
        await context.addInitScript(() =>
          addEventListener("securitypolicyviolation", (event) => console.error(`CSP: ${event.violatedDirective}`)),
        );
      },
    });
    const unexpected = seen.filter((error) => !allowed.some((pattern) => pattern.test(error)));
    expect(unexpected, "errors in the browser").toEqual([]);
  },

  async context({ context, errors }, use) {
    await errors.watch(context);
    await use(context);
    await context.close();
  },

  /** A browser that is not paired yet. */
  visitor: ({ page }, use) => use(new App(page)),

  /** The same browser, paired. */
  async app({ visitor, context, perch }, use) {
    await pair(context, perch.url, { code: perch.code, name: "Test phone" });
    await use(visitor);
  },

  /** Another browser, which is not paired. */
  async other({ browser, errors }, use) {
    const context = await browser.newContext();
    await errors.watch(context);
    await use(new App(await context.newPage()));
    await context.close();
  },
});
