// Writes what is spoken into a field, at its cursor. It never sends anything.

import { button, element, idInAddress, NO_ENGINE, post, reasonOf, settingsLink } from "./voice-common.js";
import { Microphone } from "./voice-microphone.js";

/** People stop to think while they dictate. */
const PAUSE_SECONDS = 3;
/** A microphone that has been forgotten must not wait for the next talk in the room. */
const FIRST_WORD_MS = 15_000;
const BETWEEN_LOOKS_MS = 250;

const bar = element("div", { class: "card voice-bar", role: "status" });
/** @type {AbortController | undefined} */
let recording;
/** This is set while the bar holds words or a clip that would be lost if it showed something else. */
let holdsWords = false;

/** @param {HTMLElement} trigger */
export async function dictate(trigger) {
  if (recording) return recording.abort();
  const field = trigger.closest("label")?.querySelector("textarea");
  if (!field) return;
  if (holdsWords) {
    placeBar(field);
    return bar.querySelector("button")?.focus();
  }
  const target = { field, address: location.pathname, about: aboutOf(trigger) };
  const stop = (recording = new AbortController());
  const stopIfHidden = () => document.hidden && stop.abort();
  document.addEventListener("visibilitychange", stopIfHidden);
  trigger.setAttribute("aria-pressed", "true");
  /** @type {Microphone | undefined} */
  let microphone;
  let clip;
  const begunAt = performance.now();
  const looking = setInterval(() => {
    const isLeft = field.getClientRects().length === 0 || location.pathname !== target.address;
    const isForgotten = microphone && !microphone.hearsSpeech && performance.now() - begunAt > FIRST_WORD_MS;
    if (isLeft || isForgotten) stop.abort();
  }, BETWEEN_LOOKS_MS);
  try {
    if (!(await post("voice/get")).engine) return show(field, NO_ENGINE, settingsLink(), closer());
    microphone = await Microphone.open();
    show(
      field,
      "Listening…",
      button("Done", () => stop.abort()),
    );
    clip = await microphone.record(PAUSE_SECONDS, stop.signal);
  } catch (error) {
    return show(field, reasonOf(error), closer());
  } finally {
    clearInterval(looking);
    microphone?.close();
    recording = undefined;
    trigger.setAttribute("aria-pressed", "false");
    document.removeEventListener("visibilitychange", stopIfHidden);
  }
  await transcribe(clip, target);
}

/**
 * After a failure the clip stays in memory, for another try.
 * @param {Blob | undefined} clip
 * @param {{ field: HTMLTextAreaElement, address: string, about: string }} target
 */
async function transcribe(clip, target) {
  const { field, address, about } = target;
  const cancelled = new AbortController();
  holdsWords = true;
  show(
    field,
    "Writing it down…",
    button("Cancel", () => cancelled.abort()),
  );
  try {
    const text = clip && (await post(`voice/transcribe?${about}`, clip, cancelled.signal)).text;
    holdsWords = Boolean(text);
    if (!text) return show(field, "No speech was heard.", closer());
    // The same field serves one pane or chat after another, and words for one must not land in the draft of the next.
    if (!field.isConnected || field.disabled || location.pathname !== address) {
      const copy = button("Copy", () => navigator.clipboard.writeText(text));
      return show(field, `You have left that field. You said: ${text}`, copy, closer());
    }
    insert(field, text);
    closeBar();
  } catch (error) {
    const reason = cancelled.signal.aborted ? "Cancelled." : reasonOf(error);
    show(
      field,
      `${reason} The clip is kept.`,
      button("Try again", () => transcribe(clip, target)),
      closer("Discard"),
    );
  }
}

/**
 * @param {HTMLTextAreaElement} field
 * @param {string} text
 */
function insert(field, text) {
  const place = field.selectionEnd;
  const before = /\S$/.test(field.value.slice(0, place)) ? " " : "";
  const after = /^\w/.test(field.value.slice(place)) ? " " : "";
  field.setRangeText(before + text + after, place, place, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Names the pane or the chat whose words help the engine. @param {HTMLElement} trigger */
function aboutOf(trigger) {
  const pane = trigger.closest("form")?.querySelector("[data-pane]")?.getAttribute("data-pane") ?? idInAddress("panes");
  const session = idInAddress("chats");
  return `${new URLSearchParams(pane ? { pane } : session ? { session } : {})}`;
}

function closeBar() {
  holdsWords = false;
  bar.remove();
}

const closer = (label = "Close") => button(label, closeBar, "button is-quiet");

/**
 * @param {HTMLElement} field
 * @param {string} text
 * @param {HTMLElement[]} controls
 */
function show(field, text, ...controls) {
  bar.replaceChildren(element("span", { class: "grow" }, text), ...controls);
  for (const link of bar.querySelectorAll("a")) link.addEventListener("click", () => setTimeout(() => bar.remove()));
  placeBar(field);
}

/** All that lies outside an open dialog is inert. @param {HTMLElement} field */
function placeBar(field) {
  (field.closest("dialog[open]") ?? document.body).append(bar);
}
