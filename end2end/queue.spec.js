import { expect, onEachScreen, test } from "./support/chat.js";

const WORKFLOW = `
steps = [
  { name = "survey", prompt = "Survey {{input}}" },
  { name = "style", prompt = "Check the style", needs = ["survey"] },
  { name = "safety", prompt = "Check the safety", needs = ["survey"] },
  { name = "report", prompt = "Report", needs = ["style", "safety"] },
]`;

/** Calls that come in any order, returned in that of the words that their last messages have. */
async function callsAbout(model, ...words) {
  const calls = [];
  while (calls.length < words.length) calls.push(await model.nextCall());
  return words.map((word) => calls.find((call) => call.turns.at(-1).includes(word)));
}

onEachScreen(() => {
  test("the queue has all four groups, and gives entries up", async ({ chat, page, model, errors }) => {
    errors.allow(/status of 404.*sessions\/command/);
    const group = (title) => chat.queue.locator(`h3:has-text("${title}") + ul > li`);
    const close = () => chat.press(chat.button("Close the queue"));
    const polls = [];
    page.on("request", (request) => request.url().endsWith("/sessions/work") && polls.push(request));
    await chat.begin();
    await expect(chat.counters).toHaveCount(0);

    const tasks = ["Read the cart", "Read the tax", "Read the docs"];
    (await chat.start("Look around")).use(...tasks.map((prompt) => ["subagents.run", { prompt, background: true }]));
    const [parent, cart, ...others] = await callsAbout(model, "has started", ...tasks);
    cart.finish("The cart is fine.");
    await chat.submit("Then the tests");
    await chat.submit("Then the release");
    await expect(chat.counters).toHaveText(["1 running", "2 waiting", "1 arriving", "2 from here"]);

    await chat.press(chat.counters.first());
    await expect(group("Running")).toHaveText([/^Look aroundYou · \d+/]);
    await expect(group("Waiting")).toHaveText([/^1Then the testsYou/, /^2Then the releaseYou/]);
    await expect(group("Arriving")).toHaveText([/The cart is fine.*Result · general/]);
    await expect(group("From here")).toHaveText([/^3Read the .*Brief · general/, /^4Read the .*Brief · general/]);

    await test.step("by a tap", async () => {
      await chat.press(chat.button("Stop entry 4"));
      await expect(group("From here")).toHaveCount(1);
      await chat.press(chat.button("Remove this result"));
      await chat.press(chat.button("Remove entry 2"));
      await close();
      await expect(chat.message).toHaveValue("Then the release");
    });

    await test.step("by /queue rm", async () => {
      await chat.submit("/queue rm 9");
      await expect(chat.notice).toContainText("no entry 9");
      await chat.submit("/queue rm 2");
      await Promise.all(others.map((call) => call.closed));
      await expect(chat.counters).toHaveText(["1 running", "1 waiting"]);
      await chat.submit("/queue rm 1");
      await expect(chat.message).toHaveValue("Then the tests");
    });

    await chat.command("/queue");
    await chat.press(chat.button("Interrupt this turn"));
    await parent.closed;
    await expect(chat.queue).toContainText("Nothing runs or waits.");
    await expect(chat.counters).toHaveCount(0);
    expect(polls).toEqual([]);
  });
});

test("a child shows what it is doing, and has a transcript of its own", async ({ chat, page, model, shop }) => {
  shop.write("cart.js", "round(twice);\n");
  await chat.begin();
  const brief = { agent: "explorer", prompt: "Find the rounding", background: true };
  (await chat.start("Look around")).use(["subagents.run", brief]);
  const [parent, child] = await callsAbout(model, "has started", brief.prompt);
  parent.finish("It is under way.");
  child.use(["read", { path: "cart.js" }]);
  const last = await model.nextCall();
  const activity = chat.transcript.locator(".child");
  await expect(activity).toContainText(/explorer.*cart\.js/);

  await activity.tap();
  last.say("It rounds twice.");
  await expect(chat.turns).toHaveText([/Brief.*Find the rounding/, "It rounds twice."]);
  await expect(chat.row("Read")).toContainText("cart.js");
  await page.getByRole("link", { name: "back to its parent" }).tap();
  await expect(activity).toBeVisible();

  last.finish("");
  expect((await chat.finish(await model.nextCall(), "Now I know.")).turns.at(-1)).toContain("It rounds twice.");
  await expect(chat.transcript.locator(".is-incoming")).toContainText(/Result · explorer.*It rounds twice/s);
  await expect(activity).toHaveCount(0);
  await chat.row("Child").locator("summary").tap();
  await page.getByRole("link", { name: "Open its transcript" }).tap();
  await expect(chat.row("Read")).toBeVisible();
});

test("a workflow's graph is live, and a failed run goes on where it ended", async ({ chat, model, home, errors }) => {
  errors.allow(/status of 503.*sessions\/command/);
  const shows = (...states) =>
    expect(chat.transcript.locator(".steps").last().locator(".step")).toHaveText(
      ["survey", "style", "safety", "report"].map((name, index) => new RegExp(`^${states[index]}: ${name}`)),
    );
  home.write("workflows/review.toml", WORKFLOW);
  await chat.begin();
  const survey = await chat.start("/workflow:review the cart");
  expect(survey.turns).toEqual(["Survey the cart"]);
  await shows("running", "waiting", "waiting", "waiting");

  survey.finish("Two files.");
  const [style, safety] = await callsAbout(model, "the style", "the safety");
  await shows("done", "running", "running", "waiting");
  style.finish("Tidy.");
  await shows("done", "done", "running", "waiting");
  safety.refuse(404, "Not today");
  await shows("done", "done", "failed", "skipped");
  await chat.turnEnded();
  const id = chat.id;
  await chat.open("/");
  await expect(chat.heading("Failed")).toBeVisible();
  await expect(chat.page.getByRole("region", { name: "Inbox" })).toContainText(/review.*failed/);
  await chat.enter(id);

  (await chat.start("/workflow:review")).finish("Safe.");
  (await model.nextCall()).finish("All is well.");
  await expect(chat.transcript.locator(".note").last()).toContainText("All is well.");
  await shows("done", "done", "done", "done");
  await chat.transcript.getByRole("link", { name: "done: style" }).last().tap();
  await expect(chat.turns.last()).toHaveText("Tidy.");
});

test("a child that asks says so in its row, opens to its steps, and has the approval in its transcript", async ({
  chat,
  model,
}) => {
  await chat.begin();
  await chat.submit("/mode ask");
  (await chat.start("Delegate")).use(["subagents.run", { prompt: "Make a file" }]);
  (await model.nextCall()).use(["read", { path: "missing.js" }], ["shell", { command: "touch made" }]);
  const child = chat.transcript.locator(".child");
  await expect(child).toContainText("Needs you");
  await chat.press(chat.transcript.getByText("Its steps"));
  await expect(chat.transcript.locator(".child-steps pre")).toHaveText(/read missing\.js\s+read: Failed\s+shell/);
  await chat.press(child);
  await expect(chat.turns.first()).toContainText("Make a file");
  await expect(chat.approval).toContainText("touch made");
});
