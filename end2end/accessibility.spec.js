import AxeBuilder from "@axe-core/playwright";
import { startAgent } from "./support/agent.js";
import { expect, onEachScreen, test } from "./support/chat.js";
import { DESKTOP, PHONE } from "./support/screens.js";
import { hosted } from "./support/work.js";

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
      await app.link();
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

      const settings = {
        setup: "Let it read my panes",
        notifications: "Save quiet hours",
        panes: "Focus the pane in tmux",
      };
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

onEachScreen(() => {
  test("nothing in a chat has a serious violation", async ({ chat, page, model, shop, home }) => {
    test.slow();
    shop.write("cart.js", "round(twice);\n");
    home.write("workflows/review.toml", 'steps = [{ name = "survey", prompt = "Survey" }]');
    await chat.open("/chats/new");
    await chat.message.fill("/");
    await expect(chat.offers.first()).toBeVisible();
    await audit(page, "a new chat, with typeahead");

    await chat.begin();
    (await chat.start("/workflow:review")).finish("| Item | Price |\n| - | - |\n| Tea | 3 |");
    await expect(chat.transcript.getByRole("table")).toBeVisible();
    const call = await chat.start("Mend the cart");
    call.think("It rounds twice.");
    call.use(
      ["plan", { tasks: [{ text: "Round once", status: "doing" }] }],
      ["read", { path: "missing.js" }],
      ["edit", { path: "cart.js", old: "twice", new: "once" }],
    );
    await expect(chat.button("Allow")).toBeEnabled();
    await audit(page, "an approval");
    await chat.button("Allow").click();
    (await model.nextCall()).use(["subagents.run", { prompt: "Check it" }]);
    await model.nextCall();
    await chat.submit("And the tax");
    await expect(chat.counters).toHaveCount(3);
    await chat.row("Plan").locator("summary").click();
    await audit(page, "a chat at work");
    await chat.command("/queue");
    await expect(chat.queue).toBeVisible();
    await audit(page, "the queue");
    await chat.button("Close the queue").click();

    const sheets = {
      "/help": "alt+m",
      "/status": "Context",
      "/model": "test:other",
      "/export": "Download",
      "/rename": "Title",
      "ctrl+k": "/help",
      "alt+g": "Done",
      "Delete the chat": "gone for good",
    };
    await chat.openMenu();
    await audit(page, "the menu, with the switches");
    await chat.closeSheet();
    for (const [item, text] of Object.entries(sheets)) {
      await chat.menu(item);
      await expect(chat.sheet).toContainText(text);
      await audit(page, item);
      await chat.closeSheet();
    }
    await chat.command("/quit");
    await expect(page).toHaveURL("/chats");
    await audit(page, "the list of chats");
  });

  test("no setting of the agent has a serious violation", async ({ chat, page }) => {
    await chat.open("/settings/models");
    await chat.button("List its models").click();
    await expect(chat.button("Use for chat")).toBeVisible();
    await audit(page, "models");

    await chat.open("/settings/memory");
    await page.getByLabel("Name").fill("rounding");
    await page.getByLabel("Note, in Markdown").fill("Half to even.");
    await chat.button("Save").click();
    await expect(chat.button("Edit rounding")).toBeVisible();
    await audit(page, "memory");

    await chat.open("/settings/schedules");
    await page.getByLabel("Name").fill("triage");
    await page.getByLabel("Cron line").fill("0 9 29 2 *");
    await page.getByLabel("Prompt").fill("Sort the reports");
    await chat.button("Add").click();
    await expect(chat.button("Remove triage")).toBeVisible();
    await audit(page, "schedules");
  });

  hosted("new work has no serious violation", async ({ app, page, newPane, changes, repo, sshd, box, errors }) => {
    test.slow();
    errors.allow(/status of 400 .*panes\/create/);
    repo.sh("sed -i.old 's/round(sum(items))/sum(items, 2, \"net\")/' cart.js; rm *.old; printf '\\0' >logo.png");
    box.menu("deploy");
    await newPane.open("box");
    await newPane.start({ folder: repo.root, launcher: "Shell", branch: "a..b" });
    await expect(newPane.problem).toBeVisible();
    await app.button("Browse").click();
    await expect(app.button("Up", page.getByRole("list", { name: "Folders" }))).toBeVisible();
    await audit(page, "a new pane");

    await page.getByLabel("In a git worktree").uncheck();
    await newPane.start({});
    await changes.tab.click();
    await changes.comment("round(round", "Why did this go?");
    await changes.line('"net"').click();
    await changes.panel.getByText("1 comment").click();
    await audit(page, "changes, with comments");

    await app.button("Pane actions").click();
    await audit(page, "a pane's menu");
    await app.button("Restart").click();
    await expect(app.button("Restart pane")).toBeVisible();
    await audit(page, "a confirmation");

    await app.open("/panes");
    await expect(app.card("deploy", "Needs you")).toBeVisible();
    errors.allow(/status of 503 .*changes\/list/);
    sshd.cut();
    await expect(app.card("deploy")).toContainText("Out of reach");
    await audit(page, "the panes of a lost host");
    await app.open("/");
    await expect(app.ask("deploy")).toContainText("Out of reach");
    await audit(page, "the ask of a lost host");
  });
});
