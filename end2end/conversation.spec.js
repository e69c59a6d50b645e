import { expectAccessible } from "./support/axe.js";
import { expect, onEachScreen, test } from "./support/chat.js";
import { startRecordedAgent } from "./support/recorded-agent.js";

onEachScreen(() => {
  test("a pane opens on its agent's conversation, which follows the record", async ({ app, page, tmux }) => {
    const agent = await startRecordedAgent("shop", tmux);
    agent.playTo("answer");
    await app.open("/panes");
    await expect(app.card("shop")).toContainText("Explain the cart");
    await app.card("shop").click();

    const conversation = page.getByRole("region", { name: "Conversation" });
    await expect(conversation.getByRole("heading", { name: "The cart" })).toBeVisible();
    agent.playTo("tasks");
    await expect(conversation).toContainText("Totals now count quantities.");
    await expect(conversation.getByText("Half is built.")).toBeInViewport();

    await expectAccessible(page);
  });
});

test("an agent in a mount namespace is read through its own view of the files", async ({ app, page, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux, "day", { hasOwnFiles: true });
  agent.playTo("answer");
  await app.open("/panes");
  await app.card("shop", "Finished").tap();
  await expect(page.getByRole("region", { name: "Conversation" })).toContainText("It adds prices.");
});

test("an approval shows the line of its command that is out of sight", async ({ app, page, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("long");
  await agent.shows("45 more lines");
  expect(agent.text()).not.toContain("rm -r build");
  await app.open("/");
  await expect(app.ask("shop")).toContainText("rm -r build");
  await expect(page.locator(".ask-partial")).toBeHidden();
});

test("a question in prose waits for an answer, and a failed turn is shown as one", async ({ app, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("prose");
  await app.open("/");
  await app.button("Reply").tap();
  await expect(app.ask("shop").getByRole("textbox")).toBeFocused();
  await expect(app.ask("shop")).toContainText("Should prices be rounded per line");

  agent.playTo("error");
  await expect(app.ask("shop")).toContainText("Failed");
  await expect(app.ask("shop")).toContainText("The account has no credit.");
});
