import { claude } from "./programs/claude.js";
import { expect, forAgent, forEachAgent, test } from "./support/fixtures.js";
import { PROMPT } from "./support/home.js";

/** After these, an agent may take Enter to complete a file's name, or to break the line. */
const ENDINGS = { "a mention": "look at @src/cart.js", "a backslash": "the files are in C:\\shop\\" };

forEachAgent(() => {
  for (const [ending, text] of Object.entries(ENDINGS)) {
    test(`a message that ends in ${ending} arrives as written`, async ({ app, card, model }) => {
      await app.openPane(card.label);
      await app.send(text);
      await expect(app.bar).toContainText("Confirmed");
      await expect.poll(() => model.texts()).toContain(text);
    });
  }
});

forAgent(claude, () => {
  test("a message for an agent that has exited is refused", async ({ app, api, card, desk, home, errors }) => {
    errors.allow(/status of 409 .*panes\/send/);
    await app.openPane(card.label);
    await app.draft.fill("touch up the README");

    await desk.say("/exit");
    await expect.poll(() => api("panes/list")).toMatchObject([{ tool: "shell" }]);
    // The page knows of the shell by now, so it must remember whom the draft was begun for.
    await app.tab("Terminal");
    await expect(app.screen).toContainText(PROMPT);
    await app.button("Send", app.bar).tap();
    await expect.soft(app.alert).toBeVisible();
    await expect.soft(app.draft).toHaveValue("touch up the README");

    // The shell runs its lines in order, so this one comes after any that Perch typed.
    desk.pane.enter("echo over > marker");
    await desk.pane.wrote("marker", "over\n");
    expect(home.projectHas("up")).toBe(false);
  });

  test("a picture and the text sent while it uploads arrive as one message", async ({ app, page, card, model }) => {
    await app.openPane(card.label);
    const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 20 } });
    await app.draft.fill("what is wrong here");

    // The upload is held back until Send has been tapped, as a slow network would hold it.
    const sendTapped = Promise.withResolvers();
    await page.route("**/panes/attach?*", (route) => sendTapped.promise.then(() => route.continue()));
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), app.button("Attach a file").tap()]);
    await chooser.setFiles({ name: "screen.png", mimeType: "image/png", buffer });
    await app.button("Send", app.bar).tap();
    sendTapped.resolve();

    const messageWithText = () => model.userMessages().find(({ texts }) => texts.join().includes("what is wrong here"));
    await expect.poll(messageWithText).toBeDefined();
    expect(messageWithText().pictures).toHaveLength(1);
  });
});
