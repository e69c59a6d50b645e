import { expect, onEachScreen, test } from "./support/chat.js";
import { DESKTOP } from "./support/screens.js";

const CODE = 'let total = "<b>"; // once\n';
const EDIT = ["edit", { path: "cart.js", old: "twice", new: "once" }];

test.beforeEach(async ({ chat, shop }) => {
  shop.write("cart.js", "// The cart\nround(twice);\n");
  await chat.begin();
});

onEachScreen(() => {
  test("tables and code stream in, fit the screen, and can be copied", async ({ chat, page, context }) => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    const call = await chat.start("Show me");
    call.say(`| Item | Price |\n| - | -: |\n| ${"Tea".repeat(80)} | 3 |\n\n`);
    await expect(chat.transcript.getByRole("columnheader")).toHaveText(["Item", "Price"]);
    await chat.finish(call, "That is all.");

    (await chat.start("And code")).finish(`\`\`\`rust\n${CODE}${"long ".repeat(80)}\n\`\`\``);
    const code = chat.transcript.locator("pre");
    await expect(code.locator(".keyword")).toHaveText("let");
    await chat.turnEnded();
    const colour = (locator) => locator.evaluate((node) => getComputedStyle(node).color);
    expect(await colour(code.locator(".keyword"))).not.toBe(await colour(code));
    expect(await chat.transcript.evaluate((node) => node.scrollWidth - node.clientWidth)).toBe(0);
    await expect(chat.button("Send")).toBeInViewport({ ratio: 1 });
    await chat.press(chat.button("Copy code"));
    await expect(chat.button("Copied")).toBeVisible();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`${CODE}${"long ".repeat(80)}\n`);
  });

  test("an edit is approved in place or from the inbox, once for all devices", async ({
    chat,
    second,
    model,
    shop,
  }) => {
    await second.enter(chat.id);

    await test.step("denied in place", async () => {
      (await chat.start("Mend it")).use(EDIT);
      await expect(chat.approval.locator(".is-added")).toContainText("round(once);");
      await expect(chat.button("Deny…", chat.approval)).toBeInViewport();
      await expect(second.approval).toContainText("cart.js");
      await chat.press(chat.button("Deny…", chat.approval));
      await chat.approval.getByLabel("Reason (optional)").fill("Round per line.");
      await chat.press(chat.button("Deny", chat.approval));
      await expect(second.approval).toHaveCount(0);
      const told = await chat.finish(await model.nextCall(), "As you wish.");
      expect(told.turns.at(-1)).toContain("denied this, and said: Round per line.");
      expect(shop.read("cart.js")).toContain("twice");
      await expect(second.turns).toHaveText(["Mend it", "As you wish."]);
    });

    await test.step("allowed from the other device's inbox", async () => {
      (await second.start("Do it after all")).use(EDIT);
      await expect(chat.approval).toBeVisible();
      await second.open("/");
      await second.press(second.ask("Mend it").getByRole("button", { name: "Allow in this chat" }));
      await chat.finish(await model.nextCall(), "Mended.");
      await expect(chat.approval).toHaveCount(0);
      await expect(chat.row("Edit").last().locator(".diff-line")).toHaveText([
        "1// The cart",
        "2−round(twice);",
        "2+round(once);",
      ]);
      await second.reload();
      await expect(second.page.getByRole("button", { name: "Allow" })).toHaveCount(0);
    });

    await test.step("and not asked again in this chat", async () => {
      await chat.turn("Once more", ["edit", { path: "cart.js", old: "The cart", new: "A cart" }]);
      expect(shop.read("cart.js")).toBe("// A cart\nround(once);\n");
    });
  });

  test("a message is retried, or edited, in a fork", async ({ chat, model }) => {
    const original = chat.id;
    const act = async (name) => {
      const message = chat.transcript.locator(".said").last();
      await (chat.hasTouch ? message.locator(".message").tap() : message.hover());
      await chat.press(chat.button(name, message));
    };
    await chat.turn("One");
    await chat.turn("Two");

    await act("Retry");
    expect((await chat.finish(await model.nextCall(), "Better.")).turns).toEqual(["One", "Done: One", "Two"]);
    await expect(chat.title).toHaveText("One (fork)");
    await expect(chat.turns).toHaveText(["One", "Done: One", "Two", "Better."]);

    await act("Edit and fork");
    await expect(chat.message).toHaveValue("Two");
    await expect(chat.turns).toHaveText(["One", "Done: One"]);
    const refused = await chat.start("Three");
    expect(refused.turns).toEqual(["One", "Done: One", "Three"]);
    refused.refuse(400, "Not today");
    (await model.nextCall()).finish("OK");
    await expect(chat.transcript).toContainText("Not today");
    await chat.press(chat.button("Try again"));
    await chat.finish(await model.nextCall(), "Today after all.");

    await chat.enter(original);
    await expect(chat.turns).toHaveText(["One", "Done: One", "Two", "Done: Two"]);
  });
});

test.describe("when nothing needs approval", () => {
  test.use({ settings: `[permissions]\nmode = "bypass"\n` });

  test("a command's output shows while it runs", async ({ chat, model, shop }) => {
    const command = "expr 6 \\* 7; until [ -e go ]; do sleep 0.05; done; expr 7 \\* 8; exit 3";
    (await chat.start("Run it")).use(["shell", { command }]);
    await expect(chat.transcript.locator(".work.is-running pre")).toHaveText("42");
    shop.write("go");
    await chat.finish(await model.nextCall(), "It failed.");
    await expect(chat.row("Run").locator("summary")).toContainText("Exit 3");
    await expect(chat.row("Run").locator("pre")).toContainText("42\n56");
    await expect(chat.transcript.locator(".is-running")).toHaveCount(0);
  });

  test("markup in thinking, tools, plans, titles and exports stays text", async ({ chat, page, model }) => {
    const markup = `<script>console.error(1)</script><img src="${model.origin}/a.png" onerror="console.error(2)">`;
    const text = `${markup} ![b](${model.origin}/b.png)`;
    const staysText = async (place) => {
      await expect(place).toContainText("<script>console.error(1)");
      await expect(page.locator(".app, dialog").locator("script, img, [onerror]")).toHaveCount(0);
    };
    await chat.submit("/verbose tools on");
    const call = await chat.start(text);
    call.think(text);
    await staysText(chat.transcript.locator(".thinking"));
    await staysText(chat.title);
    call.use(
      ["write", { path: "page.html", content: text }],
      ["shell", { command: "cat page.html" }],
      ["plan", { tasks: [{ text, status: "todo" }] }],
    );
    await chat.finish(await model.nextCall(), "Written.");
    for (const title of ["Thinking", "Write", "Run", "Plan"]) await staysText(chat.row(title));
    await chat.command("/export");
    await staysText(chat.sheet);
    await chat.closeSheet();
    await chat.key("Control+k");
    await chat.sheet.getByRole("combobox").fill("onerror");
    await staysText(chat.sheet);
  });
});

test.describe("with a mouse", () => {
  test.use(DESKTOP);

  test("the transcript follows its end, unless the reader has scrolled away", async ({ chat, page }) => {
    const call = await chat.start("Count");
    const line = (text) => chat.transcript.getByText(text, { exact: true });
    const say = (part) => call.say(Array.from({ length: 40 }, (_, index) => `${part} ${index + 1}\n\n`).join(""));
    say("First");
    await expect(line("First 40")).toBeInViewport();

    await chat.transcript.hover();
    await page.mouse.wheel(0, -10_000);
    await expect(chat.transcript).toHaveJSProperty("scrollTop", 0);
    say("Second");
    await expect(line("Second 40")).toBeAttached();
    await expect(line("Second 40")).not.toBeInViewport();
    await expect(line("First 1")).toBeInViewport();

    await page.mouse.wheel(0, 10_000);
    await expect(line("Second 40")).toBeInViewport();
    say("Third");
    await expect(line("Third 40")).toBeInViewport();
    await chat.finish(call, "The end.");
    await expect(line("The end.")).toBeInViewport();

    await page.mouse.wheel(0, -10_000);
    await expect(chat.transcript).toHaveJSProperty("scrollTop", 0);
    await chat.submit("What one sends is in view");
    await expect(line("What one sends is in view")).toBeInViewport();
  });
});

test("a long approval is read whole on a page of its own, which leads back to the chat", async ({ chat, page }) => {
  const heredoc = Array.from({ length: 60 }, (_, index) => `line ${index}`).join("\n");
  (await chat.start("Tidy up")).use(["shell", { command: `cat <<END\n${heredoc}\nEND\nrm -rf src` }]);
  await chat.approval.getByRole("link", { name: "Read it all" }).tap();
  await expect(page.getByRole("region", { name: "What is asked" })).toContainText("rm -rf src");
  await expect(page.getByRole("button", { name: /\d+ more lines/ })).toBeInViewport();
  await chat.button("Deny").tap();
  await chat.finish(await chat.model.nextCall(), "As you wish.");
});
