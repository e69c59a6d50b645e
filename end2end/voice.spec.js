import os from "node:os";
import path from "node:path";
import { expectAccessible } from "./support/axe.js";
import { expect, test as base } from "./support/chat.js";
import { Engine, noteSound, stubSpeech, withMicrophone, writeBabble } from "./support/voice.js";

const test = base.extend({
  /** More keys under [voice]. Without any, there is no engine. */
  voice: ["timeout_secs = 2", { option: true }],

  async engine({}, use) {
    const engine = new Engine();
    await engine.start();
    await use(engine);
    engine.stop();
  },

  config: ({ config, engine, voice }, use) =>
    use(`${config}[voice]\nhub = "${engine.url}"\n${voice && `url = "${engine.url}/v1"\n${voice}\n`}`),

  /** Polls all that the page has said. */
  async said({ page }, use) {
    await page.addInitScript(stubSpeech);
    await use(expect.poll(() => page.evaluate(() => window.said.join("|")), { timeout: 20_000 }));
  },
});
test.use({
  launchOptions: withMicrophone(writeBabble(path.join(os.tmpdir(), `perch-babble-${os.userInfo().uid}.wav`), 3.5)),
  permissions: ["microphone"],
});

const bar = (page) => page.locator(".voice-bar");
const state = (page) => page.locator(".call-state");

test("dictation lands at the cursor with a hint, is never sent, and keeps its clip through failures", async ({
  chat,
  page,
  engine,
  shop,
  errors,
}) => {
  errors.allow(/status of (503|524)/);
  shop.write("cartTotals.js");
  const fetched = [];
  page.context().on("request", (request) => fetched.push(request.url()));
  await chat.begin();
  await chat.message.fill("Please now");
  await chat.message.evaluate((field) => field.setSelectionRange(6, 6));
  expect(fetched.filter((url) => url.includes("/voice"))).toEqual([]);

  engine.hears(
    () => new Promise(() => {}),
    () => ({ error: "failed to read WAV file" }),
    " run the tests [cough]",
  );
  await chat.press(chat.button("Dictate"));
  await expect(bar(page)).toContainText("gave no answer in 2 seconds", { timeout: 20_000 });
  await expectAccessible(page);
  await chat.press(chat.button("Try again"));
  await expect(bar(page)).toContainText("failed to read WAV file");
  await chat.press(chat.button("Dictate"));
  await expect(chat.button("Try again")).toBeFocused();
  await page.route("**/voice/transcribe?*", (route) => route.fulfill({ status: 524, body: "<html>" }), { times: 1 });
  await chat.press(chat.button("Try again"));
  await expect(bar(page)).toContainText("A proxy on the way has stopped waiting");
  await chat.press(chat.button("Try again"));
  await expect(chat.message).toHaveValue("Please run the tests now");
  await expect(chat.turns).toHaveCount(0);

  expect(new Set(engine.clips.map((form) => form.get("file").size)).size).toBe(1);
  expect(engine.clips.map((form) => form.get("prompt"))).toContain("shop, cartTotals.js");
  const clip = Buffer.from(await engine.clips[0].get("file").arrayBuffer());
  expect([clip.toString("ascii", 0, 4), clip.readUInt16LE(22), clip.readUInt32LE(24)]).toEqual(["RIFF", 1, 16_000]);
});

test.describe("with the microphone denied", () => {
  test.use({ permissions: [] });

  test("dictation and the call say how to allow it", async ({ chat, page }) => {
    await chat.begin();
    await chat.press(chat.button("Dictate"));
    await expect(bar(page)).toContainText("Allow it in this site's settings");
    await chat.press(chat.button("Close", bar(page)));
    await chat.press(chat.button("Call Perch"));
    await expect(chat.sheet).toContainText("Allow it in this site's settings");
  });
});

test.describe("with no engine", () => {
  test.use({ voice: "" });

  test("the button leads to the settings, which fetch a model or take an address", async ({
    chat,
    page,
    engine,
    home,
  }) => {
    await chat.begin();
    await chat.press(chat.button("Dictate"));
    await chat.press(bar(page).getByRole("link", { name: "Set it up" }));
    await chat.press(chat.button("Use base (142 MiB)"));
    await expect(page.getByRole("main")).toContainText("what the hub has sent is no model");
    await chat.press(chat.button("Use tiny (75 MiB)"));
    await expect.poll(() => home.read("config.toml")).toContain('model = "tiny"');
    expect(home.read("voice/ggml-tiny.bin")).toBe("lmgg weights");

    await page.getByLabel("Provider or address").fill(`${engine.url}/v1`);
    await chat.press(chat.button("Send my clips there"));
    await expect(page.getByRole("main")).toContainText(`Your clips go to ${engine.url}`);
    await expectAccessible(page);
    engine.hears("One two");
    await chat.press(chat.button("Dictate"));
    await expect(page.getByLabel("What was heard")).toHaveValue("One two", { timeout: 20_000 });
  });
});

test("a call queues its turns, speaks as the reply streams, pauses when hidden, and loses nothing offline", async ({
  said,
  chat,
  page,
  engine,
  model,
  errors,
}) => {
  test.setTimeout(90_000);
  errors.allow(/ERR_|WebSocket/);
  await chat.begin();
  engine.hears("What is left?");
  await chat.press(chat.button("Call Perch"));
  await said.toContain("Nothing needs you");
  const first = await model.nextCall();
  expect(first.turns[0]).toMatch(/on a call.*\nWhat is left\?$/);
  first.say("**Two** tasks are left.\n\n```sh\nmake test\n```\n\nOne is");
  await said.toMatch(/\|Two tasks are left\.$/);
  await page.evaluate(() => (window.isHeld = true));
  first.finish(" urgent. The other is not.");
  await said.toMatch(/\|One is urgent\.$/);
  await expectAccessible(page);
  await chat.press(state(page));
  await expect(state(page)).toHaveText("Listening");
  await page.evaluate(() => (window.isHeld = false));
  await said.not.toMatch(/other is not|make test|\*/);

  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await page.evaluate(hide, true);
  await expect(state(page)).toHaveText("Paused while Perch is hidden");
  await page.evaluate(hide, false);

  const tried = new Promise((resolve) =>
    page.route("**/sessions/say", (route) => route.abort().then(resolve), { times: 2 }),
  );
  engine.hears("Start the urgent one");
  await tried;
  (await model.nextCall()).finish("Started.");
  await said.toContain("Started.");
  await chat.press(chat.button("End"));
  await expect(chat.transcript.getByText("You · on a call")).toHaveCount(2);
  await chat.press(chat.button("Read aloud").last());
  await said.toMatch(/Started\.\|Started\.$/);
});

test("the microphone closes when its field is left, and the words are offered", async ({ chat, page, engine }) => {
  await chat.begin();
  engine.hears("For the other chat");
  await page.evaluate(noteSound);
  await chat.press(chat.button("Dictate"));
  await page.waitForFunction(() => window.soundsEnded > 0);
  await page.locator('a[href="/"]').first().dispatchEvent("click");
  await expect(bar(page)).toContainText("You have left that field. You said: For the other chat");
});

test("words before a tap on Mute are a turn, which a refusal does not lose", async ({
  said,
  chat,
  page,
  engine,
  model,
  errors,
}) => {
  errors.allow(/status of 500/);
  await chat.begin();
  await page.route("**/sessions/say", (route) => route.fulfill({ status: 500, json: { message: "No room." } }), {
    times: 1,
  });
  engine.hears("What is left?");
  await page.evaluate(noteSound);
  await page.evaluate(() => {
    const muteOnceListening = () => {
      if (!document.querySelector('[data-state="listening"]')) return;
      removeEventListener("soundended", muteOnceListening);
      document.querySelector(".call-buttons > *").click();
    };
    addEventListener("soundended", muteOnceListening);
  });
  await chat.press(chat.button("Call Perch"));
  await said.toContain("That was not sent. No room.");
  await expect(state(page)).toHaveText("Muted");
  await chat.press(chat.button("End"));
  await chat.press(chat.button("Call Perch"));
  expect((await model.nextCall()).turns[0]).toMatch(/What is left\?$/);
});

async function callAbout({ chat, perch, said }, ...question) {
  const asking = perch.run("ask", ...question);
  await chat.open("/");
  await expect(chat.page.getByRole("article")).toBeVisible();
  await chat.press(chat.button("Call Perch"));
  await said.toContain("1 thing needs you.");
  return asking;
}

test("approving takes a tap unless spoken approvals are on", async ({ said, chat, perch, engine }) => {
  const asking = await callAbout({ chat, perch, said }, "Deploy?", "--option", "Allow", "--option", "Deny");
  await said.toContain("Deploy?");
  engine.hears("Allow once.");
  await said.toContain("Approving takes a tap");
  await chat.press(chat.button("Deny", chat.sheet));
  expect((await asking.result).stdout).toBe("Deny\n");
});

test("a new ask is read out with its signs while an older one stays open", async ({ said, chat, perch }) => {
  const options = ["--option", "Allow", "--option", "Deny"];
  await callAbout({ chat, perch, said }, "Deploy?", ...options);
  await said.toContain("Deploy?");
  const second = perch.run("ask", "Run a >b?", ...options);
  await said.toContain("asks: Run a greater than b");
  await chat.press(chat.button("End", chat.sheet));
  second.kill();
});

test("Next passes over an ask", async ({ said, chat, perch }) => {
  const asking = ["Deploy?", "Merge?"].map((question) => perch.run("ask", question, "-o", "Allow", "-o", "Deny"));
  await chat.open("/");
  await expect(chat.page.getByRole("article")).toHaveCount(2);
  await chat.press(chat.button("Call Perch"));
  await said.toMatch(/2 things need you.*asks: (Deploy|Merge)/);
  await chat.press(chat.button("Next", chat.sheet));
  await said.toMatch(/Deploy.*Merge|Merge.*Deploy/);
  await expect(chat.button("Next", chat.sheet)).toHaveCount(0);
  asking.forEach((one) => one.kill());
});

test.describe("with spoken approvals", () => {
  test.use({ voice: "spoken_approvals = true" });
  test.setTimeout(90_000);

  test("only the whole utterance counts, and only just after the reading", async ({
    said,
    chat,
    engine,
    model,
    shop,
  }) => {
    await chat.begin();
    await chat.submit("/mode ask");
    (await chat.start("Go")).use(["shell", { command: "touch a >b" }]);
    await chat.press(chat.button("Call Perch"));
    await said.toMatch(/touch a greater than b\|Say allow once, or deny\.$/);
    engine.hears("Allow once!");
    await said.toContain("Allowed once.");
    (await model.nextCall()).use(["shell", { command: "touch c" }]);
    expect(shop.read("a")).toBe("");

    await said.toMatch(/touch c\|Say allow once, or deny\.$/);
    engine.hears("Don't allow once.", "Allow once");
    await said.toContain("That counts only just after");
    await expect(chat.sheet.getByRole("article")).toContainText("touch c");
    await chat.press(chat.button("Deny", chat.sheet));
    (await model.nextCall()).use(["write", { path: "d", content: "x" }]);
    await said.toMatch(/This one needs the screen\.$/);
    engine.hears("Allow once");
    await said.toMatch(/needs the screen\.\|That counts only just after/);
    expect(() => shop.read("d")).toThrow();
  });

  test("a word that began before the reading had ended is not taken", async ({ said, chat, page, perch, engine }) => {
    await page.addInitScript(noteSound);
    await page.addInitScript(() => (window.isHeld = true));
    const asking = await callAbout({ chat, perch, said }, "Deploy?", "--option", "Allow", "--option", "Deny");
    await expect(chat.sheet.getByRole("article")).toBeVisible();
    // The voice goes on to its last sentence, which ends just as a sound begins.
    await page.evaluate(() => {
      const endSentence = () => window.held.shift()?.onend();
      const isAtLast = () => window.said.at(-1) === "Say allow once, or deny.";
      const hurrying = setInterval(() => (isAtLast() ? clearInterval(hurrying) : endSentence()));
      addEventListener("soundbegan", () => isAtLast() && endSentence());
    });
    await said.toContain("Say allow once, or deny.|I missed the start of that.");
    expect(engine.clips).toEqual([]);
    asking.kill();
  });

  test("a word for an ask that has changed meanwhile answers nothing", async ({ said, chat, perch, engine }) => {
    const options = ["--option", "Allow", "--option", "Deny"];
    const first = await callAbout({ chat, perch, said }, "Run the tests?", ...options);
    await said.toMatch(/Say allow once, or deny\.$/);
    let second;
    engine.hears(async () => {
      first.kill();
      second = perch.run("ask", "Drop the database?", ...options);
      await expect(chat.sheet.getByRole("article")).toContainText("Drop the database?");
      return { text: "Allow once" };
    });
    await said.toContain("That ask has changed.");
    await chat.press(chat.button("Deny", chat.sheet));
    expect((await second.result).stdout).toBe("Deny\n");
  });
});
