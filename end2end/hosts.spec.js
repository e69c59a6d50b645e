import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { startRecordedAgent } from "./support/recorded-agent.js";
import { DESKTOP } from "./support/screens.js";
import { expect, hosted as test, received } from "./support/work.js";

test("a phone starts an agent on another machine, approves, and reviews", async ({
  app,
  page,
  repo,
  newPane,
  changes,
}) => {
  const [prompt, worktree] = ["Run: sed -i.old 's/round(sum(items))/sum(items)/' cart.js", repo.worktree("fix-total")];
  const navigation = page.getByRole("navigation");

  await test.step("start it in a new worktree", async () => {
    await newPane.open("box");
    await newPane.start({ folder: repo.root, launcher: "Claude Code", prompt, branch: "fix-total" });
    await expect(app.draft).toHaveAccessibleName(/ on box$/);
    await received(worktree).toBe(`${prompt}\n`);
  });

  await test.step("answer its approval from the inbox", async () => {
    await app.back();
    await navigation.getByRole("link", { name: "Inbox" }).tap();
    await expect(app.ask("box")).toContainText("round(sum(items))");
    await app.button("Allow once", app.ask("box")).tap();
    await expect(app.button("Allow once")).toBeHidden();
  });

  await test.step("read the diff", async () => {
    await navigation.getByRole("link", { name: "Panes" }).tap();
    await app.rows.filter({ hasText: "box" }).tap();
    await changes.tab.tap();
    await expect(changes.panel.locator(".branch")).toHaveText("fix-total");
    await expect(changes.file("cart.js")).toContainText("+1 −1");
    await expect(changes.file("cart.js").locator(".is-removed code")).toHaveText("return round(round(sum(items)));");
    await expect(changes.file("cart.js").locator(".is-added code")).toHaveText("return round(sum(items));");
    expect(repo.sh("git status --porcelain")).toBe("");
  });

  await test.step("send a comment back", async () => {
    await changes.comment("return round(sum", "Round half to even.");
    await changes.send();
    const review = "Review comments on your changes:\n\ncart.js:2\n> return round(sum(items));\nRound half to even.";
    await received(worktree).toBe(`${prompt}\n${review}\n`);
    await expect(changes.comments).toHaveCount(0);
  });
});

test("an agent on another machine has its conversation, and an ask that is whole", async ({ app, page, box }) => {
  const agent = await startRecordedAgent("far", box);
  agent.playTo("answer");
  await app.open("/panes");
  await expect(app.rows).toContainText("Finished");
  await app.rows.tap();
  await expect(page.locator(".pane-conversation")).toContainText("It adds prices.");
  agent.playTo("long");
  await page.getByRole("link", { name: "Read it all" }).tap();
  await expect(page.getByRole("region", { name: "What is asked" })).toContainText("rm -r build");
});

test("an unknown host key and a missing tmux are named", async ({ app, perch, sshd, newPane, errors }) => {
  errors.allow(/status of 50\d .*(panes\/(options|create)|projects\/describe)/);
  await perch.stop();
  sshd.setKnown(false);
  for (const program of ["sh", "uname", "printf"]) {
    fs.symlinkSync(execFileSync("which", [program], { encoding: "utf8" }).trim(), path.join(sshd.bin, program));
  }
  sshd.setPath(sshd.bin);
  await perch.start();

  await newPane.open("box");
  await expect(newPane.problem).toContainText(/The host key of box is not known\. Run ssh .* box on Perch's machine/);
  await expect(app.button("Start")).toBeDisabled();
  await app.button("Close").tap();
  await expect(app.alert).toContainText("The host key of box is not known.");

  sshd.setKnown(true);
  await newPane.open("box");
  await expect(newPane.problem).toContainText("tmux is not installed on box");
  await app.button("Close").tap();
  await expect(app.alert).toContainText("tmux is not installed on box");
});

test("a lost host's cards are greyed and take no answer, until it returns", async ({
  app,
  page,
  tmux,
  box,
  sshd,
  errors,
}) => {
  errors.allow(/status of 503 .*(panes\/seen|changes\/list)/);
  const [far, near] = [box.menu("deploy"), tmux.menu("build")];
  await app.open("/");
  const no = app.button("No", app.ask("deploy"));
  await expect(no).toBeEnabled();
  sshd.cut();
  await expect(app.ask("deploy")).toContainText("Out of reach");
  await expect(no).toBeDisabled();
  await app.button("No", app.ask("build")).tap();
  await near.wrote("chosen", "make first: 2\n");

  await page.getByRole("navigation").getByRole("link", { name: "Panes" }).tap();
  await expect(app.alert).toContainText(/box .* Perch keeps trying\./);
  await expect(app.card("deploy")).toHaveClass(/is-lost/);
  await expect(app.card("build")).not.toHaveClass(/is-lost/);
  await app.card("deploy").tap();
  await expect(app.draft).toHaveAttribute("placeholder", "Out of reach");
  await expect(app.button("Enter", app.bar)).toBeDisabled();
  await expect(app.button("No")).toBeDisabled();

  sshd.mend();
  await app.button("No").tap({ timeout: 20_000 });
  await far.wrote("keys", "3\n");
  await app.back();
  await expect(app.card("deploy")).not.toHaveClass(/is-lost/);
  await expect(app.alert).toBeHidden();
});

test.describe("on a desktop", () => {
  test.use(DESKTOP);

  test("the sidebar narrows the list to a host, also after a reload", async ({ app, page, tmux, box }) => {
    await Promise.all([box.shell("far"), tmux.shell("near")]);
    await app.open("/panes");
    await app.expectPanes(["far", "near"]);
    for (const [name, label] of Object.entries({ "box 1": "far", "This machine 1": "near" })) {
      await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
      await app.expectPanes([label]);
      await app.reload();
      await app.expectPanes([label]);
      await expect(page.locator(".nav-hosts [aria-current]")).toHaveAccessibleName(name);
    }
  });
});
