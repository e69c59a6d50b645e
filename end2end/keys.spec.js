import { expect, onEachScreen, test } from "./support/chat.js";
import { DESKTOP } from "./support/screens.js";

onEachScreen(() => {
  test("each key, or its item in the menu", async ({ chat, page, tmux, shop }) => {
    await tmux.shell("build");
    await chat.begin();
    await chat.turn("Read it", ["read", { path: "missing.js" }]);

    await test.step("the model and the reasoning level, with the draft kept", async () => {
      await chat.message.fill("Half a thought");
      await chat.key("Alt+m", "/model");
      await chat.pick("test:other");
      await expect(chat.footer).toContainText("test:other");
      await chat.key("Alt+r", "/reasoning");
      await chat.pick("minimal");
      await expect(chat.footer).toContainText("minimal");
      await expect(chat.message).toHaveValue("Half a thought");
    });

    await test.step("the large editor", async () => {
      await chat.key("Alt+g");
      const editor = chat.sheet.getByRole("textbox");
      await expect(editor).toHaveValue("Half a thought");
      await expect(chat.button("Open in tmux")).toBeHidden();
      await expect(editor).toBeFocused();
      await page.keyboard.type("\nand the rest");
      await chat.press(chat.button("Done"));
      await expect(chat.message).toHaveValue("Half a thought\nand the rest");
    });

    await test.step("collapse the tools", async () => {
      await expect(chat.row("Read")).toHaveAttribute("open");
      await chat.key("Alt+o");
      await expect(chat.row("Read")).not.toHaveAttribute("open");
      await chat.key("Alt+o");
      await expect(chat.row("Read")).toHaveAttribute("open");
    });

    await test.step("clear the view, but not the model's", async () => {
      await chat.key("Alt+l");
      await expect(chat.turns).toHaveCount(0);
      expect((await chat.turn("Again")).turns[0]).toBe("Read it");
      await expect(chat.turns).toHaveText(["Again", "Done: Again"]);
      await chat.press(chat.button("Show earlier"));
      await expect(chat.turns).toHaveCount(4);
    });

    await test.step("the queue", async () => {
      await chat.key("Alt+q", "/queue");
      await expect(chat.queue).toBeVisible();
      await (chat.hasTouch ? chat.button("Close the queue").tap() : page.keyboard.press("Escape"));
      await expect(chat.queue).toBeHidden();
    });

    await test.step("a new chat", async () => {
      await chat.key("Alt+n", "/new");
      await expect(chat.title).toHaveText("New chat");
    });

    await test.step("the palette has commands, chats and panes", async () => {
      await chat.key("Control+k");
      await chat.pick("/status");
      await expect(chat.sheet).toContainText(shop.root);
      await chat.closeSheet();
      await chat.key("Control+k");
      await chat.pick("Read it");
      await expect(chat.title).toHaveText("Read it");
      await chat.key("Control+k");
      await chat.pick("build");
      await expect(chat.screen).toContainText("test$");
    });
  });

  test("during a turn a message waits or steers, and the turn can be stopped", async ({ chat, page, model }) => {
    await chat.begin();
    const first = await chat.start("Mend the cart");
    await chat.submit("Then the docs");
    await chat.message.fill("Mind the tax");
    await (chat.hasTouch ? chat.button("Steer the turn with this").tap() : page.keyboard.press("Control+Enter"));
    await expect(chat.pending).toHaveText([/Then the docs\s*Waiting/, /Mind the tax\s*Steers/]);

    first.use(["find", { pattern: "*" }]);
    const steered = await model.nextCall();
    expect(steered.turns.at(-1)).toContain("Mind the tax");
    expect(JSON.stringify(steered.turns)).not.toContain("Then the docs");
    steered.finish("Mended.");
    const waited = await model.nextCall();
    expect(waited.turns.slice(-2)).toEqual(["Mended.", "Then the docs"]);
    await expect(chat.pending).toHaveCount(0);

    await (chat.hasTouch ? chat.button("Stop").tap() : page.keyboard.press("Escape"));
    await waited.closed;
    await expect(chat.transcript).toContainText("Stopped");
  });

  test("Up and Down go through what was sent, from the edges of the text", async ({ chat, page }) => {
    const walk = async (...steps) => {
      for (const [key, text] of steps) {
        await chat.message.press(key);
        await expect(chat.message).toHaveValue(text);
      }
    };
    await chat.begin();
    await chat.turn("One");
    await chat.turn("Two");
    await chat.enter(chat.id);
    await chat.message.focus();
    await page.keyboard.type("a");
    await page.keyboard.press("Shift+Enter");
    await page.keyboard.type("b");
    await walk(["ArrowUp", "a\nb"], ["ArrowUp", "Two"], ["ArrowUp", "One"], ["ArrowUp", "One"]);
    await walk(["ArrowDown", "Two"], ["ArrowDown", "a\nb"]);
  });
});

test.describe("with a keyboard", () => {
  test.use(DESKTOP);

  test("Esc closes a selector, else interrupts, else clears; the hint says which", async ({ chat, page }) => {
    const hint = chat.footer.locator(".hint");
    await chat.begin();
    await expect(chat.message).toBeFocused();
    await expect(hint).toContainText("commands");
    const call = await chat.start("Count");
    await expect(hint).toContainText("interrupt");

    await page.keyboard.type("/mo");
    await expect(hint).toContainText("complete");
    await page.keyboard.press("Escape");
    await expect(chat.offers).toHaveCount(0);
    await chat.message.fill("round twice");
    await expect(hint).toContainText("steer");
    await page.keyboard.press("Alt+r");
    await expect(chat.choices).toHaveText(["low", "medium", "high"]);
    for (const [key, marked] of Object.entries({ ArrowUp: "high", "Control+p": "medium", ArrowDown: "high" })) {
      await page.keyboard.press(key);
      await expect(chat.sheet.getByRole("option", { selected: true })).toHaveText(marked);
    }
    await chat.closeSheet();
    await expect(chat.message).toBeFocused();
    call.say("Still going");
    await expect(chat.transcript).toContainText("Still going");

    await page.keyboard.press("Escape");
    await call.closed;
    await chat.turnEnded();
    await expect(chat.message).toHaveValue("round twice");

    await page.keyboard.press("Escape");
    await expect(chat.message).toHaveValue("");
    await page.keyboard.press("ArrowUp");
    await page.keyboard.press(process.platform === "darwin" ? "Alt+Backspace" : "Control+Backspace");
    await expect(chat.message).toHaveValue("round ");
  });

  test.describe("and an editor in the config", () => {
    test.use({ settings: `[ui]\neditor = "sh -c 'read line; echo $line >> $0; echo saved; read line'"\n` });

    test("the draft goes to a tmux window, and comes back", async ({ chat, tmux }) => {
      const pane = await tmux.shell("work");
      await chat.begin();
      await chat.message.fill("From the page,");
      await chat.key("Alt+g");
      await chat.button("Open in tmux").click();
      await expect(chat.sheet.getByRole("status")).toContainText("perch-draft");
      expect(tmux.run("display-message", "-p", "-t", pane.target, "#{window_name}")).toBe("perch-draft");
      pane.enter("from the desk");
      await pane.shows("saved");
      await chat.button("Take the text").click();
      await expect(chat.message).toHaveValue("From the page,from the desk");
    });
  });
});
