import { expect, onEachScreen, test, turns } from "./support/chat.js";
import { tapSocket } from "./support/wire.js";

const TASKS = [
  { text: "Find the cause", status: "done" },
  { text: "Write the patch", status: "done" },
  { text: "Run the suite", status: "todo" },
];
const NOTE = ["memory", { action: "save", name: "rounding", text: "The checkout rounds half to even." }];

const lines = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `Line ${from + index}`).join("\n");

/** Leaves a row each of memory, a tool and a plan. */
async function work(chat, shop) {
  shop.write("cart.js", "round(twice);\n");
  await chat.begin();
  await chat.turn("Remember this", NOTE);
  await chat.command("/new");
  await expect(chat.title).toHaveText("New chat");
  await chat.turn("Mend the checkout", ["read", { path: "cart.js" }], ["plan", { tasks: TASKS }]);
}

/** By the menu's switch, or by the command. */
async function turn(chat, name, state) {
  if (!chat.hasTouch) {
    await chat.submit(`${name} ${state}`);
    return expect(chat.notice).toHaveText(`${name} is ${state}.`);
  }
  await chat.openMenu();
  await chat.sheet.getByRole("switch", { name }).setChecked(state === "on");
  await chat.closeSheet();
}

onEachScreen(() => {
  test("/show chooses the rows, and /verbose their detail", async ({ chat, shop }) => {
    const [memory, read, plan] = ["Memory", "Read", "Plan"].map((title) => chat.row(title));
    await work(chat, shop);
    await expect(memory).toContainText(/rounding.*1 note/);
    await expect(plan).toContainText("3 tasks · 2 done");
    await expect(read).toHaveText(/cart\.js/);
    await expect(chat.transcript).not.toContainText(/half to even|twice|Find the cause/);

    await test.step("detail", async () => {
      await turn(chat, "/verbose tools", "on");
      await expect(read.locator("pre")).toHaveText([/"path": "cart.js"/, /round\(twice\)/]);
      await expect(plan.getByRole("listitem")).toHaveText([/Done: Find/, /Done: Write/, /To do: Run/]);
      await turn(chat, "/verbose memory", "on");
      await expect(memory).toContainText("half to even");
      await turn(chat, "/verbose system", "on");
      await expect(chat.transcript.locator(".system-prompt")).toContainText(shop.root);
      await turn(chat, "/verbose system", "off");
    });

    await test.step("/show outranks it, and lasts", async () => {
      await turn(chat, "/show tools", "off");
      await expect(read.or(plan)).toHaveCount(0);
      await expect(memory).toBeVisible();
      await turn(chat, "/show memory", "off");
      await expect(memory).toHaveCount(0);
      await chat.enter(chat.id);
      await turn(chat, "/show tools", "on");
      await expect(read).toContainText("round(twice)");
      await expect(memory).toHaveCount(0);
    });

    await test.step("alone, each lists the state", async () => {
      for (const command of ["/show", "/verbose"]) {
        await chat.submit(command);
        await expect(chat.sheet.locator("label:has(:checked) .meta")).toHaveText([
          "/show tools",
          "/verbose tools",
          "/verbose memory",
          "/verbose thinking",
        ]);
        await chat.closeSheet();
      }
    });
  });
});

test.describe("with defaults in the config", () => {
  test.use({ settings: "[ui]\ntools_collapsed = true\nshow = { memory = false }\nverbose = { tools = true }\n" });

  test("they are the starting state", async ({ chat, shop }) => {
    await work(chat, shop);
    await expect(chat.transcript.locator(".work summary > b")).toContainText(["Read"]);
    await expect(chat.row("Memory")).toHaveCount(0);
    await expect(chat.transcript.locator(".work[open]")).toHaveCount(0);
    await chat.row("Plan").locator("summary").tap();
    await expect(chat.row("Plan")).toContainText("Run the suite");
    await chat.key("Alt+o");
    await expect(chat.row("Read")).toContainText('"path": "cart.js"');
  });
});

test("the system prompt comes into view in a long chat", async ({ chat, restore }) => {
  await chat.enter(await restore(turns(25)));
  await chat.submit("/verbose system on");
  await expect(chat.transcript.locator(".system-prompt")).toBeInViewport();
});

test("thinking shows six lines live and then forty, and its count always", async ({ chat, page }) => {
  const live = chat.transcript.locator(".thinking.is-streaming");
  const count = page.locator(".heading-facts .state", { hasText: "Thinking" });
  await chat.begin();
  const call = await chat.start("Ponder");
  call.think(lines(1, 50));
  await expect(live).toHaveText(lines(45, 50));
  await expect(count).toContainText("98");
  call.say("Well.");
  await expect(live.or(count)).toHaveCount(0);
  await chat.finish(call, "That is so.");
  await expect(chat.row("Thinking").locator(".thinking")).toHaveText(`${lines(1, 40)}\n… (+10 lines)`);
  await expect(chat.transcript.locator(".work + .markdown")).toHaveText("Well.That is so.");

  await turn(chat, "/verbose thinking", "off");
  const next = await chat.start("Ponder more");
  next.think(lines(1, 8000));
  await expect(count).toContainText(/\dk/);
  await expect(live.or(chat.row("Thinking"))).toHaveCount(0);
  await chat.finish(next, "So it is.");
  await turn(chat, "/verbose thinking", "on");
  await expect(chat.row("Thinking").locator("summary")).toHaveText([/tok$/, /\(truncated\)$/]);
});

test("a fallback's warning shows whatever is hidden, also after a reconnect", async ({ chat, page, perch, config }) => {
  const chain = 'retries = 0\nfallback = ["test:second", "test:third"]';
  const hidden = "[ui]\nshow = { memory = false, tools = false }\n";
  perch.configure(config.replace("[defaults]", `[defaults]\n${chain}`) + hidden);
  const wire = await tapSocket(page);
  await chat.begin();
  (await chat.start("Hello")).refuse(503, "Overloaded");
  const second = await chat.model.nextCall();
  await wire.drop();
  await chat.link("offline");
  second.refuse(503, "Asleep");
  (await chat.model.nextCall()).finish("Here I am.");
  wire.mend();

  const warning = chat.transcript.locator(".fallback").last();
  const hops = /test:scripted failed.*Overloaded.*test:second failed.*Asleep.*Answering with test:third/;
  await expect(warning).toHaveText(hops);
  await chat.reload();
  await expect(warning).toHaveText(hops);
  await expect(chat.turns).toHaveText(["Hello", "Here I am."]);
});
