import { expect, test } from "./support/fixtures.js";

test("a phone pairs, watches a pane, types into it and chats", async ({ visitor: app, page, perch, tmux, model }) => {
  const pane = await tmux.shell("work");

  await test.step("pair by the link", async () => {
    await page.goto(perch.link);
    await app.button("Pair").tap();
    await app.link();
    await page.getByRole("navigation").getByRole("link", { name: "Panes" }).tap();
  });

  await test.step("the card follows the pane", async () => {
    await expect(app.card("work", "At rest")).toBeVisible();
    pane.enter("sleep 600");
    await expect(app.card("work", "Working")).toContainText("sleep 600");
    pane.press("C-c");
    await expect(app.card("work", "At rest")).toBeVisible();
  });

  await test.step("type into it", async () => {
    await app.card("work").tap();
    await expect(app.screen).toContainText("test$ sleep 600");
    await app.send("echo 日本語 $((6 * 7)) | tee got;");
    await pane.wrote("got", "日本語 42\n");
    await expect(app.screen).toContainText("日本語 42");
    await expect(app.bar.getByRole("status")).toHaveText("Confirmed");
    await expect(app.draft).toHaveValue("");
  });

  await test.step("get a streamed reply", async () => {
    await app.back();
    await page.getByRole("navigation").getByRole("link", { name: "Chats" }).tap();
    await app.say("Hello");
    const call = await model.nextCall();
    expect(call.turns).toEqual(["Hello"]);
    call.say("A **bold** start");
    await expect(app.transcript.locator("strong")).toHaveText("bold");
    await expect(app.button("Stop")).toBeVisible();
    call.finish("\n\n- one\n- two");
    await app.turnEnded();
    await expect(app.transcript.getByRole("listitem")).toHaveText(["one", "two"]);
  });
});
