import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test as base } from "./support/fixtures.js";

const EXAMPLES = path.join(import.meta.dirname, "../docs/examples");
const MENU = path.join(import.meta.dirname, "../crates/panes/tests/live/menu.sh");
const PRICES = "[test.scripted]\ninput_price = 10\noutput_price = 50\n";

const test = base.extend({
  /** A git repository with one commit. */
  async shop({ folder }, use) {
    const root = path.join(folder, "shop");
    const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" };
    const git = (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8" }).trim();
    const file = (name) => path.join(root, name);
    fs.mkdirSync(root);
    fs.writeFileSync(file("cart.js"), "// TODO: round once\n");
    git("init", "--initial-branch=checkout-fix");
    git("config", "user.name", "Test");
    git("config", "user.email", "test@example.com");
    git("add", ".");
    git("commit", "--message=Add the cart");
    await use({ root, git, file });
  },

  home: ({ perch }, use) => use(path.dirname(perch.configFile)),

  /** Types a command, without waiting for it to end. */
  async run({ app }, use) {
    await use(async (command) => {
      await app.message.fill(command);
      await app.button("Send").click();
    });
  },

  /** Opens a new chat in the repository. */
  async begin({ app, page, shop }, use) {
    await use(async () => {
      await app.open("/chats/new");
      await page.getByLabel("Folder").fill(shop.root);
      await page.getByLabel("Folder").blur();
    });
  },

  /** One turn in which the model makes these calls. Returns its last request. */
  async turn({ app, model }, use) {
    await use(async (text, calls = [], meanwhile = () => {}) => {
      await app.say(text);
      if (calls.length > 0) (await model.nextCall()).use(...calls);
      await meanwhile();
      const last = await model.nextCall();
      last.finish(`Done: ${text}`);
      await expect(app.transcript).toContainText(`Done: ${text}`);
      await app.turnEnded();
      return last;
    });
  },
});

test.describe("with every example file installed", () => {
  test.beforeEach(async ({ home, begin }) => {
    const filter = (source) => source === EXAMPLES || source.endsWith(".lua");
    fs.cpSync(EXAMPLES, path.join(home, "extensions"), { recursive: true, filter });
    fs.writeFileSync(path.join(home, "models.toml"), PRICES);
    await begin();
  });

  test("commands, the footer, a key, a picker and a view", async ({ app, page, model, shop, run, turn }) => {
    test.slow();
    const [note, footer] = [app.transcript.locator(".note").last(), page.locator(".footer")];
    const ask = page.getByRole("article");
    await turn("Mend the cart");
    const first = page.url();

    await test.step("cost", async () => {
      await run("/cost");
      await expect(note.getByRole("cell")).toHaveText(["test:scripted", "100", "0", "10", "$0.0015"]);
    });

    await test.step("git-branch", async () => {
      await expect(footer.locator(".segment")).toHaveText("git: checkout-fix");
      shop.git("switch", "--quiet", "--create", "totals");
      await turn("Go on");
      await expect(footer.locator(".segment")).toHaveText("git: totals");
    });

    await test.step("standup", async () => {
      await app.message.fill("/standup la");
      await expect(page.getByRole("option", { name: /last friday/ })).toBeVisible();
      await run("/standup yesterday");
      const call = await model.nextCall();
      expect(call.turns.at(-1)).toContain("- Add the cart");
      call.finish("We added the cart.");
      await expect(note).toContainText("Passed: git diff --check HEAD");
      await expect(app.transcript).toContainText("We added the cart.");

      fs.appendFileSync(shop.file("cart.js"), "let total; \n");
      await run("/su yesterday");
      const again = await model.nextCall();
      expect(JSON.stringify(again.body)).not.toContain("git diff --check");
      again.finish("Nothing new.");
      await expect(note).toContainText(/Failed: git diff.*trailing whitespace/s);
      await app.turnEnded();
    });

    await test.step("plan-key", async () => {
      const mode = footer.getByTitle("Choose what the agent may do unasked");
      await run("/mode accept-edits");
      await expect(mode).toHaveText("accept-edits");
      for (const next of ["plan", "accept-edits"]) {
        await page.keyboard.press("Alt+p");
        await expect(mode).toHaveText(next);
      }
    });

    await test.step("board", async () => {
      const board = page.getByRole("dialog", { name: "Board" });
      await run("/board");
      await expect(board).toContainText("Nothing to do.");
      for (const task of ["Round once", "Ship it"]) {
        await board.getByRole("textbox", { name: "Task" }).fill(task);
        await board.getByLabel("Priority").selectOption("high");
        await app.button("Add", board).click();
        await expect(board.getByRole("row").last()).toHaveText(`${task}high`);
      }
      await app.button("Finish the first", board).click();
      await expect(board.getByRole("cell")).toHaveText(["Ship it", "high"]);
      await expect(app.button("Add", board)).toBeEnabled();
      await app.button("Close", board).click();
      await expect(board).toBeHidden();
      await run("/board");
      await expect(board.getByRole("cell")).toHaveText(["Ship it", "high"]);
      await expect(app.button("Add", board)).toBeEnabled();
      await page.keyboard.press("Escape");
      await expect(board).toBeHidden();
    });

    await test.step("chat-picker", async () => {
      await run("/switch");
      await expect(note).toContainText("This project has no other chat.");
      await run("/new");
      await expect(page).not.toHaveURL(first);
      await run("/switch");
      await ask.getByRole("button", { name: /Mend the cart/ }).click();
      await expect(page).toHaveURL(first);
    });
  });

  test("tools, renderers and a guard", async ({ app, page, perch, model, shop, run, turn }) => {
    test.slow();
    const [note, ask] = [app.transcript.locator(".note").last(), page.getByRole("article")];

    await test.step("notes", async () => {
      await turn("Look around", [["notes.leave", { text: "The tax rate is out of date" }]]);
      const first = page.url();
      await run("/new");
      await expect(page).not.toHaveURL(first);
      await run("/notes");
      await expect(note.getByRole("listitem")).toHaveText(["The tax rate is out of date"]);
      await run("/notes clear");
      await expect(note).toContainText("There are no notes.");

      await turn("Delegate", [["subagents.run", { prompt: "Look" }]], async () => {
        const child = await model.nextCall();
        expect(child.tools).toContain("todos");
        expect(child.tools).not.toContain("notes.leave");
        child.finish("Looked.");
      });
    });

    await test.step("release", async () => {
      const release = ["release", { tag: "v1.0.0", notes: "A cart" }];
      const declined = await turn("Release it", [release], () => app.button("Not now", ask).click());
      expect(declined.turns.at(-1)).toContain("declined");
      expect(shop.git("tag")).toBe("");

      const approved = await turn("Release it after all", [release], async () => {
        await expect(ask).toContainText(/Release v1\.0\.0\?.*Add the cart/s);
        await expect(ask.getByRole("textbox")).toHaveValue("A cart");
        await ask.getByRole("textbox").fill("# A cart that adds up");
        await app.button("Release", ask).click();
      });
      expect(approved.turns.at(-1)).toContain("# A cart that adds up");
      expect(shop.git("tag", "--format=%(tag): %(contents)")).toBe("v1.0.0: # A cart that adds up");

      const script = shop.file("unattended.lua");
      fs.writeFileSync(script, 'print(perch.call("release", { tag = "v2", notes = "" }).text)');
      const stdout = "A release needs approval, and nobody can be asked here.\n";
      expect(await perch.run("lua", script).result).toEqual({ status: 0, stdout });
    });

    await test.step("guard", async () => {
      const blocked = await turn("Pin it", [["write", { path: "Cargo.lock", content: "pinned" }]]);
      expect(blocked.turns.at(-1)).toBe("Lock files are generated. Run the package manager instead.");
      expect(fs.existsSync(shop.file("Cargo.lock"))).toBe(false);

      const script = shop.file("slow.lua");
      const spy = 'perch.on("tool_call", function(call) print(call.arguments.timeout) return false end)';
      fs.writeFileSync(script, `${spy}\nperch.call("shell", { command = "true", timeout = 7000 })`);
      expect(await perch.run("lua", script).result).toEqual({ status: 0, stdout: "300\n" });
    });

    await test.step("renderer", async () => {
      await run("/show tools off");
      await expect(app.transcript.locator(".work")).toHaveCount(0);
      const listed = await turn("What is left?", [["todos", {}]]);
      expect(listed.turns.at(-1)).toBe("cart.js:1\t// TODO: round once");
      await expect(app.transcript.locator(".work").getByRole("cell")).toHaveText(["cart.js:1", "// TODO: round once"]);

      fs.appendFileSync(shop.file("cart.js"), "let total;\n");
      await run(shop.git("diff"));
      expect((await model.nextCall()).turns.at(-1)).toBe(shop.git("diff"));
      await expect(app.transcript.locator(".message .is-added")).toContainText("let total;");
    });
  });

  test("a rule answers a pane's routine asks, and leaves the rest", async ({ app, page, tmux, run }) => {
    await run("/reload");
    await expect(page.getByText(/Reloaded/)).toBeVisible();
    const commands = "'make test' 'make lint' 'make test && make deploy' 'make clean'";
    const menu = fs.readFileSync(MENU, "utf8").replace("'make first' 'make second' 'make third'", commands);
    const pane = tmux.start("build", `set -- digit\n${menu}`);
    await pane.wrote("chosen", "make test: 0\nmake lint: 0\n");
    await app.open("/");
    await expect(app.ask("build")).toContainText("make test && make deploy");
    await app.button("No", app.ask("build")).click();
    await pane.wrote("chosen", "make test: 0\nmake lint: 0\nmake test && make deploy: 2\n");
  });
});

test("the librarian has its own tools, and none that is shipped", async ({ perch, model, home, shop, begin, turn }) => {
  fs.cpSync(path.join(EXAMPLES, "librarian"), home, { recursive: true });
  // The example's config ends in its [defaults], where the model's name belongs.
  fs.appendFileSync(perch.configFile, model.config("defaults").replace("[defaults]\n", ""));
  await begin();
  const book = { title: "Middlemarch", opinion: "Loved it" };
  const last = await turn("I loved Middlemarch", [
    ["shelf.add", book],
    ["shelf.list", {}],
  ]);
  expect(last.tools).toEqual(["shelf.list", "shelf.add"]);
  expect(last.system).toContain("You are a librarian.");
  expect(last.turns.at(-2)).toBe("The shelf has 1 book.");
  expect(JSON.parse(last.turns.at(-1))).toEqual([book]);
  expect(JSON.parse(fs.readFileSync(shop.file("shelf.json"), "utf8"))).toEqual([book]);
});
