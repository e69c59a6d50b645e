import { expect, test } from "./support/fixtures.js";
import { tapSocket } from "./support/wire.js";

async function halfAReply(app, model) {
  await app.open("/chats/new");
  await app.say("Count");
  const call = await model.nextCall();
  call.say("One,");
  await expect(app.turns).toHaveText(["Count", "One,"]);
  return call;
}

test("a chat is whole after a restart", async ({ app, perch, model, errors }) => {
  errors.allow(/ERR_CONNECTION_(REFUSED|RESET)/);
  (await halfAReply(app, model)).finish(" two");
  await app.turnEnded();
  await perch.stop();
  await app.link("offline");
  await app.say("Go on");
  await expect(app.transcript).toContainText("Sends when Perch is back");
  await perch.start();

  const call = await model.nextCall();
  expect(call.turns).toEqual(["Count", "One, two", "Go on"]);
  call.finish("Three");
  const whole = ["Count", "One, two", "Go on", "Three"];
  await expect(app.turns).toHaveText(whole);
  await app.reload();
  await expect(app.turns).toHaveText(whole);
});

test("a dropped socket is announced, and resumes in mid-reply", async ({ app, page, model }) => {
  const wire = await tapSocket(page);
  const call = await halfAReply(app, model);
  await wire.drop();
  await expect(page.locator(".notices")).toContainText("Offline.");
  call.say(" two,");
  wire.mend();
  await expect(app.turns).toHaveText(["Count", "One, two,"]);
  await expect(page.locator(".notices")).toHaveText("");
  call.finish(" three");
  await app.turnEnded();
  await expect(app.turns).toHaveText(["Count", "One, two, three"]);
});

test("a socket that died in silence is replaced on waking", async ({ app, page, model }) => {
  const wire = await tapSocket(page);
  const call = await halfAReply(app, model);
  wire.silence();
  call.finish(" two");
  await call.closed;
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await app.turnEnded();
  await expect(app.turns).toHaveText(["Count", "One, two"]);
});
