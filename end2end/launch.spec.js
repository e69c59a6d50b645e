import fs from "node:fs";
import { startLiveAgent } from "./support/agent.js";
import { expect, received, test } from "./support/work.js";

test.use({ settings: '[launchers]\ncount = "echo started >>got; exec sleep 600"\n' });

test("a folder is browsed to, and what cannot start says why", async ({ app, page, perch, repo, newPane, errors }) => {
  errors.allow(/status of 4\d\d .*panes\/create/);
  fs.mkdirSync(`${perch.home}/src/<b>notes`, { recursive: true });
  await newPane.open();
  await expect(newPane.folder).toHaveValue("~");
  await app.button("Browse").tap();
  for (const [row, folder] of [
    ["src", "~/src"],
    ["<b>notes", "~/src/<b>notes"],
    ["Up", "~/src"],
  ]) {
    await app.button(row, newPane.sheet).tap();
    await expect(newPane.folder).toHaveValue(folder);
  }

  await newPane.start({ launcher: "Shell", prompt: "echo ready", branch: "main" });
  await expect(newPane.problem).toHaveText("~/src is not in a git repository.");
  await newPane.start({ folder: "~/lost" });
  await expect(newPane.problem).toHaveText("There is no folder ~/lost, or it cannot be entered.");
  await newPane.fill({ folder: repo.root });
  await expect(newPane.sheet).toContainText("This branch exists, so the pane opens it.");
  await newPane.start({ branch: "work" });
  await expect(page).toHaveURL(/\/panes\/./);
  await expect(app.screen.getByText("ready", { exact: true })).toBeVisible();

  await newPane.open();
  await expect(newPane.folder).toHaveValue(repo.root);
  await expect(newPane.sheet.getByRole("radio", { name: "Shell" })).toBeChecked();
});

test("a pane is renamed, restarted and closed, each once confirmed", async ({ app, page, repo, newPane, errors }) => {
  errors.allow(/status of 409 .*panes\/close/);
  const [sheet, worktree] = [page.getByRole("dialog"), repo.worktree("work")];
  const choose = async (deed) => {
    await app.button("Pane actions").tap();
    await app.button(deed).tap();
  };
  await newPane.open();
  await newPane.start({ folder: repo.root, launcher: "count", branch: "work" });
  await received(worktree).toBe("started\n");

  for (const deed of ["Restart", "Close"]) {
    await choose(deed);
    await expect(sheet).toContainText("This ends what runs there");
    await app.button("Cancel").tap();
  }
  await choose("Rename");
  await sheet.getByLabel("Name").fill("counter");
  await app.button("Rename pane").tap();
  await expect(app.draft).toHaveAccessibleName("Text for counter");
  await received(worktree).toBe("started\n");

  await choose("Restart");
  await app.button("Restart pane").tap();
  await received(worktree).toBe("started\nstarted\n");
  await expect(sheet).toBeHidden();

  fs.writeFileSync(`${worktree}/draft.txt`, "unsaved");
  await choose("Close");
  await sheet.getByLabel("Also remove its worktree").check();
  await app.button("Close pane").tap();
  await expect(sheet.getByRole("alert")).toHaveText("The worktree stays: it has uncommitted changes.");
  fs.rmSync(`${worktree}/draft.txt`);
  await app.button("Close pane").tap();
  await expect(page).toHaveURL("/panes");
  await expect(app.rows).toHaveCount(0);
  expect(fs.existsSync(worktree)).toBe(false);
});

test("a saved quick reply is sent to an agent, and not offered to a shell", async ({ app, page, tmux }) => {
  const [agent] = await Promise.all([startLiveAgent("coder", tmux), tmux.shell("work")]);
  const replies = page.getByRole("group", { name: "Quick replies" }).getByRole("button");
  await app.openPane("coder");
  await app.draft.tap();
  await expect(replies).toHaveText(["Continue", "Run the tests", "Commit this"]);
  await page.getByRole("link", { name: "Edit the quick replies" }).tap();
  await page.getByLabel("One on each line").fill('Go on\n\n  Say "why"  ');
  await app.button("Save quick replies").tap();
  await expect(page.getByText("Saved.")).toBeVisible();

  await page.goBack();
  await app.draft.tap();
  await expect(replies).toHaveText(["Go on", 'Say "why"']);
  const [reply, field] = [await replies.last().boundingBox(), await app.draft.boundingBox()];
  expect(reply.y + reply.height).toBeLessThanOrEqual(field.y);
  await replies.last().tap();
  await agent.wrote("got", 'Say "why"\n');

  await app.openPane("work");
  await app.draft.tap();
  await expect(replies).toHaveCount(0);
});
