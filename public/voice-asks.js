// Asks on a call: how one is read out and shown, and when a spoken word may answer it.

import { button, element } from "./voice-common.js";
import { spelt } from "./voice-speech.js";

/**
 * @typedef {{ label: string, effect: string, checked?: boolean | null }} Option
 * @typedef {{ name: string, payload?: string, html?: string, preview_html?: string }} Asker
 * @typedef {{ id: string, kind: string, prompt: string, subject?: string, partial: boolean, is_plan: boolean,
 *   options: Option[], pane?: string, agent?: Asker }} Ask
 */

/** Nobody keeps more than this in mind by ear. */
const LONGEST_SUBJECT = 200;
/** A new card takes no tap for this long, since a finger may have been on its way to the one before. */
const SETTLING_MS = 600;
/** A voice passes over these, and they change what a command does. */
const SIGNS = /[|<>&;$`*~/\\]/;
const VERDICTS = new Map([
  ["allow once", "once"],
  ["deny", "refuse"],
]);

/** Gives the effect that an utterance stands for. All of it must match, so "don't allow once" has none. @param {string} text */
export const verdictIn = (text) => VERDICTS.get(text.toLowerCase().replace(/[.,!]/g, "").trim());

/** Whatever the user would judge an ask by. @param {Ask} ask */
export const contentOf = (ask) => JSON.stringify([ask.id, ask.kind, ask.prompt, ask.subject, ask.partial, ask.options]);

/** @param {Ask} ask */
const hasMoreToSee = (ask) => Boolean(ask.is_plan || ask.agent?.payload || ask.agent?.html || ask.agent?.preview_html);

/**
 * Gives the sentences for an ask, and whether they tell all of an approval.
 * @param {Ask} ask
 * @param {string} asker
 */
export function reading(ask, asker) {
  const prompt = SIGNS.test(ask.prompt) ? spelt(ask.prompt.replace(/\?$/, "")) : ask.prompt;
  const opening = `${asker} asks: ${prompt ?? ask.prompt}`;
  const isPromptHeard = prompt !== undefined && ask.prompt.length <= LONGEST_SUBJECT;
  const subject = ask.subject ?? "";
  const isDiff = /^\s*\d*\s*(@@|[+-])/m.test(subject);
  const words = subject.length <= LONGEST_SUBJECT && !isDiff ? spelt(subject) : undefined;
  if (ask.kind === "secret" || ask.partial || hasMoreToSee(ask) || !isPromptHeard || words === undefined) {
    return { sentences: [opening, "This one needs the screen."], isWhole: false };
  }
  return { sentences: words ? [opening, words] : [opening], isWhole: ask.kind === "approval" };
}

/**
 * Draws an ask. What takes more than a tap, such as a standing grant or a secret, is left to its own page.
 * @param {Ask} ask
 * @param {string} asker
 * @param {(option: number) => unknown} answer
 */
export function cardOf(ask, asker, answer) {
  const takesTaps = !ask.partial && !hasMoreToSee(ask) && ask.options.every((option) => option.checked == null);
  const offered = [...ask.options.entries()].filter(([, option]) => takesTaps && option.effect !== "standing");
  const buttons = offered.map(([index, option]) => button(option.label, () => answer(index), "option"));
  for (const option of buttons) {
    option.toggleAttribute("disabled", true);
    setTimeout(() => option.toggleAttribute("disabled", false), SETTLING_MS);
  }
  const page = element(
    "a",
    { class: "button is-quiet", href: `/inbox/${encodeURIComponent(ask.id)}` },
    "End the call and open it",
  );
  return element(
    "article",
    { class: "card ask" },
    element("p", { class: "state is-needs" }, asker),
    element("h3", { class: "ask-prompt" }, ask.prompt),
    ask.subject && ask.kind !== "secret" ? element("pre", { class: "code" }, ask.subject) : "",
    element("div", { class: "options" }, ...buttons),
    page,
  );
}
