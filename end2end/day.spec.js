import { execFileSync } from "node:child_process";
import { expectAccessible } from "./support/axe.js";
import { expect, onEachScreen, test } from "./support/chat.js";

const SQL = "-- totals\nselect round(round(sum));\n";

onEachScreen(() => {
  test("a coding task: name a file, deny, allow, and retry with the files put back", async ({
    chat,
    page,
    shop,
    model,
  }) => {
    shop.write("db/total.sql", SQL);
    const commit = "git init -q; git add .; git -c user.name=A -c user.email=a@localhost commit -q -m first";
    execFileSync("sh", ["-c", commit], { cwd: shop.root });
    await chat.begin();
    await chat.submit("/mode ask");
    await expect(chat.notice).toHaveText("The mode is now ask.");
    await chat.message.pressSequentially("Round once in @dtot");
    await expect(chat.offers).toHaveText(["db/total.sql"]);
    await (chat.hasTouch ? chat.offers.first().tap() : page.keyboard.press("Enter"));
    await expect(chat.message).toHaveValue("Round once in @db/total.sql ");
    await chat.press(chat.button("Send"));
    const first = await model.nextCall();
    expect(first.turns[0]).toContain("select round(round(sum));");

    const write = ["write", { path: "db/total.sql", content: "select round(sum);\n" }];
    first.use(write);
    await expect(chat.approval.locator(".is-removed")).toHaveText(["--- totals", "-select round(round(sum));"]);
    await expect(chat.approval.locator(".is-removed").last()).toHaveAttribute("data-line", "2");
    await expectAccessible(page);
    await chat.press(chat.button("Deny…", chat.approval));
    await chat.press(chat.button("Deny", chat.approval));
    const second = await model.nextCall();
    await expect(chat.row("Write")).toContainText("Denied");
    second.use(write);
    await chat.press(chat.approval.getByRole("button", { name: /^Allow( once)?$/ }));
    await chat.finish(await model.nextCall(), "Rounded once.");
    expect(shop.read("db/total.sql")).toBe("select round(sum);\n");

    await chat.transcript.locator(".message").hover();
    await chat.press(chat.button("Retry"));
    await expect(chat.sheet.getByRole("checkbox", { name: "db/total.sql" })).toBeChecked();
    await expectAccessible(page);
    await chat.press(chat.button("Put back 1 file"));
    await chat.finish(await model.nextCall(), "Another way.");
    expect(shop.read("db/total.sql")).toBe(SQL);
    await expect(chat.transcript).toContainText("To undo that, open Changes.");
  });

  test("a broken key pauses the queue, whose messages can be edited and moved", async ({ chat, page, model }) => {
    await chat.begin();
    const first = await chat.start("One");
    for (const [index, text] of ["Two", "Three"].entries()) {
      await chat.submit(text);
      await expect(chat.button("Edit this waiting message")).toHaveCount(index + 1);
    }
    first.refuse(401, "Bad key");
    await expect(chat.transcript).toContainText("The queue is paused");
    await chat.press(page.getByTitle("Show the queue"));
    await chat.press(chat.button("Move entry 2 up"));
    await expect(chat.pending).toHaveText([/^Three/, /^Two/]);
    await expectAccessible(page);
    await chat.press(chat.button("Edit entry 1"));
    await chat.sheet.getByLabel("Text").fill("Three, but better");
    await chat.press(chat.button("Save"));
    await expect(chat.pending).toHaveText([/^Three, but better/, /^Two/]);
    await chat.press(chat.button("Close the queue"));
    await chat.press(chat.button("Try again"));
    const again = await model.nextCall();
    expect(again.turns.at(-1)).toMatch(/^One\n\n\[The turn failed.*\n\nTry again\.$/);
    again.refuse(401, "Still bad");
    await expect(chat.transcript).toContainText("Still bad");
    await chat.press(chat.button("Skip to the next"));
    expect((await model.nextCall()).turns.at(-1)).toMatch(/\[The turn failed[^\n]*\n\nThree, but better$/);
  });
});

test("a refused message is sent again by Try again, once, and a double click makes one fork", async ({
  chat,
  model,
}) => {
  await chat.begin();
  (await chat.start("Hello")).refuse(400, "Against our policy");
  (await model.nextCall()).finish("OK");
  await expect(chat.transcript).toContainText("is set aside");
  await chat.button("Try again").dblclick();
  const again = await chat.finish(await model.nextCall(), "Fine now.");
  expect(again.turns).toEqual([expect.stringMatching(/^\[A message is left out.*\n\nHello$/)]);
  await expect(chat.transcript.locator(".message")).toHaveCount(2);

  await chat.button("Retry").last().dblclick();
  await chat.finish(await model.nextCall(), "In the fork.");
  await chat.open("/chats");
  await expect(chat.chats.getByRole("link", { name: /\(fork\)/ })).toHaveCount(1);
});

test("a silent provider shows for how long", async ({ chat, page }) => {
  await page.clock.install();
  await chat.begin();
  await chat.start("Hello");
  await page.clock.fastForward(20_000);
  await expect(chat.transcript).toContainText(/The provider has been silent for \d+/);
});

test("a new chat keeps an attachment through a reload, and its choice of folder, and is listed with only a picture", async ({
  chat,
  page,
  model,
}) => {
  await chat.open("/chats/new");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), chat.button("Attach a file").click()]);
  await chooser.setFiles(`${import.meta.dirname}/../public/icon-192.png`);
  await expect(chat.button("Remove icon-192.png")).toBeVisible();
  const stored = () => page.evaluate(async () => (await window.perchDevice.heldFiles()).length);
  await expect.poll(stored).toBe(1);
  await chat.open("/chats/new");
  await expect(chat.button("Remove icon-192.png")).toBeVisible();
  await expect(chat.heading("Start a chat")).toBeVisible();
  await chat.button("Send").click();
  const call = await chat.finish(await model.nextCall(), "A bird.");
  expect(call.turns[0].at(-1).type).toBe("image_url");
  await expect.poll(stored).toBe(0);
  await chat.open("/chats");
  await expect(chat.chats).toContainText("A picture");
});

test("waiting messages leave an approval in view, and one is removed without touching the draft", async ({
  chat,
  page,
}) => {
  await chat.begin();
  await chat.submit("/mode ask");
  const call = await chat.start("Go");
  for (const number of [1, 2, 3]) {
    await chat.submit(`${number} ${"and so on ".repeat(40)}`);
    await expect(chat.button("Edit this waiting message")).toHaveCount(number);
  }
  call.use(["shell", { command: "touch a" }]);
  await expect(chat.approval).toBeInViewport({ ratio: 0.9 });

  await chat.message.fill("My draft");
  await chat.press(page.getByTitle("Show the queue"));
  await chat.press(chat.queue.getByRole("button", { name: /^Remove/ }).last());
  await expect(chat.pending).toHaveCount(2);
  await expect(chat.message).toHaveValue("My draft");
});

test("a search lists a chat once when its title matches too, and output has no colour codes", async ({ chat }) => {
  await chat.begin();
  await chat.submit("/mode bypass");
  await chat.turn("Mend the rounding", ["shell", { command: "printf '\\033[31mred\\033[0m\\n'" }]);
  await chat.press(chat.row("Run").locator("summary"));
  await expect(chat.row("Run").locator("pre").last()).toHaveText(/^red/);
  await chat.open("/chats");
  await chat.press(chat.button("Search"));
  await chat.sheet.getByRole("combobox").fill("rounding");
  await expect(chat.sheet.getByRole("option")).toHaveText([/Done: Mend the rounding/]);
});
