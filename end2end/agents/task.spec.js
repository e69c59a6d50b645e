import fs from "node:fs";
import path from "node:path";
import { Changes, NewPane } from "../support/work.js";
import { claude } from "./programs/claude.js";
import { codex } from "./programs/codex.js";
import { START_TIMEOUT } from "./support/desk.js";
import { expect, forAgent, test as base } from "./support/fixtures.js";
import { tapOption, waitForAsk } from "./support/inbox.js";

const PROMPT = "Round the total";
const TOTAL = "export const total = (items) => items.reduce((sum, item) => sum + item.price, 0);";
const ROUNDED = "export const total = (items) => Math.round(items.reduce((sum, item) => sum + item.price, 0));";
const [ABOUT, ABOUT_ROUNDING] = ["A small web shop.", "A small web shop, whose totals are rounded."];
const COMPLAINT = "The README says nothing about rounding";

/** The set-up needs the copied `.env`, and the check needs what the set-up has made. */
const PROJECT = {
  ".gitignore": "build\n.env\n",
  ".env": "SHOP=corner\n",
  Makefile: `test:\n\t@seq -f "Test %g of the cart has passed" 200\n\t@grep -q corner build/env\n\t@grep -q rounded README.md || { echo ${COMPLAINT}; exit 1; }\n`,
};
const SET_UP = "mkdir build && cp .env build/env";

const test = base.extend({
  async home({ home }, use) {
    for (const [name, text] of Object.entries(PROJECT)) fs.writeFileSync(path.join(home.project, name), text);
    home.git("add", ".");
    home.git("commit", "--message=Add a check");
    await use(home);
  },
});

for (const agent of [claude, codex]) {
  forAgent(agent, (program) => {
    test("a task goes from a prompt to a merged branch", async ({ app, page, api, desk, home, model, errors }) => {
      test.slow();
      // A check fails, and a refresh may be on its way as the worktree goes.
      errors.allow(/status of 40[49] .*changes\//);
      const [newPane, changes] = [new NewPane(app), new Changes(app)];
      const inWorktree = (name) => path.join(`${desk.home.project}.worktrees`, "round-total", name);
      model.on(PROMPT, ...program.askToEdit(inWorktree("src/cart.js"), TOTAL, ROUNDED), { text: "It is rounded." });
      model.on(COMPLAINT, ...program.askToEdit(inWorktree("README.md"), ABOUT, ABOUT_ROUNDING), {
        text: "It says so.",
      });

      async function approveEdit(words, reply) {
        const ask = await waitForAsk(api, { kind: "approval", subject: expect.stringContaining(words) });
        await tapOption(app, ask, "once");
        const atRest = { state: "idle", details: expect.objectContaining({ last_message: reply }) };
        await expect.poll(() => api("panes/list")).toContainEqual(expect.objectContaining(atRest));
      }

      await test.step("the agent starts in a worktree that is set up", async () => {
        await newPane.open();
        await newPane.fill({ folder: home.project, launcher: program.command, prompt: PROMPT });
        await expect(newPane.sheet.getByLabel("Copy")).toHaveValue(".env");
        await expect(newPane.sheet.getByLabel("Check")).toHaveValue("make test");
        await newPane.sheet.getByLabel("Set-up").fill(SET_UP);
        await newPane.start({});
        await expect.poll(() => model.texts(), { timeout: START_TIMEOUT }).toContain(PROMPT);
        expect(fs.readFileSync(inWorktree("build/env"), "utf8")).toBe(PROJECT[".env"]);
      });

      await test.step("its edit is approved, and shows among the changes", async () => {
        await approveEdit("Math.round", "It is rounded.");
        await changes.tab.tap();
        await expect(changes.paths).toHaveText(["src/cart.js"]);
        await app.button("Last turn").tap();
        await expect(changes.line("Math.round")).toBeVisible();
        expect(home.git("status", "--porcelain")).toBe("");
      });

      await test.step("a failed check goes to the agent, whose next turn mends it", async () => {
        await app.button("Run the check").tap();
        await expect(changes.bar).toContainText("Check failed");
        await app.button("Ask to fix").tap();
        await expect(changes.bar).toContainText(/Sent to the agent|The agent gets it/);
        await app.tab("Conversation");
        await approveEdit(ABOUT_ROUNDING, "It says so.");
        expect(model.texts().filter((text) => text.includes(COMPLAINT))).toHaveLength(1);
        await changes.tab.tap();
        await app.button("Last turn").tap();
        await expect(changes.paths).toHaveText(["README.md"]);
        await app.button("Uncommitted").tap();
        expect(await api("previews/list")).toEqual([]);
        await expect(changes.paths).toHaveText(["README.md", "src/cart.js"]);

        await expect(changes.bar).toContainText("Changed since the check");
        await app.button("Run the check").tap();
        await expect(changes.bar).toContainText("Check passed");
      });

      await test.step("the work is committed and merged", async () => {
        await changes.step("Commit");
        if (agent === claude) await expect(changes.sheet.getByLabel("Message")).toHaveValue(PROMPT);
        await changes.sheet.getByLabel("Message").fill("Round totals");
        await app.button("Commit").tap();
        await expect(changes.bar).toContainText("1 ahead, 0 behind main");
        await expect(changes.bar).toContainText("Check passed");
        await changes.take("Merge into main");
        await expect(changes.sheet).toContainText("Merged into main.");
        expect(home.git("log", "-1", "--format=%s", "--name-only")).toBe("Round totals\n\nREADME.md\nsrc/cart.js\n");
        expect(home.git("status", "--porcelain")).toBe("");
        await changes.take("Clean up");
        await expect(page.getByRole("list", { name: "Discarded" })).toContainText("round-total");
      });
    });
  });
}
