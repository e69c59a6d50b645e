import fs from "node:fs";
import path from "node:path";
import { expectAccessible } from "./support/axe.js";
import { expect, test } from "./support/fixtures.js";
import { startRecordedAgent } from "./support/recorded-agent.js";

/** An agent at rest that steps through its modes on Shift+Tab, and writes down every other key. */
const AGENT_WITH_MODES = String.raw`
stty -icanon -echo
exec -a claude bash -c '
mode() { case $1 in 0) echo manual mode on;; 1) echo accept edits on;; 2) echo plan mode on;; esac; }
at=0; rule=$(printf "─%.0s" {1..60})
while printf "\e[H\e[J%s\n> \n%s\n  %s\e[2;3H" "$rule" "$rule" "$(mode $at)"; IFS= read -rsn1 key; do
  [ "$key" = Z ] && at=$(((at + 1) % 3))
done'`;

test("a long ask is read from its start on a page of its own, above its decision", async ({ app, page, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("long");
  await app.openPane("shop");
  await expect(app.button("Allow once")).toBeHidden();
  await page.getByRole("link", { name: "Read it all" }).tap();

  const text = page.getByRole("region", { name: "What is asked" });
  await expect(text.getByText("rm -r build")).toBeInViewport();
  const decision = page.getByRole("group", { name: "Decision" });
  await expect(decision.locator(".is-default")).toHaveText(/Yes$/);
  await expect(decision.getByRole("button", { name: /\d+ more lines/ })).toBeInViewport();
  await expectAccessible(page);
  await text.evaluate((region) => region.scrollTo(0, region.scrollHeight));
  await expect(decision.getByRole("button", { name: /more line/ })).toBeHidden();

  agent.playTo("refused");
  await expect(app.draft).toHaveAccessibleName("Text for shop");
});

test("a standing grant shows its own words first, and is never the highlighted option", async ({ app, page, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("approval");
  await app.open("/");
  await expect(app.ask("shop").locator(".option")).toHaveText([/Allow once/, /Always…/, /Deny…/]);
  await app.button("Always…").tap();
  await expect(
    app
      .ask("shop")
      .getByRole("button", { name: /^Yes, and/ })
      .first(),
  ).toBeVisible();
  await expect(page.locator(".is-default")).toHaveText([/Allow once/]);

  agent.playTo("plan");
  await expect(app.ask("shop")).toContainText("2. Check codes");
  await expect(page.locator(".is-default")).toHaveText([/manually approve/]);
});

test("a pane's page is mostly content, and has its own ask on every tab", async ({ app, page, tmux }) => {
  const agent = await startRecordedAgent("shop", tmux);
  agent.playTo("answer");
  await app.open("/panes");
  await expect(app.card("shop")).toContainText("Explain the cart");
  await app.card("shop").tap();
  const share = async (region) => (await region.boundingBox()).height / page.viewportSize().height;
  expect(await share(page.getByRole("region", { name: "Conversation" }))).toBeGreaterThan(0.7);
  await app.tab("Terminal");
  expect(await share(app.screen)).toBeGreaterThan(0.7);
  expect(await app.screen.evaluate((screen) => screen.scrollWidth - screen.clientWidth)).toBeLessThanOrEqual(1);
  await app.button("Zoom in").tap();
  await expect
    .poll(() => app.screen.evaluate((screen) => screen.scrollWidth / screen.clientWidth))
    .toBeGreaterThan(1.4);

  agent.playTo("approval");
  for (const tab of ["Conversation", "Changes", "Terminal"]) {
    await app.tab(tab);
    await expect(app.button("Allow once")).toBeInViewport();
    await expectAccessible(page);
  }
});

test("the composer breaks lines, completes commands and files, and switches the mode", async ({ app, page, tmux }) => {
  const pane = tmux.start("shop", AGENT_WITH_MODES);
  fs.mkdirSync(path.join(pane.folder, ".claude/commands"), { recursive: true });
  fs.writeFileSync(path.join(pane.folder, ".claude/commands/ship-it.md"), "Ship it.");
  fs.writeFileSync(path.join(pane.folder, "cart.js"), "");
  await pane.shows("manual mode on");
  await app.openPane("shop");
  await app.tab("History");
  await expect(page.getByRole("group", { name: "Quick replies" })).toBeHidden();
  await app.draft.tap();
  await expect(page.getByRole("group", { name: "Quick replies" })).toBeVisible();

  await app.draft.fill("/shi");
  await page.getByRole("option", { name: "/ship-it" }).tap();
  await app.draft.press("Enter");
  await page.keyboard.type("see @crt");
  await page.getByRole("option", { name: "@cart.js" }).tap();
  await expect(app.draft).toHaveValue("/ship-it \nsee @cart.js ");

  await app.button("Mode: Manual").tap();
  await page.getByRole("button", { name: /^Plan/ }).tap();
  await expect(app.button("Mode: Plan")).toBeEnabled();
  expect(pane.text()).toContain("plan mode on");
});

test("a mode that the agent does not have is reported, and its own is left as it was", async ({
  app,
  page,
  tmux,
  errors,
}) => {
  errors.allow(/status of \d+ .*panes\/switch_mode/);
  const pane = tmux.start("shop", AGENT_WITH_MODES);
  await pane.shows("manual mode on");
  await app.openPane("shop");
  await app.tab("History");
  await app.button("Mode: Manual").tap();
  await page.getByRole("button", { name: /^Auto/ }).tap();
  await expect(app.alert).toContainText("does not offer that mode");
  expect(pane.text()).toContain("manual mode on");
});

test("in Keys mode a phone's keyboard types as it goes, and Ctrl holds for one key", async ({ app, page, tmux }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  await app.button("Keys").tap();
  // A phone's keyboard names no keys. It only changes the text.
  await page.keyboard.insertText("it’s");
  await page.getByLabel("Keys for the pane").evaluate((field) => {
    field.value = `${field.value.slice(0, -2)}x`;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  await app.button("Control").tap();
  await page.keyboard.insertText("a");
  await page.keyboard.insertText("a");
  await app.button("Control").tap();
  await app.button("Control D").tap();
  await pane.wrote("got", "it's\x7f\x7fx\x01a\x04");
});

test("the terminal follows the cursor, links addresses, and pages a full-screen program", async ({
  app,
  page,
  tmux,
}) => {
  const address = `https://example.com/${"a".repeat(120)}`;
  const draw = String.raw`printf '\e[?1049h${address}\n'; seq 27; printf '\e[3;1H'`;
  const pane = tmux.start("work", `stty raw -echo opost; ${draw}; exec cat >got`);
  await app.openPane("work");
  await app.button("Zoom in").tap();
  await page.setViewportSize({ width: 390, height: 330 });
  await expect(app.screen.getByText("27", { exact: true })).not.toBeInViewport();
  await expect(app.screen.locator(".has-cursor")).toBeInViewport();
  await expect(app.screen.locator(`a[href="${address}"]`)).toHaveCount(2);
  await app.button("Scrollback").tap();
  await pane.wrote("got", "\x1b[5~");
});

test("a program that has stopped for a key waits in the inbox, with its keys", async ({ app, tmux }) => {
  const pane = await tmux.shell("setup");
  pane.enter("read -rsn1 -p 'Press any key to continue'; echo pressed > got");
  await app.open("/");
  await expect(app.ask("setup").getByRole("heading")).toHaveText("Press any key to continue");
  await app.button("Enter", app.ask("setup")).tap();
  await pane.wrote("got", "pressed\n");
  await expect(app.heading("Nothing needs you")).toBeVisible();
});

test("agents are offered again after tmux has died, but not one whose pane was closed", async ({
  app,
  page,
  perch,
  tmux,
}) => {
  perch.configure(`[launchers]\nclaude = "sh -c 'echo \\"Given $*\\"; exec cat' sh"`);
  const [agent, closed] = [await startRecordedAgent("shop", tmux), await startRecordedAgent("spare", tmux, "spare")];
  for (const one of [agent, closed]) one.playTo("answer");
  await app.open("/panes");
  await expect(app.list.getByText("Explain the cart")).toHaveCount(2);
  const transcript = fs.readFileSync(path.join(agent.folder, ".claude/projects/-home-user-shop/day.jsonl"), "utf8");
  fs.mkdirSync(path.join(perch.home, ".claude/projects/shop"), { recursive: true });
  const moved = transcript.replaceAll("/home/user/shop", agent.folder);
  fs.writeFileSync(path.join(perch.home, ".claude/projects/shop/day.jsonl"), moved);
  await expect.poll(() => perch.count("running_agents")).toBe(2);
  tmux.run("kill-pane", "-t", closed.target);
  await expect.poll(() => perch.count("running_agents")).toBe(1);

  await perch.stop();
  tmux.stop();
  await perch.start();
  await app.open("/");
  const offer = page.getByRole("article").filter({ hasText: "tmux ended while these were open" });
  await expect(offer.getByText("Explain the cart")).toHaveCount(1);
  await expect(app.heading("Nothing needs you")).toBeHidden();
  await expectAccessible(page);
  await app.button("Bring them back").dblclick();
  await expect(offer).toBeHidden();
  await expect.poll(() => tmux.run("capture-pane", "-p")).toContain("Given --resume day");
  expect(tmux.run("list-panes", "-a").split("\n")).toHaveLength(1);
});

test("a new pane's form is kept through a tap outside and a reload", async ({ app, page, tmux }) => {
  await tmux.shell("work");
  await app.open("/panes");
  await app.button("New pane").tap();
  await page.getByLabel("First prompt").fill("Mend the cart");
  await page.getByLabel("Folder", { exact: true }).fill("~/elsewhere");
  await page.touchscreen.tap(200, 5);
  await expect(page.getByRole("dialog")).toBeHidden();
  await app.reload();
  await app.button("New pane").tap();
  await expect(page.getByLabel("First prompt")).toHaveValue("Mend the cart");
  await expect(page.getByLabel("Folder", { exact: true })).toHaveValue("~/elsewhere");
});

test("no key answers an ask behind the palette", async ({ app, page, tmux }) => {
  tmux.menu("deploy");
  await app.open("/");
  await expect(app.ask("deploy")).toBeVisible();
  const answers = [];
  page.on("request", (request) => request.url().endsWith("asks/answer") && answers.push(request));
  await page.keyboard.press("Control+k");
  await expect(page.getByRole("combobox")).toBeFocused();
  for (const key of ["Tab", "1", "Escape"]) await page.keyboard.press(key);
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(answers).toEqual([]);
});

test("the reader model is offered on the first screen, until it is declined", async ({ app, page }) => {
  await app.open("/");
  await expect(page.getByRole("region", { name: "Reader model" })).toContainText("test:scripted at http://127.0.0.1");
  await app.button("No thanks").tap();
  await expect(page.getByRole("region", { name: "Reader model" })).toBeHidden();
});
