// The service worker: opens the app offline, shows pushes, and sends the replies to them.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

// The server fills these in. So every build is a new worker, with a cache of its own.
const CACHE = "perch-BUILD";
const ASSETS = "ASSET_PATHS".split(" ");
/** The code of the other pages is kept when it is first used, or at once in the installed app. Voice always waits. */
const KEPT_AHEAD = ASSETS.filter((path) => !path.includes("/voice-"));
const ESSENTIAL = KEPT_AHEAD.filter((path) => !path.endsWith(".wasm") || path.endsWith("/perch_bg.wasm"));
/** The last page that the server rendered. Offline, it stands in for every page. */
const PAGE = "/";
/** `key.js` leaves the browser's key here. */
const KEY_CACHE = "key";
const PAGE_DEADLINE_MS = 10_000;
const REPLY_DEADLINE_MS = 20_000;

/**
 * @typedef {object} Push The part of a push that is Perch's own.
 * @property {string} path What a tap opens.
 * @property {string[]} tags The waits that it stands for.
 * @property {string | null} [token] Lets one action answer.
 * @property {{ action: string, title: string }[]} [actions]
 * @property {string[] | null} [open] Every wait that is open, if they fit.
 */

worker.addEventListener("install", (event) => {
  event.waitUntil(
    caches
      .open(CACHE)
      .then((cache) => cache.addAll(ESSENTIAL))
      .then(() => worker.skipWaiting()),
  );
});

worker.addEventListener("activate", (event) => {
  const takeOver = async () => {
    await worker.clients.claim();
    for (const name of await caches.keys()) if (name !== CACHE && name !== KEY_CACHE) await caches.delete(name);
    await refreshPage();
  };
  event.waitUntil(takeOver());
});

// A browser may replace a subscription by itself, while the app is closed.
worker.addEventListener("pushsubscriptionchange", (event) => {
  const renew = async () => {
    const { newSubscription, oldSubscription } = event;
    const subscription = newSubscription ?? (await worker.registration.pushManager.subscribe(oldSubscription?.options));
    await fetch("/api/v1/push/subscribe", {
      method: "POST",
      headers: { "content-type": "application/json", ...(await keyHeader()) },
      body: JSON.stringify({ subscription }),
    });
  };
  event.waitUntil(renew());
});

worker.addEventListener("message", (event) => {
  if (event.data === "keep-page") event.waitUntil(refreshPage());
  if (event.data === "keep-all") event.waitUntil(Promise.all(KEPT_AHEAD.map((path) => asset(new Request(path)))));
});

worker.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  // A form on another site can post to Perch, and must never be given the key.
  if (event.request.method !== "GET") return;
  if (ASSETS.includes(pathname)) event.respondWith(asset(event.request));
  else if (event.request.mode === "navigate" && !pathname.startsWith("/api/")) event.respondWith(page(event));
});

worker.addEventListener("push", (event) => event.waitUntil(showPush(event.data)));

worker.addEventListener("notificationclick", (event) => {
  /** @type {Push} */
  const push = event.notification.data ?? { path: "/", tags: [] };
  const text = /** @type {{ reply?: string | null }} */ (event).reply ?? null;
  event.notification.close();
  // Where the platform has no text field, Reply is a plain button.
  const answers = push.token && event.action && (event.action !== "reply" || text);
  event.waitUntil(answers ? reply(push, event.action, text) : open(push.path));
});

/** @returns {Promise<Record<string, string>>} */
async function keyHeader() {
  const key = await (await caches.match("/key", { cacheName: KEY_CACHE }))?.text();
  return key ? { "perch-key": key } : {};
}

/** @param {Request} request */
async function asset(request) {
  const cache = await caches.open(CACHE);
  const cached = await cache.match(request, { ignoreVary: true });
  if (cached) return cached;
  const response = await fetch(request);
  if (response.ok) await cache.put(request, response.clone());
  return response;
}

/**
 * From the network whenever it answers, so that an old app is never served in place of a new one.
 * @param {FetchEvent} event
 */
async function page(event) {
  const headers = { accept: "text/html", ...(await keyHeader()) };
  const fetching = fetch(event.request.url, { headers, redirect: "manual" }).catch(() => undefined);
  /** @type {Promise<undefined>} */
  const deadline = new Promise((resolve) => setTimeout(resolve, PAGE_DEADLINE_MS));
  const response = await Promise.race([fetching, deadline]);
  // A tunnel that has lost Perch answers with a gateway error of its own.
  if (response && response.status <= 500) {
    event.waitUntil(keepPage(response.clone()));
    return response;
  }
  return (await caches.match(PAGE, { cacheName: CACHE })) ?? (await fetching) ?? Response.error();
}

async function refreshPage() {
  const headers = await keyHeader();
  const request = fetch(PAGE, { headers, redirect: "manual", signal: AbortSignal.timeout(PAGE_DEADLINE_MS) });
  await request.then(keepPage, () => {});
}

/** @param {Response} response */
async function keepPage(response) {
  const cache = await caches.open(CACHE);
  // The only redirect is to the pairing page. Like the entrance, it shows that this device has been signed out.
  if (response.type === "opaqueredirect" || response.headers.has("perch-entrance")) await cache.delete(PAGE);
  else if (`perch-${response.headers.get("perch-build")}` === CACHE) await cache.put(PAGE, response);
}

/**
 * Always shows something: Apple ends a subscription whose pushes show nothing.
 * @param {PushMessageData | null} data
 */
async function showPush(data) {
  let message;
  try {
    message = data?.json();
  } catch {
    // Shown in general words below.
  }
  /** @type {Push} */
  const push = message?.perch ?? { path: "/", tags: [] };
  const actions = (push.actions ?? []).map((action) =>
    action.action === "reply" ? { ...action, type: "text" } : action,
  );
  // An approval with its refusal cut off would be a leading question.
  const fit = actions.length <= (Reflect.get(Notification, "maxActions") ?? 0);
  const { title = "Perch", body = "Something waits for you.", tag = "perch" } = message?.notification ?? {};
  await show(title, { body, tag, data: push, actions: fit ? actions : [] });

  await worker.navigator.setAppBadge?.(message?.app_badge).catch(() => {});
  for (const shown of push.open ? await worker.registration.getNotifications() : []) {
    /** @type {string[]} */
    const tags = shown.data?.tags ?? [];
    if (shown.tag !== tag && tags.length > 0 && !tags.some((one) => push.open?.includes(one))) shown.close();
  }
}

/**
 * Sent once and never again later: by then the pane may be asking something else.
 * @param {Push} push
 * @param {string} action
 * @param {string | null} text
 */
async function reply(push, action, text) {
  let failure;
  try {
    const response = await fetch("/api/v1/push/reply", {
      method: "POST",
      headers: { "content-type": "application/json", ...(await keyHeader()) },
      body: JSON.stringify({ token: push.token, action, text }),
      signal: AbortSignal.timeout(REPLY_DEADLINE_MS),
    });
    const answer = await response.json();
    if (answer.delivery === "confirmed") return;
    failure = response.ok ? "It was typed, but the question has not gone yet." : answer.message;
  } catch {
    failure = "Perch could not be reached, so it may not have arrived.";
  }
  const body = text ? `${failure}\nYou wrote: ${text}` : failure;
  await show("Your answer is not confirmed", {
    body,
    tag: `failed-${push.tags[0]}`,
    data: { path: push.path, tags: [] },
  });
}

/**
 * @param {string} title
 * @param {NotificationOptions & { actions?: object[] }} options
 */
function show(title, options) {
  return worker.registration.showNotification(title, { icon: "/icon-192.png", badge: "/badge.png", ...options });
}

/** @param {string} path */
async function open(path) {
  const [client] = await worker.clients.matchAll({ type: "window" });
  const reused = await client
    ?.focus()
    .then((focused) => focused.navigate(path))
    .catch(() => undefined);
  if (!reused) await worker.clients.openWindow(path);
}
