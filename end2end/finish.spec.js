import fs from "node:fs";
import path from "node:path";
import { startLiveAgent } from "./support/agent.js";
import { expectAccessible } from "./support/axe.js";
import { GitHub } from "./support/github.js";
import { pictureOf } from "./support/picture.js";
import { expect, hosted, received, test } from "./support/work.js";

const REFUSED = /status of 409 .*changes\//;

/** Puts the repository on the branch `task`, with a remote that looks like GitHub and is a folder. */
function branchOff(repo) {
  repo.sh("git init -q --bare ../bare; git remote add origin https://github.com/example/shop.git");
  repo.sh('git config "url.$(cd ../bare; pwd).pushInsteadOf" https://github.com/example/shop.git');
  repo.sh("git switch -q -c task; echo notes >notes.txt");
}

async function openChanges({ app, tmux, repo, changes }) {
  const agent = await startLiveAgent("coder", tmux, repo.root);
  await app.openPane("coder");
  await changes.tab.tap();
  await expect(changes.bar).toBeVisible();
  return agent;
}

test("a hook is shown first, and its failure keeps the message and goes to the agent", async ({
  app,
  page,
  tmux,
  repo,
  changes,
  errors,
}) => {
  errors.allow(REFUSED);
  repo.sh(
    "echo notes >notes.txt; printf '#!/bin/sh\\necho No notes, please; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/*-commit",
  );
  await openChanges({ app, tmux, repo, changes });
  await changes.step("Commit");
  await expect(changes.sheet.locator(".unseen")).toContainText([".git/hooks/pre-commit"]);
  await expect(changes.sheet.getByLabel("Message")).toHaveValue("Add notes.txt");
  await changes.sheet.getByLabel("Message").fill("Keep notes");
  await expectAccessible(page);
  await app.button("Commit").tap();
  await expect(changes.sheet.getByRole("alert")).toContainText("Nothing was committed");
  await expect(changes.sheet.getByLabel("Output")).toHaveText("No notes, please");
  await expect(changes.sheet.getByLabel("Message")).toHaveValue("Keep notes");
  await expectAccessible(page);
  await app.button("Hand this to the agent").tap();
  await received(repo.root).toContain("> No notes, please");

  await app.button("Close", changes.sheet).tap();
  await changes.step("Commit");
  repo.sh("echo unseen >>notes.txt");
  await app.button("Commit").tap();
  await expect(changes.sheet.getByRole("alert")).toContainText("The files have changed since they were shown");
  await app.button("Look at the changes").tap();
  await expect(changes.line("unseen")).toBeVisible();
});

test("work is committed while a check runs, and a long branch's name fits its button", async ({
  app,
  page,
  tmux,
  repo,
  changes,
}) => {
  const base = "release/2027-the-long-awaited-checkout-experience";
  repo.sh(
    `git branch ${base}; git switch -q -c task; git config branch.task.perch-base ${base}; echo notes >notes.txt`,
  );
  await openChanges({ app, tmux, repo, changes });
  await changes.step("Commands");
  await changes.sheet.getByLabel("Check").fill("sleep 600");
  await app.button("Save commands").tap();
  await expect(changes.bar).toContainText("Check not run");
  await app.button("Run the check").tap();
  const checks = () => tmux.run("list-windows", "-a");
  await expect.poll(checks).toContain("Check task");
  await changes.take("Commit");
  await expect(changes.sheet).toContainText("Committed.");
  await expect(changes.bar).toContainText("Running the check");

  await changes.step(`Merge into ${base}`);
  await expect(changes.sheet).toContainText("The check is still running.");
  const merge = app.button(`Merge into ${base}`, changes.sheet);
  await expect(merge).toBeInViewport({ ratio: 1 });
  expect(await merge.evaluate((button) => button.scrollWidth <= button.clientWidth)).toBe(true);
  await expectAccessible(page);
});

test("a conflict is named beforehand, and handed to the agent", async ({ app, tmux, repo, changes }) => {
  repo.sh("git branch task; echo theirs >cart.js; git commit -q -a -m theirs; git switch -q task; echo ours >cart.js");
  await openChanges({ app, tmux, repo, changes });
  await expect(changes.bar).toContainText("0 ahead, 1 behind main");
  await changes.step("Merge into main");
  await expect(changes.sheet).toContainText("Conflicts in cart.js");
  await app.button("Have the agent resolve it").tap();
  await received(repo.root).toMatch(/conflicts with `main`.*> cart\.js/s);
});

test("the real gh opens a pull request once, whose link and checks are shown", async ({
  app,
  page,
  perch,
  tmux,
  repo,
  changes,
}) => {
  const github = new GitHub();
  await github.start(perch.home);
  branchOff(repo);
  // The panes that Perch opens have the environment of their tmux server.
  tmux.env = { ...tmux.env, HOME: perch.home, XDG_CONFIG_HOME: path.join(perch.home, ".config") };
  await openChanges({ app, tmux, repo, changes });
  await changes.step("Create pull request");
  await changes.sheet.getByLabel("Message").fill("Keep notes\n\nThey help.");
  await app.button("Create pull request").tap();
  await expect(changes.sheet).toContainText("The pull request is open.");
  const request = page.getByRole("list", { name: "Pull request" });
  await expect(request.getByRole("listitem")).toHaveText([/#7open/, "unitPassed", "lintFailed", "deployRunning"]);
  await expect(request.getByRole("link")).toHaveAttribute("href", "https://github.com/example/shop/pull/7");
  await expectAccessible(page);
  expect(repo.sh("git -C ../bare log -1 --format=%s task")).toBe("Keep notes");

  await changes.take("Create pull request");
  await expect(changes.sheet).toContainText("The pull request is open.");
  expect(github.created).toMatchObject([
    { title: "Keep notes", body: "They help.", headRefName: "task", baseRefName: "main" },
  ]);
  github.stop();
});

/** Its host has every program of this machine but `gh`. */
const withoutGh = hosted.extend({
  async sshd({ sshd }, use) {
    const taken = new Set(["gh", ...fs.readdirSync(sshd.bin)]);
    for (const folder of process.env.PATH.split(path.delimiter).filter((folder) => fs.existsSync(folder))) {
      for (const name of fs.readdirSync(folder).filter((name) => !taken.has(name))) {
        fs.symlinkSync(path.join(folder, name), path.join(sshd.bin, name));
        taken.add(name);
      }
    }
    fs.writeFileSync(path.join(sshd.home, ".profile"), `PATH=${sshd.bin}\n`);
    sshd.setPath(sshd.bin);
    await use(sshd);
  },
});

withoutGh("without gh, the branch is pushed and the address to open is given", async ({ app, repo, changes }) => {
  branchOff(repo);
  await app.open(`/panes?host=box&folder=${repo.root}`);
  await changes.take("Create pull request");
  await expect(changes.sheet).toContainText(
    "Pushed to origin. No pull request was opened, since gh is not installed there.",
    { timeout: 20_000 },
  );
  await expect(changes.sheet.getByRole("link")).toHaveAttribute(
    "href",
    "https://github.com/example/shop/compare/main...task?expand=1",
  );
  expect(repo.sh("git -C ../bare log -1 --format=%s task")).toBe("Add notes.txt");
});

test("a picture shows before and after, a file is reverted and brought back, and a turn has its own changes", async ({
  app,
  page,
  tmux,
  repo,
  changes,
}) => {
  await app.open("/");
  repo.write("home.png", await pictureOf(page, "teal", 200));
  repo.sh("git add .; git commit -q -m picture");
  repo.write("home.png", await pictureOf(page, "coral", 300));
  const agent = await openChanges({ app, tmux, repo, changes });
  const widths = () => changes.panel.locator("img").evaluateAll((all) => all.map((image) => image.naturalWidth));
  await expect.poll(widths).toEqual([200, 300]);

  await app.button("Revert home.png").tap();
  await expect(changes.panel).toContainText("Everything is committed.");
  await app.button("Undo the revert of home.png").tap();
  await expect.poll(widths).toEqual([200, 300]);

  agent.enter("Work: on the notes");
  await expect(page.locator(".pane-bar")).toContainText("Working");
  repo.write("notes.txt", "notes\n");
  agent.finish();
  await expect(changes.paths).toHaveText(["home.png", "notes.txt"]);
  await app.button("Last turn").tap();
  await expect(changes.paths).toHaveText(["notes.txt"]);
});

test("a worktree without a pane is listed, discarded and brought back", async ({ app, page, repo, changes }) => {
  repo.sh("git worktree add -q -b left ../left; echo draft >../left/draft.txt");
  await app.open(`/panes?worktrees=${repo.root}`);
  const row = page.getByRole("list", { name: "Worktrees" }).getByRole("link", { name: /^left/ });
  await expect(row).toContainText("No pane");
  await expectAccessible(page);
  await row.tap();
  await expect(changes.paths).toHaveText(["draft.txt"]);
  await changes.take("Discard");
  await expect(app.button("Bring back left")).toBeVisible();
  await expect(row).toBeHidden();
  await app.button("Bring back left").tap();
  await expect(row).toBeVisible();
  expect(repo.sh("cat ../left/draft.txt")).toBe("draft");
});

test("a path in a reply opens its file, from where the folder is browsed and downloaded from", async ({
  chat,
  page,
  repo,
  errors,
}) => {
  errors.allow(/status of 403 .*files\/read/);
  repo.write("docs/a b.md", "# Guide\n\n<script>alert(1)</script>\n\nSee [the cart](../cart.js).\n");
  repo.write("docs/data.bin", Buffer.from([0, 255, 254, 1]));
  repo.write(".env", "KEY=secret\n");
  await chat.begin();
  (await chat.start("Where is it?")).finish("It is in `cart.js:2`, and not in `./.env.local`.");
  await chat.transcript.getByRole("link", { name: "cart.js:2" }).tap();
  await expect(chat.sheet.locator(".is-meant")).toHaveText("return round(round(sum(items)));");
  await expect(chat.sheet.locator(".keyword").first()).toBeVisible();
  await expectAccessible(page);

  const enter = (name) => chat.sheet.getByRole("link", { name, exact: true }).tap();
  await enter("Up one folder");
  await expect(chat.sheet.getByRole("listitem")).toHaveText(["docs", "cart.js"]);
  await enter("docs");
  await enter("a b.md");
  await expect(chat.sheet.getByRole("heading", { name: "Guide" })).toBeVisible();
  await expect(chat.sheet).toContainText("<script>alert(1)</script>");
  await enter("the cart");
  await expect(chat.sheet).toContainText("export function total");
  await page.goBack();
  await page.goBack();
  await enter("data.bin");
  const [download] = await Promise.all([page.waitForEvent("download"), chat.button("Download 4 B").tap()]);
  expect([download.suggestedFilename(), [...fs.readFileSync(await download.path())]]).toEqual([
    "data.bin",
    [0, 255, 254, 1],
  ]);

  await chat.closeSheet();
  await chat.transcript.getByRole("link", { name: "./.env.local" }).tap();
  await expect(chat.sheet.getByRole("alert")).toContainText("is hidden");
});
