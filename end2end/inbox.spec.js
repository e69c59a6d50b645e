import { expect, test } from "./support/fixtures.js";
import { DESKTOP } from "./support/screens.js";
import { tapSocket } from "./support/wire.js";

test("a tap answers one question and no more", async ({ app, page, tmux }) => {
  const pane = tmux.menu("deploy");
  await app.open("/");
  await expect(app.ask("deploy")).toContainText("make first");
  await expect(page).toHaveTitle("(1) Inbox · Perch");
  await app.button("No").tap();
  await expect(app.ask("deploy").filter({ hasText: "make second" })).toBeVisible();
  pane.type(".");
  await pane.wrote("keys", "3\n.\n");
  tmux.stop();
  await expect(page).toHaveTitle("Inbox · Perch");
});

test("boxes are ticked as chosen", async ({ app, page, tmux }) => {
  const pane = tmux.menu("fruit", "ticks");
  await app.open("/");
  await expect(page.getByLabel("Apples")).toBeChecked();
  await page.getByLabel("Apples").uncheck();
  await page.getByLabel("Pears").check();
  await page.getByLabel("Plums").check();
  await app.button("Submit").tap();
  await pane.wrote("chosen", "make first:  xx\n");
});

test("text and a secret are answered, and the secret is kept nowhere", async ({ app, page, tmux }) => {
  const pane = tmux.start(
    "login",
    `read -p 'Name: ' a; read -s -p 'Password: ' b; echo; echo "$a $b" > got; sleep 600`,
  );
  await app.open("/");
  await page.getByLabel("Your answer").fill("Ada");
  await app.button("Send the answer").tap();
  await page.getByLabel("Secret", { exact: true }).fill("hunter2");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("hunter2");
  await app.button("Send the secret").tap();
  await pane.wrote("got", "Ada hunter2\n");
  await expect(app.heading("Nothing needs you")).toBeVisible();

  await app.open("/settings/audit");
  await expect(page.locator(".audit-row")).toContainText(["login", "Ada"]);
  expect(await page.content()).not.toContain("hunter2");
});

test("an answer to a question that has changed types nothing, and says so", async ({ app, page, tmux, errors }) => {
  errors.allow(/status of 409 .*asks\/answer/);
  const [pane, wire] = [tmux.menu("deploy"), await tapSocket(page)];
  await app.open("/");
  await expect(app.ask("deploy")).toContainText("make first");
  wire.silence();
  pane.type("3");
  await pane.shows("make second");
  await app.button("Yes").tap();
  await expect(app.alert).toContainText("nothing was typed");
  pane.type(".");
  await pane.wrote("keys", "3\n.\n");
});

test.describe("on a desktop", () => {
  test.use(DESKTOP);

  test("j and k move, and a digit answers the current ask", async ({ app, page, tmux }) => {
    const older = tmux.menu("older");
    await app.open("/");
    await expect(app.ask("older")).toBeVisible();
    const newer = tmux.menu("newer");
    await expect(page).toHaveTitle("(2) Inbox · Perch");
    for (const [key, current] of Object.entries({ j: "newer", k: "older" })) {
      await page.keyboard.press(key);
      await expect(app.ask(current)).toContainClass("is-current");
    }
    await page.keyboard.press("j");
    await expect(app.ask("newer")).toContainClass("is-current");
    await expect(app.button("No", app.ask("newer"))).toBeEnabled();
    await page.keyboard.press("2");
    await newer.wrote("chosen", "make first: 1\n");
    older.type(".");
    await older.wrote("keys", ".\n");
  });
});

test.describe("before the WASM has loaded", () => {
  test.beforeEach(({ page }) =>
    page.route("**/start.js", (route) => route.fulfill({ contentType: "text/javascript" })),
  );

  /** Loads the inbox until it holds these words. */
  const listed = (page, words) =>
    expect(async () => {
      await page.goto("/");
      expect(await page.locator(".app").innerText()).toContain(words);
    }).toPass();

  test("an ask is answered by its form", async ({ app, page, tmux }) => {
    const pane = tmux.menu("deploy");
    await listed(page, "Yes, always");
    await app.button("Yes, always").click();
    await pane.wrote("chosen", "make first: 1\n");
    await expect(page).toHaveURL("/");
  });

  test("the address of an ask puts it first, and says when it is over", async ({ app, page, perch }) => {
    perch.run("ask", "Older?");
    await listed(page, "Older?");
    const newer = perch.run("ask", "Newer?");
    await listed(page, "Newer?");
    const address = `/inbox/${await page.locator("[name=ask]").last().inputValue()}`;
    await page.goto(address);
    await expect(page.locator(".ask-prompt")).toHaveText(["Newer?", "Older?"]);
    await page.getByLabel("Your answer").first().fill("Indeed");
    await app.button("Send the answer").first().click();
    expect(await newer.result).toEqual({ status: 0, stdout: "Indeed\n" });
    await expect(page.locator(".ask-prompt")).toHaveText(["Older?"]);
    await page.goto(address);
    await expect(page.getByText("That question is no longer open.")).toBeVisible();
  });
});

test("a reply that was begun for one question is not offered to the next", async ({ app, page, tmux }) => {
  const pane = tmux.start("tidy", "read -p 'Branch to keep? '; read -p 'Branch to delete? '");
  await app.open("/");
  const reply = page.getByRole("textbox", { name: "Your answer" });
  await reply.fill("main");
  await app.reload();
  await expect(reply).toHaveValue("main");
  pane.enter("main");
  await expect(app.heading("Branch to delete?")).toBeVisible();
  await expect(reply).toHaveValue("");
});

test("a partial ask says so first, and offers no standing grant", async ({ app, page, tmux }) => {
  const menu = String.raw`\e[?25l\n Run it?\n ❯ 1. Yes\n   2. Yes, always\n esc to cancel`;
  const script = String.raw`seq -f ' echo %g' 60; printf '${menu}'; stty raw -echo; head -c 1 >got; clear; sleep 600`;
  const pane = tmux.start("deploy", script);
  await app.open("/");
  const ask = app.ask("deploy");
  await expect(ask.locator(".ask-partial, .ask-prompt").first()).toContainText("Perch can see only part of this");
  await ask.getByRole("link", { name: "Read it" }).tap();
  await expect(page.locator("button.option")).toHaveText([/Yes$/, /Refuse$/]);
  await app.button("Refuse").tap();
  await pane.wrote("got", "\x1b");
});

test("many notices are dismissed together, once that is confirmed", async ({ app, page, perch }) => {
  for (const number of [1, 2, 3, 4, 5, 6]) await perch.notify(`Notice ${number}`);
  await app.open("/");
  await app.button("Dismiss all").tap();
  await perch.notify("A late one");
  await expect(page.getByText("A late one")).toBeVisible();
  await app.button("Yes, dismiss all").tap();
  await expect(page.locator(".rows .last-message")).toHaveText(["A late one"]);
});
