import fs from "node:fs";
import path from "node:path";
import { LIVE_AGENT } from "./support/agent.js";
import { expectAccessible } from "./support/axe.js";
import { freePort, startNginx } from "./support/nginx.js";
import { Changes, expect, hosted, NewPane, received } from "./support/work.js";

const VITE = path.join(import.meta.dirname, "../node_modules/vite");
const PROMPT = "Greet the visitor by name";
const greeting = (words) => `export const greeting = "${words}";\n`;

/** Perch and its previews are each behind a tunnel of their own, as for a phone. */
const test = hosted.extend({
  publicUrl: async ({}, use) => use(`https://localhost:${await freePort()}`),
  preview: async ({}, use) => use({ url: `https://localhost:${await freePort()}`, port: await freePort() }),

  async config({ config, preview }, use) {
    const launchers = `[launchers]\nclaude = ${JSON.stringify(`exec bash -c 'exec -a claude ${LIVE_AGENT}'`)}\n`;
    await use(
      `${config}${launchers}[server]\npreview_url = "${preview.url}"\npreview_listen = "127.0.0.1:${preview.port}"\n`,
    );
  },

  async baseURL({ folder, perch, preview }, use) {
    const stop = await startNginx(path.join(folder, "nginx"), perch, [preview.url, `http://127.0.0.1:${preview.port}`]);
    await use(perch.publicUrl);
    await stop();
  },
});
test.use({ ignoreHTTPSErrors: true, serviceWorkers: "block" });

/** Its one dependency is the Vite that these tests have installed, so `npm install` needs no network. */
function writeViteProject(repo) {
  const scripts = { dev: "vite", test: "grep -q Ada greeting.js && vite build" };
  repo.write("package.json", JSON.stringify({ type: "module", scripts, devDependencies: { vite: `file:${VITE}` } }));
  repo.write(".npmrc", "offline=true\naudit=false\nignore-scripts=true\nupdate-notifier=false\n");
  repo.write("index.html", '<!doctype html><h1></h1><input /><script type="module" src="/main.js"></script>');
  repo.write("greeting.js", greeting("Hello"));
  repo.write(
    "main.js",
    `import * as first from "./greeting.js";
    const show = ({ greeting }) => (document.querySelector("h1").textContent = greeting + " at " + import.meta.env.VITE_SHOP);
    show(first);
    if (import.meta.hot) import.meta.hot.accept("./greeting.js", show);`,
  );
  repo.write(".gitignore", "node_modules\ndist\n.env\n");
  repo.write(".env", "VITE_SHOP=the shop\n");
  repo.sh("git add .; git commit -q -m Vite");
}

for (const host of ["This machine", "box"]) {
  test(`a phone takes a Vite project from a prompt to a merged branch, on ${host}`, async ({
    visitor: app,
    page,
    perch,
    preview,
    repo,
    tmux,
    box,
    errors,
  }) => {
    test.setTimeout(180_000);
    errors.allow(new RegExp(new URL(preview.url).host), /status of 409 .*changes\/check/, /status of 404 .*changes\//);
    const slowly = expect.configure({ timeout: 40_000 });
    const [newPane, changes] = [new NewPane(app), new Changes(app)];
    const worktree = repo.worktree("greet-visitor-by-name");
    writeViteProject(repo);
    await page.goto(perch.link);
    await app.button("Pair").tap();
    await app.link();

    await test.step("a project, a prompt and one tap", async () => {
      await newPane.open(host);
      await newPane.fill({ folder: repo.root, launcher: "claude", prompt: PROMPT });
      await expect(newPane.sheet.getByLabel("Set-up")).toHaveValue("npm install --no-package-lock");
      await expect(newPane.sheet.getByLabel("Copy")).toHaveValue(".env");
      await expectAccessible(page);
      await newPane.start({});
      await slowly.poll(() => fs.existsSync(`${worktree}/got`)).toBe(true);
      await received(worktree).toBe(`${PROMPT}\n`);
      (host === "box" ? box : tmux).pane("perch").press("C-f");
    });

    await test.step("the app runs, and reloads in place", async () => {
      await changes.tab.tap();
      await app.button("Run the app").tap();
      const open = changes.panel.getByRole("button", { name: /^Open :\d+/ });
      await slowly(open).toBeVisible();
      await open.tap();
      const frame = page.frameLocator("iframe");
      await slowly(frame.getByRole("heading")).toHaveText("Hello at the shop");
      await frame.getByRole("textbox").fill("kept");
      fs.writeFileSync(`${worktree}/greeting.js`, greeting("Hello, you"));
      await expect(frame.getByRole("heading")).toHaveText("Hello, you at the shop");
      await expect(frame.getByRole("textbox")).toHaveValue("kept");

      const reach = () =>
        [() => parent.document, () => (parent.location = "/")].map((deed) => {
          try {
            return deed() && "reached";
          } catch {
            return `${localStorage.length} ${document.cookie}`;
          }
        });
      expect(await frame.locator("body").evaluate(reach)).toEqual(["0 ", "0 "]);
      await app.button("Close", page.getByRole("dialog")).tap();
    });

    await test.step("a failed check goes to the agent", async () => {
      await app.button("Run the check").tap();
      await slowly(changes.bar).toContainText("Check failed");
      await app.button("Ask to fix").tap();
      await received(worktree).toContain("check fails: `npm run test` ends with status 1.");
      fs.writeFileSync(`${worktree}/greeting.js`, greeting("Hello, Ada"));
      await slowly(changes.bar).toContainText("Changed since the check");
      await app.button("Run the check").tap();
      await slowly(changes.bar).toContainText("Check passed");
      await expectAccessible(page);
    });

    await test.step("merge, and clean up", async () => {
      await changes.step("Merge into main");
      await expect(changes.sheet).toContainText("Commits first. No conflicts");
      await changes.sheet.getByLabel("Message").fill("Greet by name");
      await expectAccessible(page);
      await app.button("Merge into main").tap();
      await slowly(changes.sheet).toContainText("Merged into main.");
      expect(repo.sh("git log -1 --format=%s; git status --porcelain; cat greeting.js")).toBe(
        `Greet by name\n${greeting("Hello, Ada").trim()}`,
      );
      await changes.take("Clean up");
      await slowly(page).toHaveURL(/worktrees=/);
      await slowly(page.getByRole("list", { name: "Discarded" })).toContainText("greet-visitor-by-name");
      // All that is left is the agent's own ignored file, which has been set aside.
      expect(repo.sh("find ../*.worktrees -type f; git branch")).toBe(
        "../shop.worktrees/greet-visitor-by-name.kept/got\n* main",
      );
      await expect(app.rows).toHaveCount(0);
    });
  });
}
