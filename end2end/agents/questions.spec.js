import { claude } from "./programs/claude.js";
import { expect, forAgent, forEachAgent, test } from "./support/fixtures.js";

const PAYMENTS = {
  question: "Which payment methods do you want?",
  header: "Payments",
  multiSelect: true,
  options: [
    { label: "Cards", description: "Credit and debit" },
    { label: "Invoice", description: "Pay within 30 days" },
    { label: "Vouchers", description: "Prepaid gift codes" },
  ],
};

const DATABASE = {
  question: "Which database should hold the orders?",
  header: "Database",
  multiSelect: false,
  options: [
    { label: "PostgreSQL", description: "A server, good for many writers" },
    { label: "SQLite", description: "One file, nothing to run" },
  ],
};

forAgent(claude, () => {
  test("a form that starts with a multi-select is answered to its end", async ({ app, page, desk, model }) => {
    model.on("Set up the shop", claude.askQuestions([PAYMENTS, DATABASE]));
    await desk.startAgent();
    await desk.say("Set up the shop");

    await app.open("/");
    await page.getByRole("checkbox", { name: "Cards" }).check();
    await page.getByRole("checkbox", { name: "Vouchers" }).check();
    await app.button("Submit").tap();
    await page.getByRole("button", { name: "SQLite" }).tap();
    await page.getByRole("button", { name: "Submit answers" }).tap();

    await expect.poll(() => model.toolResults()).toHaveLength(1);
    const [answers] = model.toolResults();
    expect(answers).toContain("Cards, Vouchers");
    expect(answers).toContain("SQLite");
    // An answer that Perch takes for failed would stay in the inbox, with its reason.
    await expect(app.heading("Nothing needs you")).toBeVisible();
  });
});

forEachAgent((program) => {
  if (!program.askQuestions) return;

  test("a form of two questions is answered to its end", async ({ app, page, api, card, desk, model }) => {
    model.on("Set up the shop", program.askQuestions([DATABASE, { ...PAYMENTS, multiSelect: false }]));
    // Codex asks questions only while it plans.
    if (program.command === "codex") await api("panes/switch_mode", { pane: card.id, mode: "plan" });
    await desk.say("Set up the shop");

    await app.open("/");
    await page.getByRole("button", { name: "SQLite" }).tap();
    await page.getByRole("button", { name: "Invoice" }).tap();
    const confirm = page.getByRole("button", { name: /Submit answers$/ });
    if (program.command !== "codex") await confirm.tap();
    await expect.poll(() => model.toolResults()).toEqual([expect.stringMatching(/SQLite.*Invoice|Invoice.*SQLite/s)]);
  });
});
