import { expect, test } from "./support/fixtures.js";

test.beforeEach(({ app }) => app.open("/chats/new"));

test.describe("with no model", () => {
  test.use({ modelFor: null });

  test("the page shows how to add one, and notices it", async ({ app, page, perch, model }) => {
    await expect(page.locator(".empty")).toContainText(perch.configFile);
    await app.message.fill("Hello");
    await expect(app.button("Send")).toBeDisabled();
    perch.configure(model.config("defaults"));
    await expect(app.heading("Start a chat")).toBeVisible();
    await app.button("Send").click();
    expect((await model.nextCall()).turns).toEqual(["Hello"]);
  });
});

test("markup from the model stays text", async ({ app, model }) => {
  const script = "<script>console.error('ran')</script>";
  const image = `<img src="${model.origin}/a.png">`;
  await app.say("Hello");
  const call = await model.nextCall();
  const staysText = async () => {
    await expect(app.transcript).toContainText(script);
    await expect(app.transcript).toContainText(image);
    await expect(app.transcript.locator("script, img, [href^=javascript]")).toHaveCount(0);
  };
  call.say(`${script}\n\n${image}\n\n![picture](${model.origin}/b.png) [link](javascript:void(0))`);
  await staysText();
  call.finish("");
  await app.turnEnded();
  await staysText();
});

test("a selection lasts while a long reply goes on, and the reply is whole after a reload", async ({
  app,
  page,
  model,
}) => {
  await app.say("Hello");
  const call = await model.nextCall();
  const reply = app.transcript.locator(".markdown.is-streaming");
  call.say(`${"An earlier paragraph of some length.\n\n".repeat(100)}The last one`);
  await expect(reply).toContainText("The last one");
  await reply.evaluate((element) => {
    const [first, last] = [0, 100].map((index) => element.querySelectorAll("p")[index].firstChild);
    getSelection().setBaseAndExtent(first, 3, last, 8);
  });
  const selected = () => page.evaluate(() => getSelection().toString());
  const before = await selected();

  call.say(" grows, **and");
  await expect(reply).toContainText("grows, **and");
  call.say(` more** follows.\n\n${"A later one.\n\n".repeat(200)}Finis`);
  await expect(reply).toContainText("Finis");
  expect([before.slice(0, 7), before.slice(-8), await selected()]).toEqual(["earlier", "The last", before]);
  await expect(reply.locator("strong")).toHaveText("and more");
  await page.reload();
  await expect(reply.locator("p")).toHaveCount(302);
});

test("an unreachable model gets a plain message", async ({ app, model }) => {
  model.stop();
  await app.say("Hello");
  await expect(app.transcript).toContainText(`Cannot reach the model at ${model.origin}`);
  await app.turnEnded();
});

test("Stop ends the call and keeps what was said", async ({ app, model }) => {
  await app.say("Count");
  const call = await model.nextCall();
  call.say("One, two");
  await expect(app.turns).toHaveText(["Count", "One, two"]);
  await app.button("Stop").click();
  await call.closed;
  await expect(app.transcript).toContainText("Stopped");
  await expect(app.turns).toHaveText(["Count", "One, two"]);
});
