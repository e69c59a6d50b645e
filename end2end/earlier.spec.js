import fs from "node:fs";
import path from "node:path";
import { expectAccessible } from "./support/axe.js";
import { expect, onEachScreen, test } from "./support/chat.js";
import { recordedSession } from "./support/recorded-agent.js";

function leaveSession(perch, name, folder) {
  const file = path.join(perch.home, ".claude/projects/shop", `${name}.jsonl`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, recordedSession().replaceAll("/home/user/shop", folder));
}

onEachScreen(() => {
  test("an earlier session is found, read and resumed in its folder", async ({ app, page, perch }) => {
    const folder = path.join(perch.home, "old shop");
    fs.mkdirSync(folder);
    leaveSession(perch, "day-1", folder);
    perch.configure(`[launchers]\nclaude = "sh -c 'echo \\"Given $* in \${PWD##*/}\\"; exec cat' sh"`);

    await app.open("/panes");
    await app.button("Earlier sessions").click();
    await page.getByLabel("Search sessions").fill("walrus");
    await expect(app.heading("No session matches")).toBeVisible();
    await page.getByLabel("Search sessions").fill("quantities coupons");
    await expect(page.locator(".excerpt")).toHaveText("Totals now count quantities.");
    const session = page.getByRole("button", { name: /^Claude Code Explain the cart/ });
    await expect(session).toContainText("~/old shop");
    await expectAccessible(page);

    await session.click();
    await expect(page.getByRole("region", { name: "Conversation" }).getByText("Hit the wall")).toBeInViewport();
    await expectAccessible(page);
    await app.button("Resume").click();
    await expect(app.screen).toContainText("Given --resume day-1 in old shop");
  });
});

test("a session whose folder has gone can be read, and says why it cannot be resumed", async ({
  app,
  page,
  perch,
  errors,
}) => {
  errors.allow(/status of 400 .*panes\/create/);
  leaveSession(perch, "day-1", "/nowhere/shop");
  perch.configure('[launchers]\nclaude = "cat"');
  await app.open("/panes");
  await app.button("Earlier sessions").click();
  await page.getByRole("button", { name: /^Claude Code Explain the cart/ }).click();
  await app.button("Resume").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("/nowhere/shop");
});
