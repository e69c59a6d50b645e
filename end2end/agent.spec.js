import { startLiveAgent } from "./support/agent.js";
import { expect, test } from "./support/fixtures.js";

test("an agent that comes to rest is listed as finished, and takes a reply", async ({ app, page, tmux }) => {
  const agent = await startLiveAgent("shop", tmux);
  await app.open("/");
  agent.enter("the cart");
  await expect(page.getByRole("region", { name: "Inbox" })).toContainText("1 working");
  agent.finish();
  await expect(app.heading("Finished")).toBeVisible();
  await page.getByRole("list", { name: "Finished" }).getByRole("link").tap();
  await expect(app.screen).toContainText("Done with the cart.");
  await app.send("the tests");
  await agent.wrote("got", "the cart\nthe tests\n");
  await app.open("/");
  await expect(app.heading("Finished")).toBeHidden();
});

test("search finds what happened in a pane, and goes there", async ({ app, page, tmux }) => {
  const agent = await startLiveAgent("shop", tmux);
  await app.open("/");
  agent.enter("the cart");
  await expect(page.getByRole("region", { name: "Inbox" })).toContainText("1 working");
  agent.finish();
  await expect(app.heading("Finished")).toBeVisible();
  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("done cart");
  await page
    .getByRole("option", { name: /shop.*Done with the cart/ })
    .first()
    .tap();
  await expect(app.draft).toHaveAccessibleName("Text for shop");
});

test("a held message is typed when the agent rests, unless it is cancelled", async ({ app, tmux }) => {
  const agent = await startLiveAgent("shop", tmux);
  const held = app.bar.locator(".held");
  agent.enter("the cart");
  await app.openPane("shop");
  for (const text of ["a mistake", "the tests"]) {
    await app.draft.fill(text);
    await app.button("Send when it rests").tap();
    await expect(app.draft).toHaveValue("");
  }
  await expect(held).toContainText(["a mistake", "the tests"]);
  await app.button("Cancel the held message", held.first()).tap();
  await expect(held).toHaveText([/the tests/]);
  agent.finish();
  await agent.wrote("got", "the cart\nthe tests\n");
  await expect(held).toHaveCount(0);
});

test("Rewind opens the picker, whose card follows the cursor", async ({ app, page, tmux }) => {
  const agent = await startLiveAgent("shop", tmux);
  await app.openPane("shop");
  await app.button("Pane actions").tap();
  await app.button("Rewind").tap();
  const selected = page.locator(".option.is-default");
  await expect(selected).toContainText("(current)");
  for (const [key, point] of [
    ["Move up", "Store the orders"],
    ["Move up", "Fix the total"],
    ["Move down", "Store the orders"],
  ]) {
    await app.button(key).tap();
    await expect(selected).toContainText(point);
  }
  await app.button("Enter", app.bar).tap();
  await agent.wrote("got", "Rewound to: Store the orders\n");
  await expect(selected).toBeHidden();
});
