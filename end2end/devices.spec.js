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
