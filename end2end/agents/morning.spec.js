import fs from "node:fs";
import path from "node:path";
import { expectAccessible } from "../support/axe.js";
import { claude } from "./programs/claude.js";
import { codex } from "./programs/codex.js";
import { gemini } from "./programs/gemini.js";
import { opencode } from "./programs/opencode.js";
import { pi } from "./programs/pi.js";
import { START_TIMEOUT } from "./support/desk.js";
import { expect, forAgent, test } from "./support/fixtures.js";
import { ScriptedModel } from "./support/model.js";

const SIZES = { phone: [390, 844], keyboard: [390, 480], desktop: [1440, 900] };
const PLAN = `# Move orders to the new store

Copy every order to \`orders_v2\`, switch reads behind a flag, then **drop the legacy table**.

${Array.from({ length: 12 }, (_, step) => `## ${step + 1}. Move batch ${step + 1}\n\n- Copy it.\n- Compare its totals.`).join("\n\n")}`;
const COUPONS = `**Coupons work, but one test found a gap.** A fixed coupon larger than the cart made the total negative.

- \`apply()\` now stops at zero.
- A second code replaces the first.

\`\`\`js
const off = discount(coupon, net);
return Math.max(0, net - off);
\`\`\`

Try it at http://localhost:5173/checkout.`;
const CART = `export function total(items, coupon) {
  const net = sum(items);
  const off = discount(coupon, net);
  return Math.max(0, net - off);
}
`;
const FOR_EVER = () => new Promise(() => {});

/** Each is an agent, its folder, its task, and what its model replies. */
const WORK = [
  [codex, "shop", "Fix rounding in cart totals", codex.askToRun("npm install decimal.js@10")],
  [claude, "billing", "Move orders to the new store", ...claude.proposePlan(PLAN)],
  [codex, "docs", "Translate the help pages", codex.hitLimit(Math.round(Date.now() / 1000) + 4 * 3600)],
  [opencode, "billing", "Add tax to invoices", { text: "Round per line, or once on the total?" }],
  [claude, "shop", "Add coupons to checkout", { tool: "Read", input: { file_path: "src/cart.js" } }, { text: COUPONS }],
  [gemini, "docs", "Find broken links", { text: "Two links were broken, and both are mended." }],
  [pi, "shop", "Speed up product search", { text: "The search uses an index now." }],
  [claude, "docs", "Rewrite the install guide", FOR_EVER],
  [pi, "billing", "Retry failed webhooks", FOR_EVER],
];

forAgent(claude, () => {
  test("a morning with twelve panes fits a phone, and every screen of it is accessible", async ({
    app,
    page,
    api,
    desk,
    home,
    model,
    tmux,
  }, testInfo) => {
    test.setTimeout(600_000);
    const models = new Map([[claude, model]]);
    for (const program of [codex, gemini, opencode, pi]) models.set(program, await join(program, home, tmux));
    for (const one of models.values()) one.titlesByTask = true;
    const branches = { shop: "feat/coupons", billing: "orders-v2", docs: "install" };
    for (const name of ["billing", "docs"]) home.git("clone", "--quiet", ".", `../${name}`);
    for (const [name, branch] of Object.entries(branches)) home.git("-C", `../${name}`, "switch", "-qc", branch);
    trustAll(home, Object.keys(branches));

    const start = async (name, launcher, prompt) => {
      const { id } = await api("panes/create", { cwd: path.join(home.folder, name), launcher, prompt });
      return id;
    };
    const card = async (id) => (await api("panes/list")).find((one) => one.id === id);
    const panes = {};
    for (const [program, name, task, ...replies] of WORK) {
      models.get(program).on(task, ...replies);
      const plans = task.startsWith("Move");
      const pane = (panes[task] = await start(name, program.command, plans ? undefined : task));
      if (plans) {
        await expect.poll(() => card(pane), { timeout: START_TIMEOUT }).toMatchObject({ read_by: "agent" });
        await expect(() => api("panes/switch_mode", { pane, mode: "plan" })).toPass();
        await api("panes/send", { pane, text: task, submit: true });
      }
      await expect.poll(() => models.get(program).texts().join(), { timeout: START_TIMEOUT }).toContain(task);
    }
    home.write({
      "shop/package.json": JSON.stringify({
        scripts: {
          test: "echo 'FAIL cart.test.js: expected 1999, got 1998'; echo 'Tests: 1 failed, 147 passed'; exit 1",
          dev: "echo 'Local: http://localhost:5173/'; sleep 900",
        },
      }),
    });
    home.write({ "shop/src/cart.js": CART });
    const failing = await start("shop", "shell", "npm test");
    await start("shop", "shell", "npm run dev");
    await expect.poll(() => card(failing)).toMatchObject({ outcome: "failed", task: "npm test" });
    expect(await api("panes/list")).toHaveLength(12);

    const look = async (name, address, ready) => {
      for (const [size, [width, height]] of Object.entries(SIZES)) {
        await page.setViewportSize({ width, height });
        await app.open(address);
        await ready();
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({ path: testInfo.outputPath(`${name}-${size}-${colorScheme}.png`) });
          if (size !== "keyboard") await expectAccessible(page);
        }
      }
    };
    const shows = (text) => () =>
      expect(page.locator("main").getByText(text).filter({ visible: true }).first()).toBeVisible();
    await look("inbox", "/", async () => {
      await expect(page.locator(".tally > *")).toHaveText([
        "2 need you",
        "1 failed",
        "1 question",
        "3 done",
        "2 working",
      ]);
    });
    await look("panes", "/panes", shows("Codex 5 h"));
    await look("usage", "/panes", async () => {
      await page.getByRole("button", { name: /^Usage/ }).click();
      await shows("Claude Code")();
    });
    await look("earlier", "/panes", async () => {
      await app.button("Earlier sessions").click();
      await page.getByLabel("Search sessions").fill("negative");
      await shows("made the total")();
    });
    const plan = (await card(panes["Move orders to the new store"])).ask.id;
    await look("plan", `/inbox/${plan}`, () => expect(app.heading("1. Move batch 1").first()).toBeAttached());
    await look("ask", `/panes/${panes["Fix rounding in cart totals"]}`, shows("Allow once"));
    const coupons = `/panes/${panes["Add coupons to checkout"]}`;
    await look("conversation", coupons, shows("now stops at zero"));
    await look("terminal", `${coupons}?tab=terminal`, () => expect(app.screen).toContainText("stops at zero"));

    await page.close();
    await desk.close();
    codex.cleanUp(home.folder);
    for (const one of models.values()) one.stop();
  });
});

/** Sets up one more agent in the home folder, with a model of its own. */
async function join(program, home, tmux) {
  const model = new ScriptedModel(program);
  await model.start();
  home.write(program.files({ project: home.project, modelUrl: model.url }));
  for (const [name, value] of Object.entries(program.env(model.url))) tmux.run("set-environment", "-g", name, value);
  return model;
}

function trustAll(home, names) {
  const folders = names.map((name) => path.join(home.folder, name));
  const each = (value) => Object.fromEntries(folders.map((folder) => [folder, value]));
  const read = (file) => fs.readFileSync(path.join(home.folder, file), "utf8");
  const trusted = folders.map((folder) => `projects."${folder}".trust_level = "trusted"\n`).join("");
  home.write({
    ".claude.json": JSON.stringify({
      ...JSON.parse(read(".claude.json")),
      projects: each({ hasTrustDialogAccepted: true }),
    }),
    ".gemini/trustedFolders.json": JSON.stringify(each("TRUST_FOLDER")),
    ".codex/config.toml": read(".codex/config.toml").replace(/^projects.*\n/m, trusted),
  });
}
