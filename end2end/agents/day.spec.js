import path from "node:path";
import { START_TIMEOUT } from "./support/desk.js";
import { expect, forEachAgent, test } from "./support/fixtures.js";
import { tapOption, waitForAsk } from "./support/inbox.js";

const LONG_ANSWER = Array.from({ length: 80 }, (_, index) => `Paragraph ${index} is about the cart.`).join("\n\n");
const TOTAL = "export const total = (items) => items.reduce((sum, item) => sum + item.price, 0);";

function expectCard(api, fields) {
  return expect.poll(async () => (await api("panes/list"))[0]).toMatchObject(fields);
}

function expectConversation(api, pane) {
  return expect.poll(async () => JSON.stringify(await api("panes/conversation", { pane })));
}

forEachAgent((program) => {
  test("each turn of a day is read from the agent's own record", async ({
    app,
    page,
    api,
    card,
    desk,
    home,
    model,
  }) => {
    test.slow();
    const edit = program.askToEdit(path.join(home.project, "src/cart.js"), TOTAL, TOTAL.replace(", 0)", " * 2, 0)"));
    model.on("Explain the cart", { text: LONG_ANSWER });
    model.on("Fix the total", ...edit, { text: "The total is right now." });
    model.on("Add some rounding", { text: "I have looked.\n\nShould I round each line, or the total?" });
    model.on("Round the total", { text: "The total is rounded." });
    model.on("Hit the wall", {
      status: 400,
      error: { type: "invalid_request_error", message: "There is no credit." },
    });

    await desk.say("Explain the cart");
    await expectCard(api, { state: "idle", read_by: "agent", outcome: "done", headline: "Explain the cart" });
    expect(desk.pane.text()).not.toContain("Paragraph 0 ");
    await app.openPane("desk");
    const conversation = page.getByRole("region", { name: "Conversation" });
    await expect(conversation).toContainText("Paragraph 0 is about the cart.");

    await desk.say("Fix the total");
    if (program.askToRun) {
      const approval = await waitForAsk(api, { kind: "approval", subject: expect.stringContaining("* 2") });
      await tapOption(app, approval, "once");
    }
    await expect(conversation).toContainText("The total is right now.");
    await expectCard(api, { state: "idle", outcome: "done" });

    await desk.say("Add some rounding");
    const question = await waitForAsk(api, { kind: "question", prompt: "Should I round each line, or the total?" });
    await api("asks/answer", { ask: question.id, text: "Round the total" });
    await expectCard(api, { state: "idle", ask: null, details: { last_message: "The total is rounded." } });

    await desk.say("Hit the wall");
    await expectCard(api, { outcome: "failed", details: { last_message: expect.stringContaining("no credit") } });

    const usage = expect.poll(async () => (await api("usage/list")).rows);
    await usage.toMatchObject([{ tool: program.command, project: "shop" }]);
    await expect.poll(() => api("history/list", { query: "rounded" })).toMatchObject([{ title: "Explain the cart" }]);

    await desk.say(program.clear);
    await expectConversation(api, card.id).not.toContain("Hit the wall");
    await expectCard(api, { outcome: null });
  });

  test("two agents in one folder each have their own conversation", async ({ api, card, desk, model, tmux, home }) => {
    model.on("Explain the cart", { text: "The cart adds up prices." });
    model.on("Explain the orders", { text: "The orders are kept in a file." });
    await desk.say("Explain the cart");
    await expectConversation(api, card.id).toContain("The cart adds up prices.");

    tmux.run("new-window", "-t", "=desk:", "-n", "second", "-c", home.project, "bash");
    await desk.startAgent();
    await desk.say("Explain the orders");
    await desk.pane.shows("kept in a file");
    await expect.poll(() => api("panes/list")).toHaveLength(2);
    const second = (await api("panes/list")).find(({ id }) => id !== card.id);
    await expectConversation(api, second.id).toContain("The orders are kept in a file.");
    await expectConversation(api, second.id).not.toContain("cart");
    await expectConversation(api, card.id).not.toContain("orders");
  });

  test("a session is resumed in a new pane, but not while it is live", async ({
    app,
    page,
    api,
    card,
    desk,
    model,
    tmux,
    home,
  }) => {
    model.on("Explain the cart", { text: "The cart adds up prices." });
    await desk.say("Explain the cart");
    await expectCard(api, { outcome: "done", project: "shop", branch: "main" });
    const sessions = await api("history/list");
    expect(sessions).toMatchObject([
      { tool: program.command, title: "Explain the cart", cwd: home.project, live: true },
    ]);
    await expect(api("panes/create", { resume: sessions[0].id })).rejects.toThrow("has this session open");

    tmux.run("new-window", "-d", "-t", "=desk:", "bash");
    await api("panes/close", { pane: card.id });
    await expect.poll(() => api("history/list")).toMatchObject([{ live: false }]);
    await app.open("/panes");
    await app.button("Earlier sessions").click();
    await page.getByRole("button", { name: "Resume Explain the cart" }).click();
    await expect(page).toHaveURL(/panes\/./, { timeout: START_TIMEOUT });
    const pane = decodeURIComponent(page.url().split("/").at(-1));
    await expectConversation(api, pane).toContain("The cart adds up prices.");

    await api("panes/send", { pane, text: "And the orders", submit: true, hold: true });
    await expect.poll(() => model.texts()).toEqual(expect.arrayContaining(["Explain the cart", "And the orders"]));
    await expectConversation(api, pane).toMatch(/Explain the cart.*And the orders.*Understood/);
  });
});

forEachAgent((program) => {
  if (!program.proposePlan) return;

  test("a plan that is longer than the screen is read whole before it is approved", async ({
    api,
    card,
    desk,
    model,
  }) => {
    const steps = Array.from({ length: 60 }, (_, index) => `- Do step number ${index} of the coupons.`);
    model.on("Plan the coupons", ...program.proposePlan(["# Coupons", "", ...steps].join("\n")));
    await api("panes/switch_mode", { pane: card.id, mode: "plan" });
    await desk.say("Plan the coupons");
    await waitForAsk(api, { is_plan: true, subject: expect.stringMatching(/^# Coupons.*number 0 .*number 59 /s) });
  });
});

forEachAgent((program) => {
  if (!program.delegate) return;

  test("a subagent is on the card while it works, and its approval is asked", async ({ api, card, desk, model }) => {
    model.on("Delegate the search", program.delegate("Look for the bug"), { text: "The child is back." });
    model.on("Look for the bug", program.askToRun("touch child-file"), ...(program.childEnds ?? [{ text: "Found." }]));
    await desk.say("Delegate the search");
    const ask = await waitForAsk(api, { kind: "approval", subject: expect.stringContaining("touch child-file") });
    await expectCard(api, { outcome: null, details: { subagents: [{}] } });
    await api("asks/answer", { ask: ask.id, options: [ask.options.findIndex(({ effect }) => effect === "once")] });
    await expectConversation(api, card.id).toContain("The child is back.");
    await expectCard(api, { outcome: "done", details: { subagents: [] } });
  });
});
