import fs from "node:fs";
import path from "node:path";
import { LIVE_AGENT } from "./support/agent.js";
import { expectAccessible } from "./support/axe.js";
import { signedIn } from "./support/pairing.js";
import { expect, test } from "./support/work.js";

const BUGS = ["total", "tax", "cart"];
const slowly = expect.configure({ timeout: 30_000 });
const example = (name) => fs.readFileSync(path.join(import.meta.dirname, "../docs/examples", name));

test.use({ settings: `[launchers]\nclaude = ${JSON.stringify(`exec bash -c 'exec -a claude ${LIVE_AGENT}'`)}\n` });

test("three bugs go to three agents on one approval, and the chat goes on through a restart", async ({
  chat,
  page,
  perch,
  model,
  repo,
  tmux,
  errors,
}) => {
  test.setTimeout(150_000);
  errors.allow(/WebSocket|ERR_CONNECTION|ERR_EMPTY/);
  repo.write("Makefile", "test:\n\ttest -f fixed\n");
  repo.sh("git add .; git commit -q -m check");
  await chat.begin(repo.root);
  const tasks = BUGS.map((bug) => ({
    launcher: "claude",
    branch: `fix-${bug}`,
    prompt: `Run: touch ${bug === "tax" ? "wrong" : "fixed"}`,
  }));
  (await chat.start("Take these three bugs, and tell me when the checks pass")).use(["panes.start", { tasks }]);
  await expect(page.locator(".subject")).toContainText(
    /1\. claude.*fix-total.*Check: make test.*fix-tax.*3\. claude.*fix-cart/s,
  );
  await chat.press(page.getByRole("button", { name: /^Allow( once)?$/ }));
  const started = await model.nextCall();
  expect(started.turns.at(-1).match(/Started in the pane/g)).toHaveLength(3);
  started.finish("They are at work.");

  const workers = chat.transcript.locator("a.child");
  await slowly(workers).toHaveText(BUGS.map((bug) => new RegExp(`fix-${bug}.*Needs you`)));
  await expectAccessible(page);
  const id = chat.id;
  await chat.press(workers.first());
  await expect(page).toHaveURL(/\/panes\//);
  await chat.enter(id);

  const end = async (bug, news) => {
    tmux.run("send-keys", "-t", `perch:fix-${bug}`, "1");
    const told = await model.nextCall();
    expect(told.turns.at(-1)).toContain(news);
    return told;
  };
  (await end("total", "Its check has passed.")).finish("One passes.");
  await expect(chat.transcript).toContainText("One passes.");
  await expect(chat.transcript.getByRole("link", { name: /^done: .*fix-total.*check has passed/ })).toBeVisible();
  await expect(workers).toHaveCount(2);

  await perch.stop();
  await perch.start();
  await chat.enter(id);
  await slowly(workers).toHaveText([/fix-/, /fix-/]);
  (await end("tax", "Its check has failed.")).finish("One fails.");
  const last = await end("cart", "Its check has passed.");
  expect(last.turns.filter((turn) => /has come to rest/.test(turn))).toHaveLength(3);
  last.use(["panes.finish", { pane: /pane (%\d+)/.exec(last.turns.at(-1))[1], how: "merge", message: "Fix the cart" }]);
  await expect(chat.approval).toContainText(/Merge .*shop · fix-cart.* into main\?.*The check has passed/s);
  await chat.press(chat.approval.getByRole("button", { name: /^Allow( once)?$/ }));
  await chat.finish(await model.nextCall(), "The cart is merged.");
  expect(repo.sh("git log -1 --format=%s; ls fixed")).toBe("Fix the cart\nfixed");
});

test("a live view takes keys and taps, redraws by itself, and returns a value", async ({ chat, page, home, tmux }) => {
  home.write("extensions/counter.lua", example("counter.lua"));
  await chat.begin();
  await chat.submit("/counter");
  await expect(chat.sheet.getByRole("heading", { name: /^0, after [1-9]/ })).toBeVisible();
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("ArrowUp");
  await expect(chat.sheet).toContainText("2, after");
  await chat.press(chat.button("One more (Up)"));
  await expect(chat.sheet).toContainText("3, after");
  await expectAccessible(page);
  await page.keyboard.press("d");
  await expect(chat.transcript).toContainText("You have counted 3.");
  await expect(chat.sheet).toBeHidden();

  tmux.start("build", "echo compiling; exec cat");
  await chat.submit("/watch");
  await expect(chat.sheet).toContainText("compiling");
  await page.keyboard.press("c");
  await expect(chat.message).toHaveValue(/^In the pane %\d+, $/);
});

test("an extension rebinds a key of the composer, and draws its own approval", async ({
  chat,
  page,
  home,
  model,
  shop,
}) => {
  for (const name of ["stash.lua", "announce.lua"]) home.write(`extensions/${name}`, example(name));
  await chat.begin();
  (await chat.start("Announce it")).use(["announce", { text: "**Version two** is out" }]);
  await expect(chat.approval.locator("strong")).toHaveText("Version two");
  await chat.press(chat.approval.getByRole("button", { name: /^(Post|Allow)/ }));
  await chat.finish(await model.nextCall(), "Posted.");
  expect(shop.read("ANNOUNCEMENTS.md")).toContain("Version two");

  await chat.message.fill("For later");
  await page.keyboard.press("Shift+Tab");
  await expect(chat.message).toHaveValue("");
  await page.keyboard.press("Shift+Tab");
  await expect(chat.message).toHaveValue("For later");
});

test("a schedule is read, edited, paused, renamed and run now, also with a workflow", async ({ chat, page, model }) => {
  await chat.open("/settings/schedules");
  for (const [label, text] of Object.entries({ Name: "triage", "Cron line": "0 9 * * 1", Prompt: "First" })) {
    await page.getByLabel(label, { exact: true }).fill(text);
  }
  await chat.press(chat.button("Add"));
  await chat.press(chat.button("Edit triage"));
  await expect(page.getByLabel("Cron line")).toHaveValue("0 9 * * 1");
  await page.getByLabel("Prompt", { exact: true }).fill("Second");
  await chat.press(chat.button("Save"));
  const row = page.locator(".schedule");
  await expect(row).toContainText("Second");
  await chat.press(chat.button("Pause triage"));
  await expect(row).toContainText("Paused");
  await chat.press(chat.button("Run now: triage"));
  const call = await model.nextCall();
  expect(call.turns[0]).toContain("Second");
  call.finish("ok");
  await expect(row).toContainText("Last: Done");

  await chat.press(chat.button("Edit triage"));
  await page.getByLabel("Name", { exact: true }).fill("digest");
  await page.getByLabel("Prompt", { exact: true }).fill("/workflow:digest");
  await chat.press(chat.button("Save"));
  await expect(row).toHaveText([/^digest.*Paused/]);
  await chat.press(chat.button("Run now: digest"));
  await expect(row).toContainText("Last: Done");
  await expectAccessible(page);
  await chat.press(row.getByRole("link"));
  await expect(chat.transcript).toContainText("No agent is at work");
});

const VIEWS = `
local view = perch.view
local lines = {}
perch.command({ name = "jot", description = "Jot", run = function()
  local function draw()
    local parts = {}
    for index, line in ipairs(lines) do parts[index] = view.text(line) end
    parts[#parts + 1] = view.form({ { name = "words", label = "Words" } })
    return view.stack(parts)
  end
  perch.ui.live({ title = "Jot", draw = draw, on_action = function(_, values) lines[#lines + 1] = values.words end })
end })
perch.command({ name = "poke", description = "Poke", run = function()
  lines[#lines + 1] = "Poked"
  perch.ui.redraw()
end })
perch.command({ name = "long", description = "Long", run = function()
  perch.ui.approve({ prompt = "Post it?", view = view.markdown(("- an item\\n"):rep(45)) })
end })
perch.command({ name = "dead", description = "Dead", run = function()
  perch.ui.approve({ prompt = "Post it?", view = view.button("Edit", "edit") })
end })
perch.key({ chord = "ctrl+enter", description = "Shout", run = function()
  perch.draft.set(perch.draft.get():upper())
end })
`;

test("a live view keeps what is typed when an event redraws it", async ({ chat, page, home, perch }) => {
  home.write("extensions/views.lua", VIEWS);
  const session = await chat.begin();
  await chat.submit("/jot");
  const field = chat.sheet.getByLabel("Words");
  await field.fill("Half a");
  const request = { data: { session, text: "/poke" }, headers: signedIn(page, perch.url) };
  await page.request.post("/api/v1/sessions/command", request);
  await expect(chat.sheet).toContainText("Poked");
  await page.keyboard.type(" thought");
  await chat.press(chat.button("Submit"));
  await expect(chat.sheet).toContainText("Half a thought");
  await expect(field).toHaveValue("");
});

test("an extension's long approval is answered only on a page of its own", async ({ chat, page, home, errors }) => {
  errors.allow(/status of 503/);
  home.write("extensions/views.lua", VIEWS);
  await chat.begin();
  await chat.submit("/dead");
  await expect(chat.notice).toContainText("takes no button or form");
  await chat.submit("/long");
  await expect(chat.approval).toContainText("Post it?");
  await expect(chat.button("Approve")).toHaveCount(0);
  await chat.press(page.getByRole("link", { name: "Read it all" }));
  await expect(page.getByText("an item")).toHaveCount(45);
  await expect(chat.button("Approve")).toBeVisible();
});

test("a comparison shows its workers, and a stopped workflow shows no step as running", async ({
  chat,
  home,
  repo,
}) => {
  test.setTimeout(90_000);
  home.write("workflows/ask.toml", "[[steps]]\nname = 'first'\nprompt = 'Look'");
  const id = await chat.begin(repo.root);
  await chat.start("/workflow:ask");
  await chat.press(chat.button("Stop"));
  await chat.turnEnded();
  await chat.enter(id);
  await expect(chat.transcript.locator(".step")).toHaveText(["waiting: first"]);

  await chat.submit("/workflow:compare claude,claude Run: true");
  await chat.press(chat.approval.getByRole("button", { name: /^Allow( once)?$/ }));
  await slowly(chat.transcript.locator("a.child")).toHaveText([/Needs you/, /Needs you/]);
});

test("Ctrl+Enter can be rebound", async ({ chat, page, home }) => {
  home.write("extensions/views.lua", VIEWS);
  await chat.begin();
  await chat.openMenu();
  await expect(chat.sheet).toContainText("Shout");
  await chat.closeSheet();
  await chat.message.fill("quiet");
  await page.keyboard.press("Control+Enter");
  await expect(chat.message).toHaveValue("QUIET");
});
