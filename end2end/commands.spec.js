import { expect, onEachScreen, test, turns } from "./support/chat.js";

const BUILT_IN =
  "help model reasoning mode resume new status compact theme show verbose queue export rename archive signin reload quit";
const REFUSED = /status of 40[04].*sessions\/command/;
const GREET = `perch.command({ name = "greet", description = "Say hello", run = function() perch.say("Hello there") end })`;

onEachScreen(() => {
  test("/help, /reload, and what is no command", async ({ chat, home, errors }) => {
    errors.allow(REFUSED);
    await chat.begin();
    const line = (text) => chat.sheet.getByRole("row").filter({ has: chat.page.getByText(text, { exact: true }) });

    await test.step("/reload brings a new command", async () => {
      home.write("extensions/greet.lua", GREET);
      await chat.command("/reload");
      await expect(chat.notice).toContainText(/Reloaded: \d+ tools and 5 commands\./);
      await chat.command("/greet");
      await expect(chat.transcript.locator(".note")).toContainText("Hello there");
    });

    await test.step("/help has each command with its source, and the keys", async () => {
      await chat.command("/help");
      const names = chat.sheet.getByRole("table").first().locator("td:first-child");
      await expect(names).toHaveText(
        [...BUILT_IN.split(" "), "greet", "mcp", "workflow:compare", "workflow:digest", "watch"].map(
          (name) => new RegExp(`^/${name}\\b`),
        ),
      );
      await expect(line("/new, /clear")).toContainText("built-in");
      await expect(line("Say hello")).toContainText("greet.lua");
      for (const chord of ["ctrl+k", "ctrl+enter", "esc", "tab", ..."mrnqogl".split("").map((key) => `alt+${key}`)]) {
        await expect(line(chord)).toHaveCount(1);
      }
      await chat.closeSheet();
    });

    await test.step("a mistake stays in the input, and a path goes to the model", async () => {
      const mistakes = { "/stauts": "Did you mean /status?", "/show tools": "Write it as /show", "/theme red": "dark" };
      for (const [text, advice] of Object.entries(mistakes)) {
        await chat.submit(text);
        await expect(chat.notice.getByRole("alert")).toContainText(advice);
        await expect(chat.message).toHaveValue(text);
      }
      const call = await chat.start("/src/cart.js is wrong");
      expect(call.turns).toEqual(["/src/cart.js is wrong"]);
      await expect(chat.notice).toHaveText("");
    });
  });

  test("/model, /reasoning, /mode, /status and the footer", async ({ chat, home, errors }) => {
    errors.allow(REFUSED);
    home.write("extensions/weather.lua", `perch.segment(function() return "sunny" end)`);
    const id = await chat.begin();
    const [model, level, mode] = ["the model", "the reasoning level", "what the agent may do unasked"].map((what) =>
      chat.footer.getByTitle(`Choose ${what}`),
    );

    await test.step("each opens a selector", async () => {
      await chat.command("/model");
      await expect(chat.choices).toHaveText(["test:scripted", "test:other"]);
      await chat.pick("othr", "test:other");
      await expect(model).toHaveText("test:other");
      await chat.command("/reasoning");
      await chat.pick("low");
      await expect(level).toHaveText("low");
      await chat.command("/mode");
      await chat.pick("plan");
      await expect(mode).toHaveText("plan");
      expect((await chat.turn("First")).body).toMatchObject({ model: "other", reasoning_effort: "low" });
    });

    await test.step("each sets directly", async () => {
      for (const [name, value, shown] of [
        ["model", "test:scripted", model],
        ["reasoning", "high", level],
        ["mode", "ask", mode],
      ]) {
        await chat.submit(`/${name} ${value}`);
        await expect(shown).toHaveText(value);
        await chat.press(shown);
        await expect(chat.sheet.getByRole("option", { name: "In use" })).toContainText(value);
        await chat.closeSheet();
      }
      await chat.submit("/reasoning max");
      await expect(chat.notice.getByRole("alert")).toContainText("low, medium, high");
      expect((await chat.turn("Second")).body).toMatchObject({ model: "scripted", reasoning_effort: "high" });
    });

    await test.step("the figures", async () => {
      for (const text of ["0% context", "220 tokens", "$0.15", "sunny"]) await expect(chat.footer).toContainText(text);
      await expect(chat.footer.locator(".mono")).toHaveText(id.slice(0, 8));
      await chat.command("/status");
      for (const text of [id, chat.cwd, "test:scripted", "Reasoninghigh", "Messages4", "110 of 200k", "$0.15"]) {
        await expect(chat.sheet).toContainText(text);
      }
    });
  });

  test("/new, /clear, /resume, /compact, /quit and /queue", async ({ chat, page, model, restore }) => {
    const first = await restore(turns(3, (number) => `Mend the cart ${number}`));
    await chat.enter(first);

    await test.step("/compact", async () => {
      await chat.command("/compact");
      await chat.model.nextCall().then((call) => call.finish("We mended the cart."));
      await expect(chat.notice).toContainText("Compacted from about");
      await expect(chat.row("Compacted")).toBeVisible();
      const sent = JSON.stringify((await chat.turn("Go on")).turns);
      expect(sent).toContain("We mended the cart.");
      expect(sent).not.toContain("Mend the cart 1");
    });

    await test.step("/new and /clear stay in the folder", async () => {
      await chat.command("/new");
      await expect(chat.title).toHaveText("New chat");
      await expect(page.locator(".detail .heading-facts")).toContainText(chat.cwd);
      expect((await chat.turn("Write the docs")).turns).toEqual(["Write the docs"]);
      await chat.submit("/clear");
      await expect(chat.title).toHaveText("New chat");
      await expect(chat.turns).toHaveCount(0);
    });

    await test.step("/resume", async () => {
      await chat.command("/resume");
      await expect(chat.choices).toHaveText(["Write the docs", "Mend the cart 1"]);
      await chat.pick("the docs", "Write the docs");
      await expect(chat.turns).toHaveText(["Write the docs", "Done: Write the docs"]);
      await chat.submit(`/resume ${first.slice(0, 8)}`);
      await expect(chat.title).toHaveText("Mend the cart 1");
    });

    await test.step("/queue", async () => {
      await chat.command("/queue");
      await expect(chat.queue).toContainText("Nothing runs or waits.");
      await chat.press(chat.button("Close the queue"));
      await expect(chat.queue).toBeHidden();
    });

    await test.step("/quit leaves the work running", async () => {
      await chat.submit("Take your time");
      const call = await model.nextCall();
      await chat.command("/quit");
      await expect(page).toHaveURL("/chats");
      const link = chat.chats.getByRole("link", { name: "Mend the cart 1" });
      await expect(link).toContainText("Working");
      call.finish("It took a while.");
      await expect(link.getByRole("img", { name: "Unread" })).toBeVisible();
      await chat.press(link);
      await expect(chat.turns.last()).toHaveText("It took a while.");
      await expect(page.locator(".unread")).toHaveCount(0);
    });
  });

  test.describe("with colours in the config", () => {
    test.use({ settings: `[ui]\ntheme = "dark"\ncolours = { needs = "#123456" }\n` });

    test("/theme outranks the config, and lasts", async ({ chat, page }) => {
      const isDark = () => page.evaluate(() => Number(getComputedStyle(document.body).color.match(/[\d.]+/)[0]) > 128);
      await chat.begin();
      await expect.poll(isDark).toBe(true);
      await expect(page.locator("body")).toHaveCSS("--needs", "#123456");

      await chat.command("/theme");
      await chat.pick("light");
      await expect.poll(isDark).toBe(false);
      await page.emulateMedia({ colorScheme: "dark" });
      await chat.reload();
      expect(await isDark()).toBe(false);

      await chat.submit("/theme system");
      await expect.poll(isDark).toBe(true);
      await page.emulateMedia({ colorScheme: "light" });
      await expect.poll(isDark).toBe(false);
    });
  });
});
