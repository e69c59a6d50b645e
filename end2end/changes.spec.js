import fs from "node:fs";
import { startLiveAgent } from "./support/agent.js";
import { DESKTOP, PHONE } from "./support/screens.js";
import { expect, received, test } from "./support/work.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const ROUND_ONCE = "sed 's/round(sum(items))/sum(items)/' cart.js >new; mv new cart.js";

test("each kind of change is shown, as text, and side by side if there is room", async ({
  app,
  page,
  tmux,
  repo,
  changes,
}) => {
  repo.sh("seq 20 >old.txt; echo gone >gone.txt; git add .; git commit -q -m second; git switch -q -c work");
  repo.sh(`git mv old.txt moved.txt; git rm -q gone.txt; printf '\\0' >logo.bin; ${ROUND_ONCE}`);
  repo.write(`${MARKUP}.html`, `${MARKUP}\n`);
  await Promise.all([startLiveAgent("coder", tmux, repo.root), tmux.shell("elsewhere")]);
  await app.openPane("coder");
  await expect(changes.tab).toHaveText("Changes 5");
  await changes.tab.tap();
  const heads = {
    [`${MARKUP}.html`]: "New+1 −0",
    "cart.js": "+1 −1",
    "gone.txt": "Deleted+0 −1",
    "logo.bin": "NewBinary",
    "moved.txt": "Renamed from old.txt+0 −0",
  };
  const shown = Object.entries(heads).map((head) => head.join(""));
  await expect(changes.panel.locator(".file-head")).toHaveText(shown);
  await changes.file("logo.bin").getByRole("button").tap();
  await expect(changes.file("logo.bin")).toContainText("A binary file has no lines to show.");
  await expect(changes.line(MARKUP).locator("code")).toHaveText(MARKUP);
  await changes.comment(MARKUP, MARKUP);
  await expect(changes.comments).toHaveText([MARKUP]);
  await expect(page.locator("main img")).toHaveCount(0);

  const boxes = () => Promise.all(["round(round", "return round(sum"].map((code) => changes.line(code).boundingBox()));
  const [above, below] = await boxes();
  expect([below.x, below.y > above.y]).toEqual([above.x, true]);
  expect(below.x + below.width).toBeLessThanOrEqual(PHONE.viewport.width);
  await page.setViewportSize(DESKTOP.viewport);
  const [left, right] = await boxes();
  expect([right.y, right.x > left.x]).toEqual([left.y, true]);

  repo.sh("git add .; git commit -q -m third");
  await expect(changes.panel).toContainText("Everything is committed.");
  await app.button("Since main").tap();
  await expect(changes.panel.locator(".file-head")).toHaveText(shown);

  await app.openPane("elsewhere");
  await changes.tab.tap();
  await expect(changes.panel).toContainText("This folder is not in a git repository.");
});

test("50,000 lines load file by file, and comments outlive a reload", async ({ app, page, tmux, repo, changes }) => {
  repo.sh('for name in a b c d e; do seq -f "$name%g;" 10000 >$name.txt; done');
  await startLiveAgent("coder", tmux, repo.root);
  const fetched = [];
  page.on("request", (request) => request.url().endsWith("changes/diff") && fetched.push(request.postDataJSON().path));
  const unfold = (name) => changes.file(name).locator(".file-head").tap();
  await app.openPane("coder");
  await changes.tab.tap();
  await expect(changes.panel.locator(".changes-total")).toHaveText("5 files+50000 −0");
  await unfold("c.txt");
  await expect(changes.lines).toHaveCount(1000);
  await changes.comment("c7;", "Too early");
  await changes.comment("c8;", "Never mind");
  await changes.panel.getByRole("button", { name: /^Show more \(9,?000 lines left\)/ }).tap();
  await expect(changes.lines).toHaveCount(2000);
  await changes.comment("c1500;", "Too late");
  expect(new Set(fetched)).toEqual(new Set(["c.txt"]));

  await app.reload();
  await changes.tab.tap();
  await changes.panel.getByText("3 comments").tap();
  await app.button("Delete the comment on c.txt:8").tap();
  await unfold("c.txt");
  await expect(changes.comments).toHaveText(["Too early"]);
  await changes.send();
  const review = "Review comments on your changes:\n\nc.txt:7\n> c7;\nToo early\n\nc.txt:1500\n> c1500;\nToo late\n";
  await received(repo.root).toBe(review);
  await expect(app.button("Send review")).toBeHidden();
});

test("the list refreshes by itself, and a comment follows its line", async ({ app, tmux, repo, changes }) => {
  repo.sh("seq -f 'step %g;' 20 >steps.txt");
  await startLiveAgent("coder", tmux, repo.root);
  await app.openPane("coder");
  await changes.tab.tap();
  await changes.comment("step 18;", "Too late");

  repo.sh("sed -i '1i a\\nb\\nc' steps.txt; echo new >notes.txt");
  await expect(changes.paths).toHaveText(["notes.txt", "steps.txt"]);
  await expect(changes.line("step 18;")).toContainText("21");
  await expect(changes.comments).toHaveText(["Too late"]);

  repo.sh("sed -i '1i d' steps.txt");
  await changes.send();
  await received(repo.root).toBe("Review comments on your changes:\n\nsteps.txt:22\n> step 18;\nToo late\n");
});

test.describe("on a wide screen", () => {
  test.use({ ...DESKTOP, viewport: { width: 1440, height: 900 } });

  test("the changes are a column beside the page, until it is closed", async ({ app, page, tmux, repo }) => {
    repo.sh("echo new >notes.txt");
    await startLiveAgent("coder", tmux, repo.root);
    await app.openPane("coder");
    const column = page.getByRole("group", { name: "Changes" });
    await expect(column).toContainText("notes.txt");
    await expect(app.screen).toBeInViewport();
    await app.button("Close the changes").click();
    await expect(column).toBeHidden();
  });
});

test.describe("where edits need no approval", () => {
  test.use({ settings: '[permissions]\nmode = "accept-edits"\n' });

  test("a chat works in a worktree, takes a review, and gives it up", async ({
    chat,
    page,
    model,
    repo,
    changes,
    errors,
  }) => {
    errors.allow(/status of 409 .*changes\/remove_worktree/);
    await chat.open("/chats/new");
    await page.getByLabel("Folder").fill(repo.root);
    await page.getByLabel("New branch").fill("once");
    await chat.turn("Round once", ["edit", { path: "cart.js", old: "round(sum(items))", new: "sum(items)" }]);
    await expect(changes.tab).toHaveText("Changes 1");
    expect(repo.sh("git status --porcelain")).toBe("");

    await changes.tab.tap();
    await expect(changes.panel.locator(".branch")).toHaveText("once");
    await changes.comment("round(round", "Was this needed?");
    await changes.send();
    const call = await model.nextCall();
    expect(call.turns.at(-1)).toContain("cart.js:2 (removed)\n> return round(round(sum(items)));\nWas this needed?");
    await page.locator(".tabs label", { hasText: "Chat" }).tap();
    await chat.finish(call, "It was not.");

    await changes.tab.tap();
    await chat.button("Remove this worktree…").tap();
    await chat.button("Remove worktree").tap();
    await expect(chat.sheet.getByRole("alert")).toHaveText("The worktree stays: it has uncommitted changes.");
    repo.sh(`git -C "${repo.worktree("once")}" commit -q -a -m once; git merge -q once`);
    // An open file is fetched again along with the list, and finds its folder gone.
    errors.allow(/status of 400 .*changes\/diff/);
    await chat.button("Remove worktree").tap();
    await expect(changes.panel).toContainText("No repository");
    expect(fs.existsSync(repo.worktree("once"))).toBe(false);
  });
});
