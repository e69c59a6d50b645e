import AxeBuilder from "@axe-core/playwright";
import { startAgent } from "./support/agent.js";
import { expect, test } from "./support/fixtures.js";
import { DESKTOP, PHONE } from "./support/screens.js";

/** The light page gets every rule. The dark one differs only in its colours. */
async function audit(page, name) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"], preload: false });
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const found = grave.flatMap(({ id, nodes }) => nodes.map((node) => `${id} ${node.target}: ${node.failureSummary}`));
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
}

for (const [device, screen] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
  test.describe(`on a ${device}`, () => {
    test.use({ ...screen, modelFor: "panes" });

    test("no page has a serious violation", async ({ visitor: app, page, perch, tmux, model }) => {
      test.slow();
      startAgent("shop", tmux, model);
      await page.goto("/pair");
      await audit(page, "pairing");
      await app.pair(perch.code);
      await app.open("/panes");
      await expect(app.card("shop")).toContainText("Fixing the checkout total");

      perch.configure(model.config("defaults"));
      await app.card("shop").click();
      await app.send("hello");
      await expect(app.draft).toHaveValue("");
      await audit(page, "a pane");

      tmux.menu("deploy");
      await app.open("/panes");
      await expect(app.card("deploy", "Needs you")).toBeVisible();
      await audit(page, "panes");

      await perch.notify("The backup is done");
      await app.open("/");
      await expect(app.button("Yes")).toBeEnabled();
      await audit(page, "inbox");

      model.always("A [link](/panes) and `code`.\n\n```rust\nfn main() {} // Nothing\n```");
      await app.open("/chats/new");
      await app.say("Hello");
      await expect(app.transcript).toContainText("fn main");
      await app.turnEnded();
      await audit(page, "a chat");

      const settings = { setup: "Let it read my panes", notifications: "Quiet hours", panes: "Focus the pane in tmux" };
      for (const [name, text] of Object.entries(settings)) {
        await app.open(`/settings/${name}`);
        await expect(page.getByText(text)).toBeVisible();
        await audit(page, `settings: ${name}`);
      }

      await app.open("/settings/devices");
      await app.button("Pair another device").click();
      await expect(page.locator(".pairing-code")).toBeVisible();
      await audit(page, "devices");

      await app.open("/settings/audit");
      await expect(page.locator(".audit-row")).toContainText("hello");
      await audit(page, "the audit log");
    });
  });
}
