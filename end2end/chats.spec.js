import fs from "node:fs";
import { expect, Folder, onEachScreen, test, turns } from "./support/chat.js";

const about = (title) => turns(1, () => title);

onEachScreen(() => {
  test("/export previews, downloads, copies and writes", async ({ chat, page, context, shop, restore }) => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    await chat.enter(await restore(about("Mend the cart")));
    const stem = `default-${await chat.footer.locator(".mono").textContent()}`;
    const preview = chat.sheet.locator("pre");
    const download = async (name) => {
      const [file] = await Promise.all([page.waitForEvent("download"), chat.press(chat.sheet.getByText("Download"))]);
      expect(file.suggestedFilename()).toBe(name);
      return fs.readFileSync(await file.path(), "utf8");
    };

    await chat.command("/export");
    await expect(preview).toContainText("# Mend the cart");
    const markdown = await download(`${stem}.md`);
    expect(markdown).toBe(await preview.textContent());
    await chat.press(chat.button("Copy"));
    await expect(chat.sheet.getByRole("status")).toHaveText("Copied.");
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(markdown);
    await chat.press(chat.button("JSON Lines"));
    await expect(preview).toContainText('"seq":0');
    const events = (await download(`${stem}.jsonl`)).trim().split("\n").map(JSON.parse);
    expect(events.map(({ body }) => body.type)).toEqual(["created", "queued", "user", "assistant", "turn_ended"]);
    await chat.closeSheet();

    await chat.submit("/export markdown notes/my chat.md");
    const size = Buffer.byteLength(markdown);
    await expect(chat.transcript).toContainText(`Wrote ${shop.path("notes/my chat.md")} (${size} bytes).`);
    expect(shop.read("notes/my chat.md")).toBe(markdown);

    shop.write("precious", "Mine");
    await chat.submit("/export json precious");
    await expect(chat.approval).toContainText(`${shop.path("precious")} exists.`);
    await chat.press(chat.button("Keep it"));
    await expect(chat.notice).toHaveText("Nothing was written.");
    expect(shop.read("precious")).toBe("Mine");
    await chat.submit("/export json precious");
    await chat.press(chat.button("Replace it"));
    await expect.poll(() => shop.read("precious")).toContain('"type":"created"');
  });

  test("chats are grouped, renamed, archived and deleted on every device", async ({
    chat,
    second,
    folder,
    restore,
    errors,
  }) => {
    await restore(about("Write a post"), new Folder(`${folder}/blog`).root);
    await restore(about("Mend the tax"));
    const id = await restore(about("Mend the cart"));
    const listed = second.chats.locator(".scroll").locator("h2, summary, b").filter({ visible: true });
    await second.open("/chats");
    await expect(listed).toHaveText(["shop", "Mend the cart", "Mend the tax", "blog", "Write a post"]);
    await chat.enter(id);

    await chat.menu("/rename");
    await expect(chat.sheet.getByLabel("Title")).toHaveValue("Mend the cart");
    await chat.sheet.getByLabel("Title").fill("The cart");
    await chat.press(chat.button("Rename"));
    await expect(chat.title).toHaveText("The cart");
    await chat.submit("/rename Round once");
    await expect(listed).toHaveText(["shop", "Round once", "Mend the tax", "blog", "Write a post"]);

    await chat.command("/archive");
    await expect(listed).toHaveText(["shop", "Mend the tax", "blog", "Write a post", "Archived"]);
    await second.press(listed.last());
    await expect(listed.last()).toHaveText("Round once");
    await chat.command("/archive");
    await expect(listed).toHaveText(["shop", "Round once", "Mend the tax", "blog", "Write a post"]);

    await second.press(listed.nth(1));
    const call = await chat.start("Go on");
    call.say("Going");
    await expect(second.turns).toHaveText(["Mend the cart", "Answer 1.", "Go on", "Going"]);
    // Deleting ends the turn, and the end of a turn has each page look for changes.
    errors.allow(/status of 404 .*changes\/list/);
    await chat.menu("Delete the chat");
    await chat.press(chat.button("Delete"));
    await call.closed;
    await expect(chat.chats.locator(".chat-link b")).toHaveText(["Mend the tax", "Write a post"]);
    await expect(second.heading("There is no such chat")).toBeVisible();
    await expect(second.turns).toHaveCount(0);
  });

  test("search takes any query, and jumps to a hit far back", async ({ chat, restore }) => {
    const special = { 5: 'She said "round it once" at 東京タワー', 200: "Was it the tax?" };
    const id = await restore(turns(300, (number) => special[number] ?? `Question ${number}`));
    const search = (query) => chat.sheet.getByRole("combobox").fill(query);
    const hit = chat.sheet.getByRole("option", { name: special[5] });
    await chat.open("/chats");
    await chat.press(chat.button("Search"));
    for (const query of ['"round it once"', 'said "round', "東京", "once* (said) -it:"]) {
      await search("\"' OR NEAR( ^ %");
      await expect(chat.sheet.getByRole("status")).toHaveText("Nothing fits.");
      await search(query);
      await expect(hit).toBeVisible();
      await expect(chat.sheet.getByRole("alert")).toHaveCount(0);
    }
    await chat.press(hit);
    await expect(chat.transcript.locator(".is-hit")).toHaveText(special[5]);
    await expect(chat.transcript.locator(".is-hit")).toBeInViewport();
    expect(chat.id).toBe(id);

    await chat.key("Control+k");
    await search("the tax");
    await chat.press(chat.sheet.getByRole("option", { name: special[200] }));
    await expect(chat.transcript.locator(".is-hit")).toHaveText(special[200]);
    await expect(chat.transcript.locator(".is-hit")).toBeInViewport();
  });
});

test("a chat of 10,000 events loads only its end, and keeps its rows while a reply streams", async ({
  chat,
  page,
  restore,
}) => {
  const id = await restore(turns(2500));
  const received = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => received.push(payload)));
  page.on("response", (response) => /\/(chats|api)\//.test(response.url()) && received.push(response.text()));
  await chat.enter(id);
  await expect(chat.turns.last()).toHaveText("Answer 2500.");
  await expect(chat.turns.last()).toBeInViewport();
  await expect(chat.turns).toHaveCount(50);
  const sent = (await Promise.all(received)).join();
  expect(sent).toContain("Question 2476");
  expect(new Set(sent.match(/Question \d+/g)).size, "the title and the last questions").toBe(26);

  const changes = await chat.transcript.evaluateHandle((transcript) => {
    const [rows, changes] = [[...transcript.querySelectorAll("[data-seq]")], []];
    const isEarlier = (node) => rows.some((row) => row.contains(node) || node.contains(row));
    const touches = ({ target, removedNodes }) =>
      rows.some((row) => row.contains(target)) || [...removedNodes].some(isEarlier);
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    new MutationObserver((records) => changes.push(...records.filter(touches).map(({ type }) => type))).observe(
      document.body,
      everything,
    );
    return changes;
  });
  const call = await chat.start("One more");
  for (const word of ["Alpha", "Beta", "Gamma"]) {
    call.say(`${word} `);
    await expect(chat.turns.last()).toContainText(word);
  }
  await chat.finish(call, "Delta");
  expect(await changes.jsonValue()).toEqual([]);

  await chat.button("Show earlier").tap();
  await expect(chat.turns.first()).toHaveText("Question 2451");
  await expect(chat.transcript.getByText("Question 2476")).toBeInViewport();
  expect(await changes.jsonValue()).toEqual([]);
});

test("a project's .perch folder counts only once it is trusted, as it is", async ({ chat, page, model, shop }) => {
  const extension = (words) => `perch.segment(function() return "${words}" end)`;
  const segment = chat.footer.locator(".segment");
  shop.write(".perch/extensions/sign.lua", extension("first sign"));
  await chat.open("/chats/new");
  await page.getByLabel("Folder").fill(shop.root);
  await chat.submit("Hello");
  await expect(chat.approval).toContainText(`Trust ${shop.path(".perch")}?`);
  await expect(chat.approval).toContainText("sign.lua");
  await expect(segment).toHaveCount(0);
  await chat.button("Trust").tap();
  await chat.finish(await model.nextCall(), "Hello to you.");
  await expect(segment).toHaveText("first sign");

  shop.write(".perch/extensions/sign.lua", extension("second sign"));
  await chat.submit("Again");
  await expect(chat.approval).toContainText("It has changed since you trusted it.");
  await chat.button("Ignore it").tap();
  await chat.finish(await model.nextCall(), "Without it, then.");
  await expect(segment).toHaveCount(0);
  await chat.turn("And it is not asked about again");
});
