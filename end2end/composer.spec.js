import fs from "node:fs";
import path from "node:path";
import { expect, onEachScreen, test } from "./support/chat.js";
import { DESKTOP } from "./support/screens.js";

const PICTURE = path.join(import.meta.dirname, "../public/icon-192.png");

test.beforeEach(async ({ chat, shop }) => {
  for (const name of ["checkout/total.js", "checkout/totals.test.js", "checks.md", ".hidden"]) shop.write(name);
  await chat.begin();
});

onEachScreen(() => {
  test("commands, arguments and paths are offered while typing", async ({ chat, page }) => {
    const take = async (label) => {
      await expect(chat.offers.first()).toHaveText(label);
      await (chat.hasTouch ? chat.offers.first().tap() : page.keyboard.press("Tab"));
    };
    await chat.message.pressSequentially("/");
    await expect(chat.offers).toContainText(["/help", "/model", "/clear", "/quit"]);
    await page.keyboard.type("rsn");
    await take("/reasoning");
    await expect(chat.message).toHaveValue("/reasoning ");
    await expect(chat.offers).toHaveText(["low", "medium", "high"]);
    await page.keyboard.type("hi");
    await take("high");
    await expect(chat.message).toHaveValue("/reasoning high ");
    await expect(chat.message).toBeFocused();
    await (chat.hasTouch ? chat.button("Send").tap() : page.keyboard.press("Enter"));
    await expect(chat.notice).toHaveText("Reasoning is now high.");

    await page.keyboard.type("Read checkout/");
    await expect(chat.offers).toHaveText(["total.js", "totals.test.js"]);
    await page.keyboard.type("totals");
    await take("totals.test.js");
    await expect(chat.message).toHaveValue("Read checkout/totals.test.js ");
  });

  test("drafts, pictures and files stay with their chat, and reach the model", async ({ chat, page, model }) => {
    const attach = async (file) => {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), chat.press(chat.button("Attach a file"))]);
      await chooser.setFiles(file);
    };
    const [id, thumbnail] = [chat.id, page.getByAltText("An attached picture")];
    await chat.message.fill("See 日本語");
    await attach(PICTURE);
    await chat.press(chat.button("Remove the picture"));
    await expect(thumbnail).toHaveCount(0);
    await attach(PICTURE);
    await expect(thumbnail).toHaveCount(1);
    await attach({ name: "my notes.txt", mimeType: "text/plain", buffer: Buffer.from("Round once") });
    await expect(chat.message).toHaveValue(/^See 日本語 \/\S+my-notes\.txt $/);
    const draft = await chat.message.inputValue();
    expect(fs.readFileSync(draft.split(" ")[2], "utf8")).toBe("Round once");

    await chat.key("Alt+n", "/new");
    await expect(chat.message).toHaveValue("");
    await expect(thumbnail).toHaveCount(0);
    await chat.enter(id);
    await expect(chat.message).toHaveValue(draft);
    await expect(thumbnail).toHaveJSProperty("naturalWidth", 192);

    await chat.press(chat.button("Send"));
    const sent = JSON.stringify((await model.nextCall()).turns);
    expect(sent).toContain(draft.trim());
    expect(sent).toMatch(/data:image\/(png|jpeg);base64,/);
    await expect(chat.transcript.getByAltText("A picture")).toHaveJSProperty("naturalWidth", 192);
    await chat.enter(id);
    await expect(chat.message).toHaveValue("");
    await expect(thumbnail).toHaveCount(0);
  });
});

test.describe("with a keyboard", () => {
  test.use(DESKTOP);

  test("Tab completes the common start of paths first, and never traps the focus", async ({ chat, page }) => {
    await chat.message.fill("Open ch and tell me");
    for (let left = " and tell me".length; left > 0; left--) await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Tab");
    await expect(chat.message).toHaveValue("Open check and tell me");
    await expect(chat.offers).toHaveText(["checkout/", "checks.md"]);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await expect(chat.offers).toHaveText(["total.js", "totals.test.js"]);
    await page.keyboard.press("Tab");
    await expect(chat.message).toHaveValue("Open checkout/total and tell me");

    for (const [text, key] of [
      ["", "Tab"],
      ["Done ", "Tab"],
      ["ch", "Shift+Tab"],
    ]) {
      await chat.message.fill(text);
      await page.keyboard.press(key);
      await expect(chat.message).not.toBeFocused();
      await expect(chat.message).toHaveValue(text);
    }

    await chat.message.fill("Nothing fits");
    await expect(async () => {
      await page.keyboard.press("Tab");
      expect(await chat.message.evaluate((field) => field.matches(":focus"))).toBe(false);
    }).toPass({ timeout: 5000 });
    await expect(chat.message).toHaveValue("Nothing fits");
  });

  test("a picture can be pasted or dropped", async ({ chat, page }) => {
    for (const [index, type] of ["paste", "drop"].entries()) {
      await chat.message.evaluate(async (field, type) => {
        const data = new DataTransfer();
        const icon = await fetch(type === "paste" ? "/icon-192.png" : "/badge.png");
        data.items.add(new File([await icon.blob()], "icon.png"));
        const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
        field.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
      }, type);
      await expect(page.getByAltText("An attached picture")).toHaveCount(index + 1);
    }
  });
});
