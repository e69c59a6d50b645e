import path from "node:path";
import { expect, test as base } from "./fixtures.js";
import { PushService } from "./push-service.js";

export { expect };

export const test = base.extend({
  async service({}, use) {
    const service = new PushService();
    await service.start();
    await use(service);
    service.stop();
  },

  config: ({ service }, use) => use(`[push]\nhosts = ["${service.host}"]\n`),

  /** With a profile, since a private window has no push. Only `subscribe` is replaced: it needs Google. */
  async context({ playwright, launchOptions, folder, publicUrl, service, errors }, use) {
    // The tunnel's certificate is self-signed, and `ignoreHTTPSErrors` does not reach a service worker's script.
    const args = [...launchOptions.args, ...(publicUrl ? ["--ignore-certificate-errors"] : [])];
    const options = { ...launchOptions, args, permissions: ["notifications"] };
    const context = await playwright.chromium.launchPersistentContext(path.join(folder, "profile"), options);
    await errors.watch(context);
    await context.exposeFunction("subscribeAtService", (key) => service.subscribe(key));
    await context.addInitScript(() => {
      if (!window.PushManager) return;
      PushManager.prototype.subscribe = (options) => window.subscribeAtService(options.applicationServerKey);
    });
    await use(context);
    await context.close();
  },

  phone: ({ visitor, service }, use) => use(new Phone(visitor, service)),
});

/** What the operating system does between the push service, the service worker and the user's finger. */
class Phone {
  #app;
  #service;
  #worker;
  #deliver;

  constructor(app, service) {
    this.#app = app;
    this.#service = service;
  }

  /** Ends on the settings page, which the tap has made a page in use. */
  async turnOn() {
    const { page } = this.#app;
    await this.#app.open("/settings/notifications");
    await this.#app.button("Turn on notifications").click();
    await expect(page.getByText("Notifications are on.")).toBeVisible();

    [this.#worker] = page.context().serviceWorkers();
    const devtools = await page.context().newCDPSession(page);
    const { origin } = new URL(page.url());
    const registrationId = await new Promise((resolve) => {
      devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
        const ours = registrations.find(({ scopeURL }) => scopeURL === `${origin}/`);
        if (ours) resolve(ours.registrationId);
      });
      devtools.send("ServiceWorker.enable");
    });
    this.#deliver = (data) => devtools.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data });
  }

  async putAway() {
    await this.#app.page.goto("about:blank");
  }

  notifications() {
    return this.#worker.evaluate(async () =>
      (await self.registration.getNotifications()).map(({ title, body, tag, actions }) => ({
        title,
        body,
        tag,
        actions: actions.map(({ title, type }) => `${type}: ${title}`),
      })),
    );
  }

  async shows(...titles) {
    await expect.poll(async () => (await this.notifications()).map(({ title }) => title)).toEqual(titles);
  }

  /** Hands the next push to the service worker, and returns the notification that it shows. */
  async receive() {
    const { plaintext, tag } = await this.#service.next();
    // Chromium forgets a notification if it is asked for the list while it is putting that one up.
    const watch = await this.#worker.evaluateHandle(watchNextPush);
    await this.#deliver(plaintext);
    await watch.evaluate(({ handled }) => handled);
    const shown = (await this.notifications()).find((shown) => shown.tag === tag);
    expect(shown, "the notification").toBeDefined();
    const handle = await this.#worker.evaluateHandle(
      async (tag) => (await self.registration.getNotifications({ tag }))[0],
      tag,
    );
    return { ...shown, press: (title, reply) => handle.evaluate(press, { title, reply }) };
  }
}

/** Runs in the worker. `handled` settles when the work that the next push starts has ended. */
function watchNextPush() {
  const { prototype } = self.PushEvent;
  const handled = new Promise((resolve) => {
    prototype.waitUntil = function (work) {
      delete prototype.waitUntil;
      this.waitUntil(work);
      resolve(work);
    };
  });
  return { handled };
}

/** Runs in the worker, and ends when its handler has. DevTools has no command that clicks a notification. */
function press(notification, { title, reply }) {
  const { action } = notification.actions.find((action) => action.title === title);
  const event = new self.NotificationEvent("notificationclick", { notification, action, reply });
  return new Promise((resolve) => self.dispatchEvent(Object.assign(event, { waitUntil: resolve })));
}
