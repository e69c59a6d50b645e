import { expect, test } from "./support/fixtures.js";
import { signedIn } from "./support/pairing.js";

const cacheNames = (page) => page.evaluate(() => caches.keys());

/** Opens the inbox, and waits until the service worker could show it again. */
async function install(app) {
  await app.open("/");
  await expect.poll(() => app.page.evaluate(async () => Boolean(await caches.match("/")))).toBe(true);
}

test("the manifest and its icons load before pairing", async ({ page }) => {
  await page.goto("/pair");
  const devtools = await page.context().newCDPSession(page);
  const { errors, data } = await devtools.send("Page.getAppManifest");
  expect(errors).toEqual([]);
  const manifest = JSON.parse(data);
  expect(manifest).toMatchObject({ name: "Perch", start_url: "/", display: "standalone" });
  expect(manifest.icons.map(({ sizes }) => sizes)).toEqual(expect.arrayContaining(["192x192", "512x512"]));
  for (const { src, sizes } of manifest.icons) {
    const png = await (await page.request.get(src)).body();
    expect(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`, src).toBe(sizes);
  }
});

test("the cache is named after the build, and replaces older ones", async ({ app, page, perch }) => {
  // A page of this origin that registers no worker.
  await page.route("/blank", (route) =>
    route.fulfill({ contentType: "text/html", body: '<link rel="icon" href="data:,">' }),
  );
  await page.goto("/blank");
  await page.evaluate(() => caches.open("perch-older").then(() => {}));
  await install(app);
  const build = (await page.request.get("/", { headers: signedIn(page, perch.url) })).headers()["perch-build"];
  expect((await cacheNames(page)).sort()).toEqual(["key", `perch-${build}`]);
});

test("signing out leaves nothing of the user's in the cache", async ({ app, page, perch }) => {
  const cachedText = () =>
    page.evaluate(async () => {
      const pages = await Promise.all((await caches.keys()).map((cacheName) => caches.match("/", { cacheName })));
      return (await Promise.all(pages.map((page) => page?.text()))).join("");
    });
  await perch.notify("private words");
  await install(app);
  await app.open("/settings/devices");
  expect(await cachedText()).toContain("private words");
  await app.button("Sign out Test phone").click();
  await app.button("Really sign out Test phone").click();
  await expect(app.heading("Pair this device")).toBeVisible();
  expect(await cachedText()).toBe("");
});

test.describe("while Perch is out of reach", () => {
  test.beforeEach(({ errors }) => errors.allow(/ERR_CONNECTION_(REFUSED|RESET)/));

  test("any page opens, and a message outlives a reload and is sent once", async ({ app, page, perch, model }) => {
    await app.open("/chats/new");
    await app.say("Hello");
    (await model.nextCall()).finish("Hi");
    await app.turnEnded();
    const chat = page.url();
    await install(app);
    await perch.stop();
    await page.goto(chat);
    await expect(page.locator(".notices")).toContainText("Offline.");
    await app.say("From the train");
    await page.reload();
    await expect(app.transcript).toContainText("Sends when Perch is back");

    await perch.start();
    (await model.nextCall()).finish("Noted");
    const turns = ["Hello", "Hi", "From the train", "Noted"];
    await expect(app.turns).toHaveText(turns);
    await app.reload();
    await app.say("Home now");
    expect((await model.nextCall()).turns).toEqual([...turns, "Home now"]);
  });

  test("keys and text for a pane are not kept for later", async ({ app, page, perch, tmux, errors }) => {
    errors.allow(/ERR_FAILED .*panes\/keys/);
    const pane = await tmux.recorder("work");
    await install(app);
    await app.openPane("work");
    await page.route("**/panes/keys", (route) => route.abort(), { times: 1 });
    await app.button("Escape", app.bar).tap();
    await expect(app.alert).toBeVisible();

    await perch.stop();
    await app.link("offline");
    await expect(app.button("Enter", app.bar)).toBeDisabled();
    await app.draft.fill("too late");
    await app.draft.press("Enter");
    await perch.start();
    await app.link();
    await app.button("Tab", app.bar).tap();
    await pane.wrote("got", "\t");
    await expect(app.draft).toHaveValue("too late");
  });
});
