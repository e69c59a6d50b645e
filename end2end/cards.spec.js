import fs from "node:fs";
import { startAgent } from "./support/agent.js";
import { expect, test } from "./support/fixtures.js";

test("with no tmux the page says how to begin, and follows it as it comes and goes", async ({ app, tmux }) => {
  await app.open("/panes");
  await expect(app.heading("tmux is not running")).toBeVisible();
  await expect(app.list.locator("pre")).toContainText(`tmux -L ${tmux.socket}`);
  await tmux.shell("work");
  await expect(app.labels).toHaveText(["work"]);
  tmux.stop();
  await expect(app.heading("tmux is not running")).toBeVisible();
  await expect(app.labels).toHaveCount(0);
});

test("cards are sorted, searched, filtered and muted", async ({ app, page, tmux }) => {
  await tmux.shell("attic");
  (await tmux.shell("build")).enter("sleep 600");
  tmux.menu("deploy");
  await app.open("/panes");
  await expect(app.list.locator("h2")).toHaveText(["Needs you 1", "Running 1", "Idle 1"]);
  await expect(app.labels).toHaveText(["deploy", "build", "attic"]);

  await app.button("Filter panes").tap();
  await page.getByRole("searchbox").fill("SLEEP");
  await expect(app.labels).toHaveText(["build"]);
  await page.getByRole("searchbox").fill("no such pane");
  await expect(app.heading("No pane matches")).toBeVisible();
  await page.getByRole("searchbox").clear();
  await app.button("Active").tap();
  await expect(app.labels).toHaveText(["deploy", "build"]);

  await app.card("build").tap();
  await app.button("Pane actions").tap();
  await app.button("Mute").tap();
  await expect(app.button("Unmute")).toBeVisible();
  await app.open("/panes");
  await expect(app.card("build", "Muted")).toBeVisible();
  await expect(app.labels).toHaveText(["deploy", "attic", "build"]);
});

test("a misread screen is saved as a case", async ({ app, page, tmux }) => {
  await tmux.shell("work");
  await app.openPane("work");
  await expect(app.screen).toContainText("test$");
  await app.button("Pane actions").tap();
  await app.button("It needs me").tap();
  const file = (await page.getByText("Saved as ").innerText()).replace("Saved as ", "");
  const saved = fs.readFileSync(file, "utf8");
  expect(saved).toContain("test$");
  expect(JSON.parse(saved).expect.state).toBe("waiting");
});

test.describe("with a model that reads panes", () => {
  test.use({ modelFor: "panes" });

  test("the card tells what the agent is doing", async ({ app, page, tmux, model }) => {
    startAgent("shop", tmux, model);
    await app.open("/panes");
    const card = app.card("shop");
    await expect(card.getByRole("heading")).toHaveText("Fixing the checkout total");
    await expect(card.locator(".pane-subline")).toHaveText("Pondering · 12s · 4.2k tokens");
    await expect(card.locator(".mode")).toHaveText("Plan");
    await expect(card.locator(".chips li")).toHaveText(["wren-large", "42% ctx", "$0.37", "1 agent"]);
    const tasks = ["Done: Find the cause", "Now: Write the patch", "To do: Run the suite"];
    await expect(card.locator(".steps li")).toHaveText(tasks);
    await expect(app.list).toContainText(/Read by test:scripted · [1-9] of 2000 reads today · [1-9]\d+ tokens/);

    await card.tap();
    await page.getByRole("radiogroup").getByText("Activity").tap();
    await expect(page.locator(".child")).toHaveText(/explorer\s*reading the cart code/);
    await expect(page.locator(".last-message")).toHaveText("The total is rounded twice.");
    const log = page.getByRole("region", { name: "Activity" });
    await expect(log.getByRole("listitem")).toContainText(["Read the cart", "Found the rounding", "Began the patch"]);

    await page.setViewportSize({ width: 390, height: 500 });
    await expect.poll(() => log.evaluate((log) => log.clientHeight)).toBeLessThanOrEqual(0.4 * 500);
    expect(await log.evaluate((log) => log.scrollHeight > log.clientHeight), "the log scrolls").toBe(true);
  });
});
