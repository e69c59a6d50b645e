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
    if (/^(Shift|Control) /.test(name)) await app.button("Control", app.bar).tap();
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

test("a send whose reply was lost is typed once, also after another page and a reload", async ({
  app,
  page,
  tmux,
  errors,
}) => {
  errors.allow(/ERR_FAILED .*panes\/send/);
  const pane = await tmux.shell("work");
  await app.openPane("work");
  const loseTheReply = async (route) => {
    await route.fetch();
    await route.abort();
  };
  await page.route("**/panes/send", loseTheReply, { times: 1 });
  await app.send("echo once >> got");
  await expect(app.alert).toContainText("it is typed only once");

  await app.open("/");
  await app.openPane("work");
  await app.button("Send", app.bar).tap();
  await expect(app.bar).toContainText("Confirmed");
  await app.send("echo end >> got");
  await pane.wrote("got", "once\nend\n");
});

test("a draft that was begun for an agent does not run in the shell that it leaves", async ({ app, tmux, errors }) => {
  errors.allow(/status of 409 .*panes\/send/);
  const pane = await tmux.shell("work");
  pane.enter("(exec -a claude cat)");
  await app.openPane("work");
  await expect(app.page.getByRole("img", { name: "Claude Code" }).last()).toBeVisible();
  await app.draft.fill("echo up the README > got");
  pane.press("C-c");
  await expect(app.page.getByRole("img", { name: "Claude Code" })).toHaveCount(0);
  await app.reload();

  await app.button("Send", app.bar).tap();
  await expect(app.alert).toContainText("no longer has the pane: bash does");
  await expect(app.draft).toHaveValue("echo up the README > got");
  expect(pane.read("got")).toBe("");
  await app.button("Send it to bash").tap();
  await pane.wrote("got", "up the README\n");
});

test("a message waits for the file that is still on its way", async ({ app, page, tmux }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  const upload = new Promise((resolve) => page.route("**/panes/attach?*", resolve));
  const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("notes") };
  await app.bar.locator("input[type=file]").setInputFiles(file);
  await app.send("read this");
  await expect(app.bar).toContainText("Goes after the upload");
  await (await upload).continue();
  await expect.poll(() => pane.read("got")).toMatch(/^\S+\.txt read this\r$/);
});
