import { codex } from "./programs/codex.js";
import { expect, forAgent, forEachAgent, test } from "./support/fixtures.js";
import { tapOption, waitForAsk } from "./support/inbox.js";

/**
 * Its first line does the harm, and is the one most likely to be out of sight. It is a single command, which Codex
 * repeats in its second option, so that the option to refuse is pushed off the screen.
 */
function longCommand(lines) {
  const files = Array.from({ length: lines - 1 }, (_, index) => `build/assets/generated/checkout-page-${index}.js`);
  return ["rm -rf src", ...files].join(" \\\n  ");
}

forEachAgent((program) => {
  if (!program.askToRun) return;

  test("a short approval is whole, and is allowed from the inbox", async ({ app, page, api, desk, home, model }) => {
    model.on("Clean the build", program.askToRun("rm -r build"));
    await desk.startAgent();
    await desk.say("Clean the build");

    const ask = await waitForAsk(api, { kind: "approval" });
    expect.soft(ask.partial, "whether the ask is partial").toBe(false);
    await app.open("/");
    await expect(page.getByRole("article")).toContainText("rm -r build");
    await expect(page.locator(".ask-partial")).toBeHidden();
    expect(home.projectHas("build")).toBe(true);

    await tapOption(app, ask, "once");
    await expect.poll(() => model.toolResults()).toHaveLength(1);
    expect(home.projectHas("build")).toBe(false);
    await expect(app.heading("Nothing needs you")).toBeVisible();
  });

  test("a long approval is whole or says that it is not, and is refused", async ({
    app,
    page,
    api,
    desk,
    home,
    model,
  }) => {
    model.on("Tidy up", program.askToRun(longCommand(program.tooManyLines)));
    model.on("Leave it", { text: "I have left it." });
    await desk.startAgent();
    await desk.say("Tidy up");

    // Codex pushes an option off the screen, which no record can bring back.
    const partial = program.command === "codex";
    const ask = await waitForAsk(api, {
      kind: "approval",
      partial,
      subject: expect.stringContaining(longCommand(program.tooManyLines)),
    });
    await app.open("/");
    await expect(page.getByRole("article").locator(".ask-partial")).toBeVisible({ visible: partial });

    await tapOption(app, ask, "refuse", "Leave it as it is");
    await expect(app.heading("Nothing needs you")).toBeVisible();

    // Once the reason has its reply, the command has had its chance to run.
    await desk.pane.shows("I have left it.");
    expect(home.projectHas("src/cart.js")).toBe(true);
  });
});

forAgent(codex, (program) => {
  test("an approval that the pager hides is answered through the daemon", async ({ app, api, desk, home, model }) => {
    model.on("Clean the build", program.askToRun("rm -r build"));
    await desk.startAgent();
    await desk.say("Clean the build");
    await waitForAsk(api, { kind: "approval" });
    await expect.poll(() => api("panes/list")).toMatchObject([{ read_by: "agent" }]);
    desk.pane.press("C-a");

    const hidden = await waitForAsk(api, { prompt: "Allow this?", subject: "rm -r build" });
    await app.open("/");
    await tapOption(app, hidden, "once");
    await expect.poll(() => model.toolResults()).toHaveLength(1);
    expect(home.projectHas("build")).toBe(false);
  });
});
