// What the app needs from the device. `app/src/device.rs` calls these through `perchDevice`.

import { holdFiles } from "./held.js";

const WANTS_PUSH = "push";
const isApple =
  /iPhone|iPad/.test(navigator.userAgent) || (/Mac/.test(navigator.userAgent) && navigator.maxTouchPoints > 1);
/** `key.js` has stored it. */
const browserKey = () => localStorage.getItem("key") ?? "";
const isInstalled = () => matchMedia("(display-mode: standalone)").matches;

/** Missing without HTTPS. @type {ServiceWorkerContainer | undefined} */
const workers = navigator.serviceWorker;
const registered = workers?.register("/sw.js").then(
  () => workers.ready,
  () => undefined,
);
/** Kept at hand, since iOS lets a page subscribe only straight from a tap. @type {ServiceWorkerRegistration | undefined} */
let registration;
registered?.then((ready) => {
  registration = ready;
  if (isInstalled()) ready?.active?.postMessage("keep-all");
});

/** @type {(Event & { prompt(): Promise<unknown> }) | undefined} */
let installOffer;
addEventListener("beforeinstallprompt", (event) => (installOffer = /** @type {typeof installOffer} */ (event)));

document.addEventListener("visibilitychange", () => {
  // What the app last knew is what it should show offline.
  if (document.hidden) registration?.active?.postMessage("keep-page");
  else registration?.update().catch(() => {});
});

// iOS lays its keyboard over the page instead of making the page shorter.
visualViewport?.addEventListener("resize", () => {
  if (!visualViewport || visualViewport.scale > 1.01) return;
  document.documentElement.style.setProperty("--visible-height", `${visualViewport.height}px`);
  scrollTo(0, 0);
  dispatchEvent(new Event("resize"));
});

/** @returns {Promise<"on" | "off" | "denied" | "insecure" | "needs-install" | "unsupported">} */
export async function pushState() {
  if (!isSecureContext) return "insecure";
  if (isApple && !isInstalled()) return "needs-install";
  if (!(await registered)?.pushManager) return "unsupported";
  if (Notification.permission === "denied") return "denied";
  return Notification.permission === "granted" && localStorage.getItem(WANTS_PUSH) ? "on" : "off";
}

/**
 * @param {string} key The server's public key.
 * @returns {Promise<string>} The subscription as JSON. A failure is a sentence for the user.
 */
export async function subscribe(key) {
  const manager = (registration ?? (await registered))?.pushManager;
  if (!manager) throw "This browser has no Web Push.";
  const request = () => manager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
  try {
    const subscription = await request().catch(async (/** @type {Error} */ error) => {
      // The browser still holds a subscription for another key.
      if (error.name !== "InvalidStateError") throw error;
      await unsubscribe();
      return request();
    });
    localStorage.setItem(WANTS_PUSH, "on");
    return JSON.stringify(subscription);
  } catch (error) {
    if (Notification.permission !== "granted") throw "Notifications were not allowed.";
    throw `This browser could not subscribe with its push service (${error}). Some browsers need that service switched on in their privacy settings.`;
  }
}

export async function unsubscribe() {
  localStorage.removeItem(WANTS_PUSH);
  const subscription = await registration?.pushManager?.getSubscription().catch(() => undefined);
  await subscription?.unsubscribe().catch(() => {});
}

/**
 * Closes the notifications of waits that are over, and sets the app's badge.
 * @param {string[]} open
 * @param {number} badge
 */
export async function showOpen(open, badge) {
  navigator.setAppBadge?.(badge).catch(() => {});
  for (const notification of (await (await registered)?.getNotifications?.()) ?? []) {
    // One that iOS showed by itself has only its tag.
    /** @type {string[]} */
    const tags = notification.data?.tags ?? [notification.tag];
    if (tags.length > 0 && !tags.some((tag) => open.includes(tag))) notification.close();
  }
}

/**
 * With XMLHttpRequest, since fetch cannot tell how much has been sent.
 * @param {string} url
 * @param {File} file
 * @param {(percent: number) => void} progress
 * @returns {Promise<string>} The answer's body.
 */
export function upload(url, file, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => progress(Math.round((100 * event.loaded) / event.total));
    request.onloadend = () => {
      request.upload.onprogress = null;
      resolve(request.responseText);
    };
    request.open("POST", url);
    request.setRequestHeader("perch-key", browserKey());
    request.timeout = 11 * 60 * 1000;
    request.send(file);
  });
}

/** A WebSocket takes no headers, so the key goes as the name of a protocol. */
export function socketProtocols() {
  return ["perch", `key.${browserKey()}`];
}

/** @returns {"installed" | "offered" | "ios" | "android" | "desktop"} */
export function installState() {
  if (isInstalled()) return "installed";
  if (installOffer) return "offered";
  if (isApple) return "ios";
  return /Android/.test(navigator.userAgent) ? "android" : "desktop";
}

export async function install() {
  await installOffer?.prompt().catch(() => {});
  installOffer = undefined;
}

export async function signOut() {
  const forget = async () => {
    localStorage.clear();
    await holdFiles([]);
    await navigator.setAppBadge?.(0).catch(() => {});
    for (const name of (await globalThis.caches?.keys()) ?? []) await caches.delete(name);
    for (const notification of (await registration?.getNotifications?.()) ?? []) notification.close();
    await unsubscribe();
  };
  // Leaving matters more than a step of the cleaning that hangs.
  await Promise.race([forget().catch(() => {}), new Promise((resolve) => setTimeout(resolve, 2000))]);
  location.replace("/pair");
}
