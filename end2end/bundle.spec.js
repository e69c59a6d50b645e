// The code of each page but the inbox is fetched when that page is first opened.

import { expect, test } from "./support/fixtures.js";

const PARTS = /\/assets\/.*(?<!perch_bg)\.wasm$/;

const visit = (app, name) => app.page.getByRole("navigation").getByRole("link", { name }).tap();

test("a page that was never opened says that it is offline, and loads once Perch is back", async ({
  app,
  page,
  perch,
  errors,
}) => {
  errors.allow(
    /ERR_(CONNECTION_(REFUSED|RESET)|FAILED)/,
    /^TypeError: Failed to fetch\n.*\/key\.js:.*\n.*\/pages\.js:/,
  );
  await app.open("/");
  await expect.poll(() => page.evaluate(async () => Boolean(await caches.match("/")))).toBe(true);
  await perch.stop();
  await app.link("offline");
  await visit(app, "Panes");
  await expect(page.getByText("Offline, so this page cannot be loaded.")).toBeVisible();
  await page.reload();
  await expect(page.getByText("Offline, so this page cannot be loaded.")).toBeVisible();
  await perch.start();
  await expect(app.button("New pane")).toBeVisible({ timeout: 20_000 });
});

test("the installed app has every page offline", async ({ app, page, perch, errors }) => {
  errors.allow(/ERR_CONNECTION_(REFUSED|RESET)/);
  // DevTools cannot emulate a display mode.
  await page.addInitScript(() => {
    const match = window.matchMedia;
    window.matchMedia = (query) => match(query === "(display-mode: standalone)" ? "all" : query);
  });
  const assets = (await (await page.request.get("/sw.js")).text()).match(/\/assets\/[^ "]+/g);
  const areKept = async (paths) => (await Promise.all(paths.map((path) => caches.match(path)))).every(Boolean);
  await app.open("/");
  // The code for voice is of no use offline, and is fetched only when it is first used.
  const voice = assets.filter((path) => path.includes("/voice-"));
  const others = assets.filter((path) => !voice.includes(path));
  await expect.poll(() => page.evaluate(areKept, ["/", ...others])).toBe(true);
  for (const path of voice) expect(await page.evaluate(areKept, [path])).toBe(false);
  await perch.stop();
  await visit(app, "Panes");
  await expect(app.button("New pane")).toBeVisible();
  await page.goto("/chats/new");
  await expect(app.message).toBeVisible();
});

test.describe("without a service worker", () => {
  test.use({ serviceWorkers: "block" });

  test("the palette keeps what is typed while its code loads", async ({ app, page }) => {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(PARTS, (route) => released.then(() => route.continue()));
    await app.open("/");
    await page.keyboard.press("Control+k");
    await expect(page.getByLabel("Text to find")).toBeFocused();
    await page.keyboard.type("mod");
    release();
    await expect(page.getByRole("combobox", { name: "Filter" })).toBeFocused();
    await page.keyboard.type("el");
    await expect(page.getByRole("combobox", { name: "Filter" })).toHaveValue("model");
  });

  test("a page whose code is gone, as after an upgrade, says so", async ({ app, page, errors }) => {
    errors.allow(/status of 404 .*\.wasm/, /HTTP status code is not ok .*\/pages\.js$/);
    await page.route(PARTS, (route) => route.fulfill({ status: 404 }));
    await app.open("/");
    await visit(app, "Panes");
    await expect(app.alert).toHaveText("This page did not load. Reload it.");
    await app.reload();
    await expect(app.alert).toHaveText("This page did not load. Reload it.");

    await page.unroute(PARTS);
    await visit(app, "Inbox");
    await visit(app, "Panes");
    await expect(app.button("New pane")).toBeVisible();
  });
});
