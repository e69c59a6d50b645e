// That something was not pushed is shown by order: a later push comes first, and alone. Had the
// earlier wait been free, it would have gone before that push or been folded into it.

import { expect, test } from "./support/phone.js";
import { MENU, Tmux } from "./support/tmux.js";
import { signedIn } from "./support/pairing.js";

// Asking for `app` pairs the browser.
test.beforeEach(async ({ app, phone }) => {
  await phone.turnOn();
  await expect(app.button("Send a test")).toBeVisible();
});

/** Opens the inbox without touching it, and waits until that pane asks. */
async function seeAsk(app, label) {
  await app.open("/");
  await expect(app.ask(label)).toBeVisible();
}

async function expectNoticeNext(perch, service) {
  await perch.notify("A later notice");
  expect((await service.next()).body).toBe("A later notice");
}

/** For what holds notices back too. The test button's push passes all the same. */
async function expectHeld(app, perch, service, release) {
  await perch.notify("First");
  // Without a pointer, which would by itself make this a page in use.
  await app.button("Send a test").dispatchEvent("click");
  expect((await service.next()).body).toBe("Notifications reach this device.");
  await perch.notify("Second");
  await release();
  expect(await service.next()).toMatchObject({ title: "2 things wait for you", body: "Perch: First\nPerch: Second" });
}

test("pushes wait while a page is in use, and go as one when it closes", async ({ app, perch, service, page }) => {
  await expectHeld(app, perch, service, () => page.close());
});

test("quiet hours hold pushes back until they end", async ({ app, page, perch, service, config }) => {
  perch.configure(`${config}time_zone = "UTC"\n`);
  const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  await page.getByLabel("Quiet from").fill(inHours(-1));
  await page.getByLabel("Quiet until").fill(inHours(1));
  await app.change(() => app.button("Save quiet hours").tap());
  await app.reload();
  await expect(page.getByLabel("Quiet until")).not.toHaveValue("");
  await expectHeld(app, perch, service, () => perch.configure(config));
});

test("an untouched tab silences nothing, and a restart repeats nothing", async ({
  app,
  perch,
  tmux,
  service,
  errors,
}) => {
  errors.allow(/ERR_CONNECTION_(REFUSED|RESET)/);
  await app.open("/");
  tmux.menu("deploy");
  const push = await service.next();
  expect(push.title).toBe("deploy needs you");
  expect(push.navigate).toBe(`${perch.url}/inbox/${push.tag}`);

  await perch.stop();
  await perch.start();
  await seeAsk(app, "deploy");
  await expectNoticeNext(perch, service);
});

test("a muted pane is not pushed", async ({ app, perch, tmux, service }) => {
  const pane = await tmux.shell("deploy");
  await app.openPane("deploy");
  await app.button("Pane actions").click();
  await app.button("Mute").click();
  await expect(app.button("Unmute")).toBeVisible();
  // It asks only now, since an ask from before could rightly be pushed while the page loads.
  pane.enter(`bash "${MENU}" digit`);
  await expect(app.button("Yes, always")).toBeVisible();
  await app.reload();
  await expectNoticeNext(perch, service);
});

test("an ask waits while a person has its pane open in tmux", async ({ app, perch, tmux, service }) => {
  const desk = new Tmux(tmux.folder, `${tmux.socket}-desk`);
  try {
    tmux.menu("deploy");
    await desk.start("terminal", `unset TMUX; exec tmux -u -L ${tmux.socket} attach -t deploy`).shows("Run it?");
    await seeAsk(app, "deploy");
    await expectNoticeNext(perch, service);
  } finally {
    desk.stop();
  }
  expect((await service.next()).title).toBe("deploy needs you");
});

test("hidden content is not even sent", async ({ app, page, tmux, service, phone }) => {
  await app.change(() => page.getByLabel("Hide content").check());
  await phone.putAway();
  tmux.menu("deploy");
  const push = await service.next();
  expect(push).toMatchObject({ title: "Perch", body: "Something waits for you." });
  expect(push.plaintext).not.toMatch(/deploy|make first|Run it|"Yes"/);
});

test("a busy service is tried again when it says, and a lost subscription is dropped", async ({
  app,
  page,
  perch,
  service,
  errors,
}) => {
  errors.allow(/status of 409 /);
  // Opening the app subscribes anew, which must be over before the subscription is lost.
  await Promise.all([page.waitForResponse("**/push/subscribe"), app.reload()]);
  const request = { data: {}, headers: signedIn(page, perch.url) };
  const subscriptions = async () =>
    (await (await page.request.post("/api/v1/settings/get", request)).json()).subscriptions;
  expect(await subscriptions()).toHaveLength(1);
  // Longer than Perch would wait by itself.
  service.refuseNext({ status: 503, headers: { "retry-after": "3" } });
  service.refuseNext({ status: 410 });
  await perch.notify("The backup is done");
  const [first, second] = [await service.next(), await service.next()];
  expect(second.body).toBe("The backup is done");
  expect(second.at - first.at).toBeGreaterThanOrEqual(3000);

  await expect.poll(subscriptions).toEqual([]);
  await app.button("Send a test").click();
  await expect(app.alert).toContainText("This device is not subscribed");
});

test("the test button explains a refusal", async ({ app, service, errors }) => {
  errors.allow(/status of 503 /);
  service.refuseNext({ status: 403, body: '{"reason":"BadJwtToken"}' });
  await app.button("Send a test").click();
  await expect(app.alert).toContainText(/refused with 403.*BadJwtToken.*Check this machine's clock/);
});

test("stale notifications close at the next push, and when the app opens", async ({ app, perch, phone }) => {
  await phone.putAway();
  const older = perch.run("ask", "Older?");
  await phone.receive();
  older.kill();
  const newer = perch.run("ask", "Newer?");
  await phone.receive();
  await expect.poll(() => phone.notifications()).toMatchObject([{ body: "Newer?" }]);

  newer.kill();
  await app.open("/");
  await phone.shows();
});
