// Speaks, with the browser's own voices.

const SENTENCES = new Intl.Segmenter(undefined, { granularity: "sentence" });
/** A voice would pass over these in a command, although they change what it does. */
const SIGNS = {
  "|": "pipe",
  ">": "greater than",
  "<": "less than",
  "&": "ampersand",
  ";": "semicolon",
  $: "dollar",
  "`": "backtick",
  "*": "star",
  "~": "tilde",
  "/": "slash",
  "\\": "backslash",
  "-": "dash",
  ".": "dot",
  "!": "bang",
  "?": "question mark",
  "=": "equals",
  "@": "at",
  "#": "hash",
  "(": "open paren",
  ")": "close paren",
  "'": "quote",
  '"': "double quote",
  ":": "colon",
  _: "underscore",
  "+": "plus",
  ",": "comma",
  "\n": "new line",
};

/**
 * Gives the sentences in a reply, without its blocks of code. The server has made the HTML safe, and it is not shown.
 * @param {string} html
 */
export function sentencesIn(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  for (const code of body.querySelectorAll("pre, figure, button")) code.remove();
  for (const block of body.querySelectorAll("p, li, tr, h1, h2, h3, h4, h5, h6")) block.append("\u2029");
  for (const cell of body.querySelectorAll("td, th, br")) cell.after(" ");
  const text = (body.textContent ?? "").replaceAll("\n", " ");
  const sentences = [...SENTENCES.segment(text)].map(({ segment }) => segment.trim());
  return sentences.filter((sentence) => /[\p{L}\p{N}]/u.test(sentence));
}

/** Gives a command with each of its signs as a word, or nothing if it has one without a word. @param {string} command */
export function spelt(command) {
  const signs = new Map(Object.entries(SIGNS));
  const parts = [...command.trim()].map((sign) =>
    /[a-zA-Z0-9 ]/.test(sign) ? sign : signs.get(sign)?.replace(/.+/, " $& "),
  );
  return parts.includes(undefined) ? undefined : parts.join("").replace(/ +/g, " ").trim();
}

export class Speaker {
  /** @type {Promise<boolean>} */
  #last = Promise.resolve(true);
  /** This counts the interruptions, so that what was queued before one stays unsaid. */
  #round = 0;
  #waiting = 0;
  #giveUp = () => {};

  get isSpeaking() {
    return this.#waiting > 0;
  }

  /**
   * Says a sentence after those before it. Gives whether it was said to its end.
   * @param {string} text
   */
  say(text) {
    const round = this.#round;
    this.#waiting++;
    this.#last = this.#last.then(() => round === this.#round && this.#utter(text)).finally(() => this.#waiting--);
    return this.#last;
  }

  async untilQuiet() {
    while (this.isSpeaking) await this.#last;
  }

  interrupt() {
    this.#round++;
    this.#giveUp();
    globalThis.speechSynthesis?.cancel();
  }

  /**
   * @param {string} text
   * @returns {Promise<boolean>}
   */
  #utter(text) {
    return new Promise((resolve) => {
      if (!globalThis.speechSynthesis) return resolve(false);
      const utterance = new SpeechSynthesisUtterance(text);
      // Any other voice sends the text to its maker.
      const local = speechSynthesis.getVoices().filter((voice) => voice.localService);
      const own = local.filter((voice) => voice.lang.startsWith(navigator.language.slice(0, 2)));
      const voice = own.find((voice) => voice.default) ?? own[0] ?? local[0];
      if (voice) utterance.voice = voice;
      utterance.onend = () => resolve(true);
      utterance.onerror = this.#giveUp = () => resolve(false);
      speechSynthesis.speak(utterance);
    });
  }
}

const reader = new Speaker();

/** Reads the element before the button, or stops that. @param {HTMLElement} trigger */
export async function read(trigger) {
  const wasReading = trigger.getAttribute("aria-pressed") === "true";
  reader.interrupt();
  if (wasReading) return;
  trigger.setAttribute("aria-pressed", "true");
  const sentences = sentencesIn(trigger.previousElementSibling?.innerHTML ?? "");
  await Promise.all(sentences.map((sentence) => reader.say(sentence)));
  trigger.setAttribute("aria-pressed", "false");
}
