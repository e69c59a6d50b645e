import fs from "node:fs";
import path from "node:path";
import { startAgent } from "./support/agent.js";
import { expect, test } from "./support/fixtures.js";
import { MENU } from "./support/tmux.js";

test("with no tmux the page says how to begin, and follows it as it comes and goes", async ({ app, tmux }) => {
  await app.open("/panes");
  await expect(app.heading("tmux is not running")).toBeVisible();
  await expect(app.list.locator("pre")).toContainText(`tmux -L ${tmux.socket}`);
  await tmux.shell("work");
  await app.expectPanes(["work"]);
  tmux.stop();
  await expect(app.heading("tmux is not running")).toBeVisible();
  await expect(app.rows).toHaveCount(0);
});

test("cards are sorted, searched, filtered and muted", async ({ app, page, tmux }) => {
  const shop = path.join(tmux.folder, "shop");
  fs.mkdirSync(shop);
  for (const [name, then] of Object.entries({ attic: "clear", build: "sleep 600", deploy: `bash ${MENU} digit` })) {
    (await tmux.shell(name)).enter(`cd ${shop}; ${then}`);
  }
  await app.open("/panes");
  await expect(app.list.locator("h2")).toHaveText(["shop"]);
  await app.expectPanes(["deploy", "build", "attic"]);
  await expect(app.rows.locator("b")).toHaveText([/menu/, "sleep 600", "attic"]);

  await app.button("Filter panes").tap();
  await page.getByRole("searchbox").fill("SLEEP");
  await app.expectPanes(["build"]);
  await page.getByRole("searchbox").fill("no such pane");
  await expect(app.heading("No pane matches")).toBeVisible();
  await page.getByRole("searchbox").clear();
  await app.button("Active").tap();
  await app.expectPanes(["deploy", "build"]);

  await app.card("build").tap();
  await app.button("Pane actions").tap();
  await app.button("Mute").tap();
  await expect(app.button("Unmute")).toBeVisible();
  await app.open("/panes");
  await expect(app.card("build", "Muted")).toBeVisible();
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
    await expect(card.locator("b")).toHaveText("Fixing the checkout total");
    await expect(card).toContainText("1 of 3 tasks");
    await page.getByRole("button", { name: /^Usage/ }).tap();
    await expect(page.getByRole("dialog")).toContainText(/test:scripted has made [1-9] of 2000 reads today, for [1-9]/);
    await app.button("Close").tap();

    await card.tap();
    await app.tab("History");
    await expect(page.locator(".status-line > *")).toHaveText(["Plan", "wren-large", "42% context", "$0.37"]);
    const tasks = ["Done: Find the cause", "Now: Write the patch", "To do: Run the suite"];
    await expect(page.locator(".steps li")).toHaveText(tasks);
    await expect(page.locator(".child")).toHaveText(/explorer\s*reading the cart code/);
    await expect(page.locator(".last-message")).toHaveText("The total is rounded twice.");
    const log = page.getByRole("region", { name: "Activity" });
    await expect(log.getByRole("listitem")).toContainText(["Read the cart", "Found the rounding", "Began the patch"]);

    await page.setViewportSize({ width: 390, height: 500 });
    await expect.poll(() => log.evaluate((log) => log.clientHeight)).toBeLessThanOrEqual(0.4 * 500);
    expect(await log.evaluate((log) => log.scrollHeight > log.clientHeight), "the log scrolls").toBe(true);
  });
});
