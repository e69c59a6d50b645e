import fs from "node:fs";
import path from "node:path";
import { expectAccessible } from "./support/axe.js";
import { expect, onEachScreen, test } from "./support/chat.js";
import { recordedSession, startRecordedAgent } from "./support/recorded-agent.js";

const SETTINGS = '{\n  "statusLine": { "type": "command", "command": "echo mine" }\n}\n';

function write(perch, file, text) {
  fs.mkdirSync(path.dirname(path.join(perch.home, file)), { recursive: true });
  fs.writeFileSync(path.join(perch.home, file), text);
  return path.join(perch.home, file);
}

/** Gives a recorded session as if it had happened just now, with its limits two hours ahead. */
function asOfNow(name) {
  return recordedSession(name)
    .replace(/"timestamp":"[^"]*"/g, `"timestamp":"${new Date().toISOString()}"`)
    .replace(/"(resets_at|resetsAt)":\d+/g, `"$1":${Math.round(Date.now() / 1000) + 7200}`);
}

onEachScreen(() => {
  test("tokens and cost are summed by project and agent, beside each plan's quota", async ({ chat, page, perch }) => {
    write(perch, ".codex/sessions/2026/12/30/rollout-1.jsonl", asOfNow("codex-limit"));
    write(perch, ".claude/projects/shop/day.jsonl", asOfNow("claude-limit"));
    await chat.begin();
    await chat.turn("Hello");
    await chat.open("/panes");
    const strip = page.getByRole("button", { name: /^Usage/ });
    await expect(strip).toContainText(/Claude 5 h\s*100%.*Codex 5 h\s*100%/);
    await strip.click();

    const sheet = page.getByRole("dialog", { name: "Usage" });
    await expect(sheet.getByRole("list", { name: "Plans" })).toContainText(/Codex week\s*12%\s*Resets at \d\d:\d\d/);
    await expect(sheet.getByRole("row", { name: /^Codex/ })).toHaveText(/37k\s*\$0\.19/);
    await expect(sheet.getByRole("row", { name: /^Claude Code/ })).toHaveText(/18.5k\s*\$19\.00/);
    await expect(sheet.getByRole("row", { name: /^Perch/ })).toBeVisible();
    await expect(sheet.getByRole("img", { name: /Tokens by day/ }).locator("i")).toHaveCount(7);
    await expectAccessible(page);
  });
});

test("one tap has Claude Code's status line save the quota, and one undoes it", async ({ app, page, perch }) => {
  write(perch, ".claude/projects/shop/day.jsonl", recordedSession());
  const settings = write(perch, ".claude/settings.json", SETTINGS);
  await app.open("/panes");
  await page.getByRole("button", { name: /^Usage/ }).tap();
  await app.button("Show its quota").tap();
  await expect(app.button("Undo")).toBeVisible();
  expect(JSON.parse(fs.readFileSync(settings)).statusLine.command).toMatch(/perch-quota.*echo mine/s);
  await app.button("Undo").tap();
  await expect(app.button("Show its quota")).toBeVisible();
  expect(fs.readFileSync(settings, "utf8")).toBe(SETTINGS);
});

test("a turn that ends on a limit offers to continue, once, and lets go if the agent goes on", async ({
  app,
  page,
  tmux,
}) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("answer");
  agent.record(asOfNow("claude-limit"));
  await app.open("/");
  await expect(app.ask("shop")).toContainText(/Limit.*Usage limit. Resets at \d\d:\d\d/);
  await page.getByRole("button", { name: /^Continue at \d\d:\d\d/ }).tap();
  await expect(app.ask("shop")).toContainText(/Continues at \d\d:\d\d/);
  await app.reload();
  await expect(app.button("Cancel")).toBeVisible();

  agent.playTo("approved");
  await app.open("/settings/audit");
  await expect(async () => {
    await app.reload();
    await expect(page.getByText("The agent had gone on by then")).toBeVisible({ timeout: 1000 });
  }).toPass();
});
