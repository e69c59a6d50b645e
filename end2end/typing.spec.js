import { expect, test } from "./support/fixtures.js";

test("each key of the bar reaches the pane", async ({ app, page, tmux }) => {
  const keys = {
    Escape: "\x1b",
    Up: "\x1b[A",
    Down: "\x1b[B",
    Left: "\x1b[D",
    Right: "\x1b[C",
    Enter: "\r",
    Tab: "\t",
    "Shift Tab": "\x1b[Z",
    "Control O": "\x0f",
    "Control B": "\x02",
    "Control C": "\x03",
  };
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  for (const name of Object.keys(keys)) {
    await Promise.all([page.waitForResponse("**/panes/keys"), app.button(name, app.bar).tap()]);
  }
  await pane.wrote("got", Object.values(keys).join(""));
});

test("a draft survives a refresh of the card, another pane and a reload", async ({ app, tmux }) => {
  const pane = await tmux.shell("first");
  await tmux.shell("second");
  await app.openPane("first");
  await app.draft.fill("half a thought");
  pane.enter("sleep 600");
  await expect(app.heading("sleep 600")).toBeVisible();
  await expect(app.draft).toHaveValue("half a thought");
  await expect(app.draft).toBeFocused();

  await app.back();
  await app.card("second").tap();
  await expect(app.draft).toHaveValue("");
  await app.back();
  await app.card("first").tap();
  await expect(app.draft).toHaveValue("half a thought");
  await app.reload();
  await expect(app.draft).toHaveValue("half a thought");
});

test("the Enter that confirms an input method's text does not send", async ({ app, page, tmux }) => {
  const pane = await tmux.shell("work");
  await app.openPane("work");
  await app.draft.fill("echo > got 日本");
  await app.draft.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await page.keyboard.insertText("語");
  await page.keyboard.press("Enter");
  await pane.wrote("got", "日本語\n");
});

test("text is not typed into an open dialog", async ({ app, tmux, errors }) => {
  errors.allow(/status of 409 .*panes\/send/);
  const pane = tmux.menu("deploy");
  await app.openPane("deploy");
  await expect(app.button("Yes, always")).toBeVisible();
  await app.send("1 more thing");
  await expect(app.alert).toContainText("The pane is asking “Run it?”, so nothing was typed.");
  await expect(app.draft).toHaveValue("1 more thing");
  pane.type(".");
  await pane.wrote("keys", ".\n");
});

test("text joins a draft at the desk only on request, and is audited", async ({ app, page, tmux, errors }) => {
  errors.allow(/status of 409 .*panes\/send/);
  const pane = await tmux.shell("work");
  pane.type("echo desk-");
  await app.openPane("work");
  await expect(app.screen).toContainText("desk-");
  await app.send("phone > got");
  await expect(app.alert).toContainText("“echo desk-” is already typed there");
  await app.button("Add to it").tap();
  await pane.wrote("got", "desk-phone\n");
  await expect(app.draft).toHaveValue("");

  await app.open("/settings/audit");
  await expect(page.locator(".audit-row").first()).toHaveText(/work.*Confirmed.*phone > got.*Test phone/s);
});
