// What a call looks like: its state, its captions, the ask that is shown, and its two buttons.

import { button, element } from "./voice-common.js";

const SVG = "http://www.w3.org/2000/svg";
const BARS = 5;

/** @param {string} name */
function icon(name) {
  const [drawing, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  use.setAttribute("href", `#i-${name}`);
  drawing.setAttribute("class", "icon");
  drawing.setAttribute("aria-hidden", "true");
  drawing.append(use);
  return drawing;
}

export class CallScreen {
  dialog = /** @type {HTMLDialogElement} */ (element("dialog", { class: "sheet is-full call", "aria-label": "Call" }));
  cards = element("div", { class: "call-ask" });
  #state = element("button", { type: "button", class: "call-state" });
  #captions = element("div", { class: "captions", role: "log" });
  #mute;

  /** @param {{ interrupt(): void, toggleMute(): void }} deeds */
  constructor({ interrupt, toggleMute }) {
    this.#mute = button("Mute", toggleMute, "");
    this.#mute.prepend(icon("mic-off"));
    const end = button("End", () => this.dialog.close(), "is-end");
    end.prepend(icon("close"));
    const title = element("div", { class: "bar-title" }, element("h2", {}, "On a call with Perch"));
    this.dialog.append(
      element("header", { class: "bar" }, title),
      this.#state,
      element("div", { class: "scroll", tabindex: "0" }, this.#captions, this.cards),
      element("div", { class: "call-buttons" }, this.#mute, end),
    );
    this.#state.addEventListener("click", interrupt);
    this.dialog.addEventListener("click", ({ target }) => target instanceof HTMLAnchorElement && this.dialog.close());
    this.show("waiting", "Calling…");
  }

  get isListening() {
    return this.#state.dataset.state === "listening";
  }

  /**
   * @param {"waiting" | "listening" | "speaking" | "silent"} state
   * @param {string} words
   */
  show(state, words) {
    const bars = () => Array.from({ length: BARS }, () => element("i"));
    const sign = state === "speaking" ? bars() : [icon(state === "silent" ? "mic-off" : "mic")];
    this.#state.dataset.state = state;
    this.#state.replaceChildren(element("span", { class: "level", "aria-hidden": "true" }, ...sign), words);
  }

  /** @param {boolean} isMuted */
  showMuted(isMuted) {
    this.#mute.replaceChildren(icon(isMuted ? "mic" : "mic-off"), isMuted ? "Unmute" : "Mute");
  }

  /**
   * @param {string} who
   * @param {(string | Node)[]} content
   */
  caption(who, ...content) {
    const last = this.#captions.lastElementChild;
    if (who === "Perch" && last?.firstChild?.textContent === who) last.append(" ", ...content);
    else this.#captions.append(element("p", {}, element("b", {}, who), ...content));
    (this.cards.firstElementChild ?? this.#captions.lastElementChild)?.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {string} reason
   * @param {Node[]} remedy
   */
  fail(reason, ...remedy) {
    this.show("silent", "The call has ended");
    this.#mute.remove();
    this.#captions.append(element("p", { class: "problem" }, reason), ...remedy);
  }
}
