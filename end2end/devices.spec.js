import { once } from "node:events";
import http from "node:http";
import { expect, test } from "./support/fixtures.js";

test("a wrong code is refused, and the right one pairs", async ({ visitor: app, page, perch, errors }) => {
  errors.allow(/status of 4\d\d .*\/pair$/);
  await page.goto("/panes");
  await expect(page).toHaveURL("/pair");
  await app.pair("AAAA-AAAA");
  await expect(app.alert).toContainText("code");
  await app.pair(perch.code);
  await app.link();
  await expect(app.heading("Nothing needs you")).toBeVisible();
});

test("a used link says so, and a browser that pairs again leaves no twin", async ({ visitor: app, page, perch }) => {
  await page.goto("/pair");
  await app.pair(perch.code, "Old name");
  await app.link();
  await app.open("/settings/devices");
  await app.button("Pair another device").click();
  const code = await page.locator(".pairing-code").innerText();
  await page.evaluate(() => (localStorage.clear(), caches.delete("key")));

  await page.goto(perch.link);
  await expect(app.alert).toContainText("That link has been used");
  await app.pair(code, "New name");
  await app.link();
  await app.open("/settings/devices");
  await expect(page.getByText("New name")).toBeVisible();
  await expect(page.getByText("Old name")).toHaveCount(0);
});

test("one device invites another, and revokes it", async ({ app, page, other }) => {
  await app.open("/settings/devices");
  await app.button("Pair another device").click();
  await other.page.goto("/pair");
  await other.pair(await page.locator(".pairing-code").innerText(), "Tablet");
  await other.link();

  await app.button("Revoke Tablet").click();
  await app.button("Really revoke Tablet").click();
  await expect(other.page).toHaveURL("/pair");
  await expect(page.getByText("Tablet")).toBeHidden();
  await other.page.goto("/panes");
  await expect(other.page).toHaveURL("/pair");
});

test("signing out leaves no draft behind", async ({ app, page }) => {
  const stored = () => page.evaluate(() => Object.values(localStorage));
  await app.open("/chats/new");
  await app.message.fill("private words");
  await app.open("/settings/devices");
  expect(await stored()).toContain("private words");
  await app.button("Sign out Test phone").click();
  await app.button("Really sign out Test phone").click();
  await expect(app.heading("Pair this device")).toBeVisible();
  expect(await stored()).toEqual([]);
});

test("another port of the same host gets nothing that it could use", async ({ app, page, perch, errors }) => {
  errors.allow(/^Request to http:\/\/127\.0\.0\.1/, /status of 403 .*\/answer$/);
  const received = [];
  const devServer = http.createServer((request, response) => {
    received.push(request.headers);
    const form = `<link rel="icon" href="data:,"><form method="post" action="${perch.url}/answer"><button>Go</button></form>`;
    response.writeHead(200, { "content-type": "text/html" }).end(form);
  });
  await once(devServer.listen(0, "127.0.0.1"), "listening");
  await perch.notify("private words");
  await app.open("/");
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));

  await page.goto(`http://127.0.0.1:${devServer.address().port}`);
  expect(await page.evaluate(async () => [localStorage.length, await caches.keys()])).toEqual([0, []]);
  const [posted] = await Promise.all([page.waitForResponse("**/answer"), app.button("Go").click()]);
  expect(posted.status()).toBe(403);
  devServer.close();

  const headers = { cookie: received[0].cookie, origin: perch.url };
  expect(headers.cookie).toContain("perch_device=");
  expect(await (await fetch(perch.url, { headers })).text()).not.toContain("private words");
  expect((await fetch(`${perch.url}/api/v1/panes/list`, { method: "POST", headers })).status).toBe(401);
});

test("a browser without its key is told to pair again, and a link cannot replace a key", async ({ app, page }) => {
  await app.open("/#key=forged");
  await app.open("/panes");
  await page.evaluate(() => (localStorage.clear(), caches.delete("key")));
  await page.goto("/settings");
  await expect(page.getByText("This browser must pair again")).toBeVisible();
});

test.describe("on an address of the user's choice", () => {
  // To a browser, only HTTPS and loopback's own names are safe. This name leads to loopback, and is not.
  test.use({
    config: '[server]\nallowed_hosts = ["desk.test"]',
    baseURL: ({ perch }, use) => use(perch.url.replace("127.0.0.1", "desk.test")),
  });

  test("over plain HTTP, with no service worker, all works", async ({ visitor: app, page, perch, errors }) => {
    errors.allow(/Cross-Origin-Opener-Policy header has been ignored/);
    await page.goto("/pair");
    await app.pair(perch.code);
    await app.link();
    expect(await page.evaluate(() => [isSecureContext, location.hash])).toEqual([false, ""]);
    const asking = perch.run("ask", "Ship it?");
    await app.open("/settings/devices");
    await expect(page.getByText("This device")).toBeVisible();
    await app.open("/");
    await page.getByLabel("Your answer").fill("Yes");
    await app.button("Send the answer").tap();
    expect(await asking.result).toEqual({ status: 0, stdout: "Yes\n" });
  });
});
