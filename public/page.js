// What the chat and the terminal need from the page itself. `app/src/device.rs` calls these through `perchDevice`.

const root = document.documentElement;
/** @type {string[]} */
let painted = [];

/**
 * @param {string} theme
 * @param {string} colours JSON: a colour for each token that the config overrides.
 */
export function paint(theme, colours) {
  root.dataset.theme = theme;
  for (const name of painted) root.style.removeProperty(`--${name}`);
  const overrides = JSON.parse(colours);
  painted = Object.keys(overrides);
  for (const name of painted) root.style.setProperty(`--${name}`, overrides[name]);
  // The browser's own bars take the colour whose media query holds.
  document.querySelectorAll('meta[name="theme-color"]').forEach((meta, index) => {
    const scheme = index === 0 ? "light" : "dark";
    const fixed = theme === scheme ? "all" : "not all";
    meta.setAttribute("media", theme === "system" ? `(prefers-color-scheme: ${scheme})` : fixed);
  });
}

/** Not on a touch screen, where it would raise the keyboard. */
export function focusComposer() {
  requestAnimationFrame(() => {
    const isFree =
      !document.activeElement?.closest("input, select, textarea") && !document.querySelector("dialog[open]");
    const composer = document.querySelector(".composer textarea");
    if (isFree && composer instanceof HTMLElement && matchMedia("(pointer: fine)").matches) composer.focus();
  });
}

/**
 * @param {string} id
 * @param {ScrollLogicalPosition} block
 */
export function reveal(id, block) {
  document.getElementById(id)?.scrollIntoView({ block });
}

/** Before rows are put above the transcript. Browsers do not hold on to the reader's place at the very top. */
export function keepPlace() {
  const view = document.querySelector(".transcript")?.parentElement;
  if (!view) return;
  const fromEnd = view.scrollHeight - view.scrollTop;
  requestAnimationFrame(() => (view.scrollTop = view.scrollHeight - fromEnd));
}

/**
 * A few frames on, when the rows are there and the transcript has gone to its end.
 * @param {string} seq
 */
export function showHit(seq) {
  const show = () => {
    document.querySelector(".is-hit")?.classList.remove("is-hit");
    const row = [...document.querySelectorAll(`[data-seq="${seq}"]`)].at(-1);
    row?.classList.add("is-hit");
    row?.scrollIntoView({ block: "center" });
  };
  requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(show)));
}

/**
 * @param {Event} event
 * @returns {string[]} Nothing; or the button's action, and its form's values as JSON.
 */
export function actionOf(event) {
  const button = event.target instanceof Element && event.target.closest("button[data-action]");
  if (!(button instanceof HTMLButtonElement)) return [];
  event.preventDefault();
  const fields = button.form ? [...new FormData(button.form)] : [];
  const values = Object.fromEntries(fields.map(([name, value]) => [name.replace("field:", ""), value]));
  return [button.dataset.action ?? "", JSON.stringify(values)];
}

/** @type {Map<string, string>} */
const pictures = new Map();

/**
 * An `img` cannot send the browser's key, so its picture is fetched for it.
 * @param {HTMLImageElement} image
 * @param {string} url
 */
export async function showPicture(image, url) {
  const response = pictures.has(url) ? undefined : await fetch(url).catch(() => undefined);
  if (response?.ok) pictures.set(url, URL.createObjectURL(await response.blob()));
  const source = pictures.get(url);
  if (source) image.src = source;
}

/**
 * Does the same for a file, which may change, and so is not kept.
 * @param {HTMLImageElement} image
 * @param {string} url
 */
export async function showFreshPicture(image, url) {
  const response = await fetch(url).catch(() => undefined);
  // An address of this origin that held anything but a plain picture could be opened as a page.
  if (!response?.ok || !response.headers.get("content-type")?.startsWith("image/")) {
    image.alt = "This picture cannot be shown.";
    return;
  }
  image.src = URL.createObjectURL(await response.blob());
  image.onload = () => URL.revokeObjectURL(image.src);
}

/** @param {number} line Of the file that is open. */
export function showLine(line) {
  document.getElementById(`L${line}`)?.classList.add("is-meant");
  reveal(`L${line}`, "center");
}

export function canShare() {
  return "share" in navigator;
}

/**
 * @param {"copy" | "share" | "download"} how
 * @param {string} url
 * @param {string} name
 * @returns {Promise<string>} What happened, in words.
 */
export async function handOver(how, url, name) {
  const text = fetch(url).then(async (response) => {
    if (!response.ok) throw new Error(`Perch answered ${response.status}`);
    return new Blob([await response.blob()], { type: "text/plain" });
  });
  try {
    if (how === "download") {
      // A plain link cannot send the browser's key. The type keeps the browser from adding `.txt` to the name.
      const href = URL.createObjectURL(new Blob([await text], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      return "Downloaded.";
    }
    // Safari allows the clipboard only straight from the tap, so it is given the promise.
    if (how === "copy") await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    else await navigator.share({ title: name, text: await (await text).text() });
    return how === "copy" ? "Copied." : "Shared.";
  } catch (error) {
    return `That did not work (${error}). ${how === "download" ? "Try again." : "Download it instead."}`;
  }
}

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element && target.closest("button[data-copy]");
  if (!button) return;
  const code = button.parentElement?.querySelector("pre");
  try {
    await navigator.clipboard.writeText(code?.textContent ?? "");
    button.setAttribute("aria-label", "Copied");
    button.querySelector("use")?.setAttribute("href", "#i-done");
  } catch {
    // Without HTTPS there is no clipboard, but selected text can still be copied by hand.
    if (code) getSelection()?.selectAllChildren(code);
  }
});

/** The distance between two fingers on the terminal, when they last moved. */
let spread = 0;

// A pinch on the terminal zooms it and not the page. The app hears of it as it does of a pinch on a trackpad.
for (const name of /** @type {const} */ (["touchstart", "touchmove"])) {
  document.addEventListener(name, ({ touches, target, type }) => {
    const [one, other] = touches;
    const terminal = target instanceof Element && target.closest(".terminal-view");
    if (!one || !other || !terminal) return;
    const now = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    const deltaY = type === "touchstart" ? 0 : Math.round(100 - (100 * now) / spread);
    if (deltaY !== 0 || type === "touchstart") spread = now;
    terminal.dispatchEvent(new WheelEvent("wheel", { deltaY, ctrlKey: true, bubbles: true }));
  });
}

/** Each module's function takes the button that was tapped. */
const VOICE = new Map([
  ["dictate", "voice-dictation.js"],
  ["read", "voice-speech.js"],
  ["call", "voice-call.js"],
]);

addEventListener("click", async (event) => {
  const button = event.target instanceof Element ? event.target.closest("button[data-voice]") : null;
  const name = button?.getAttribute("data-voice") ?? "";
  const file = VOICE.get(name);
  if (!file) return;
  // iOS stays mute unless a tap has itself spoken first.
  if (name !== "dictate") globalThis.speechSynthesis?.speak(new SpeechSynthesisUtterance(""));
  const module = await import(new URL(file, import.meta.url).href).catch(() => null);
  if (module) module[name](button);
  else alert("Perch cannot be reached, so this cannot start.");
});

// A microphone that took the focus would lose the field's cursor, and close a phone's keyboard.
addEventListener("mousedown", (event) => {
  if (event.target instanceof Element && event.target.closest('[data-voice="dictate"]')) event.preventDefault();
});
