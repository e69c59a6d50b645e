// A call with Perch's agent: listen, transcribe, queue, speak. It does not listen while it speaks.

import { cardOf, contentOf, reading, verdictIn } from "./voice-asks.js";
import { button, idInAddress, NO_ENGINE, post, reasonOf, settingsLink } from "./voice-common.js";
import { Line, patiently } from "./voice-line.js";
import { Microphone } from "./voice-microphone.js";
import { CallScreen } from "./voice-screen.js";
import { Speaker } from "./voice-speech.js";

/** @typedef {import("./voice-asks.js").Ask} Ask */

const PAUSE_SECONDS = 0.8;
/** Speech that is heard this soon may have begun before the recording did. */
const OPENING_SECONDS = 0.3;
/** A sound in which the engine has found no word may have been the first word of what follows this soon. */
const AFTER_A_SOUND_SECONDS = 1.2;

export function call() {
  if (!document.querySelector("dialog.call")) new Call().run();
}

class Call {
  #speaker = new Speaker();
  #screen = new CallScreen({ interrupt: () => this.#interrupt(), toggleMute: () => this.#toggleMute() });
  #dialog = this.#screen.dialog;
  /** @type {Line | undefined} */
  #line;
  /** @type {Microphone | undefined} */
  #microphone;
  /** @type {WakeLockSentinel | undefined} */
  #wakeLock;
  /** This ends the present recording, or the present wait for something to change. */
  #change = new AbortController();
  /** What is to be said once the user has finished speaking. @type {(() => unknown)[]} */
  #toSay = [];
  /** These are the contents of the asks that have been read out. @type {Set<string>} */
  #read = new Set();
  /** This ask was read out whole, and nothing has been said since. @type {Ask | undefined} */
  #answerable;
  /** @type {Ask | undefined} */
  #shown;
  /** This is who has put the ask that is shown. */
  #asker = "";
  /** These are the ids of the asks that were open at the last look. @type {Set<string> | undefined} */
  #known;
  #asksMayHaveChanged = true;
  #isMuted = false;
  #isLinked = true;
  #skipsReply = false;
  #lastClipWasWordless = false;
  #spokenApprovals = false;

  async run() {
    this.#show();
    try {
      const setup = await post("voice/get");
      if (!setup.engine) return this.#screen.fail(NO_ENGINE, settingsLink());
      this.#spokenApprovals = setup.spoken_approvals;
      await this.#wake();
      if (!this.#dialog.open) return;
      await this.#connect();
      const count = (await post("asks/list")).length;
      this.#say(
        count === 0
          ? "Nothing needs you. I am listening."
          : `${count} ${count === 1 ? "thing needs" : "things need"} you.`,
      );
      while (this.#dialog.open) await this.#step();
    } catch (error) {
      this.#screen.fail(reasonOf(error));
    } finally {
      this.#sleep();
      this.#line?.close();
    }
  }

  #show() {
    const onHiding = () => {
      this.#interrupt();
      this.#change.abort();
      if (document.hidden) this.#sleep();
    };
    document.addEventListener("visibilitychange", onHiding);
    this.#dialog.addEventListener("close", () => {
      document.removeEventListener("visibilitychange", onHiding);
      onHiding();
      this.#sleep();
      this.#dialog.remove();
    });
    document.body.append(this.#dialog);
    this.#dialog.showModal();
  }

  async #connect() {
    const session = idInAddress("chats") ?? (await post("sessions/create")).id;
    this.#line = new Line(session, {
      sentence: (text) => this.#skipsReply || this.#soon(() => this.#say(text)),
      replyEnded: () => (this.#skipsReply = false),
      asksChanged: () => {
        this.#asksMayHaveChanged = true;
        this.#lookAtAsksSoon();
      },
      linked: (isUp) => {
        this.#isLinked = isUp;
        if (this.#screen.isListening) this.#showListening();
      },
    });
    await this.#line.loaded;
    // Turns of an earlier call may still wait.
    this.#send();
  }

  /** Does one of the things that a call consists of. */
  async #step() {
    this.#change = new AbortController();
    const changed = new Promise((resolve) => this.#change.signal.addEventListener("abort", resolve));
    if (document.hidden) {
      this.#sleep();
      this.#screen.show("silent", "Paused while Perch is hidden");
      return changed;
    }
    for (const say of this.#toSay.splice(0)) say();
    if (this.#speaker.isSpeaking) {
      this.#screen.show("speaking", "Speaking. Tap to interrupt");
      return Promise.race([this.#speaker.untilQuiet(), changed]);
    }
    if (this.#isMuted) {
      this.#closeMicrophone();
      this.#screen.show("silent", "Muted");
      return changed;
    }
    const microphone = await this.#wake();
    this.#showListening();
    // A word counts only for an ask that had been read out before the word began.
    const answerable = this.#answerable;
    const cutOff = this.#change.signal;
    const clip = await microphone.record(PAUSE_SECONDS, cutOff);
    if (!clip || !this.#dialog.open) return;
    // What was said before a tap on Mute still counts as a turn. It is no verdict, since it may be half of a sentence.
    if (cutOff.aborted) return this.#hear(clip, undefined);
    // The end of "don't allow once" must not pass for all of it.
    const opening = this.#lastClipWasWordless ? AFTER_A_SOUND_SECONDS : OPENING_SECONDS;
    this.#lastClipWasWordless = false;
    if (answerable && this.#spokenApprovals && microphone.secondsUntilSound < opening) {
      this.#say("I missed the start of that.");
      return this.#readOut(answerable, this.#asker);
    }
    await this.#hear(clip, answerable);
  }

  /**
   * @param {Blob} clip
   * @param {Ask | undefined} answerable
   */
  async #hear(clip, answerable) {
    this.#screen.show("waiting", "Writing it down…");
    try {
      const { text } = await patiently(() => post(`voice/transcribe?session=${this.#line?.session}`, clip));
      this.#lastClipWasWordless = !text;
      if (!text) return;
      this.#screen.caption("You", text);
      this.#answerable = undefined;
      this.#skipsReply = false;
      const verdict = verdictIn(text);
      if (verdict) await this.#takeVerdict(verdict, answerable);
      else this.#send(text);
    } catch (error) {
      const again = button("Try that again", () => {
        again.remove();
        this.#hear(clip, undefined).then(() => this.#change.abort());
      });
      this.#say("I could not make that out.");
      this.#screen.caption("Perch", reasonOf(error), again);
    }
  }

  /** @param {string} [text] */
  #send(text) {
    this.#line?.send(text).catch((error) => this.#soon(() => this.#say(`That was not sent. ${reasonOf(error)}`)));
  }

  /**
   * @param {string} effect
   * @param {Ask | undefined} ask
   */
  async #takeVerdict(effect, ask) {
    if (!this.#spokenApprovals)
      return this.#say("Approving takes a tap, unless you switch spoken approvals on in Settings.");
    const option = ask?.options.findIndex((option) => option.effect === effect) ?? -1;
    if (!ask || option < 0)
      return this.#say("That counts only just after I have read an approval out whole. Use the screen.");
    if (await this.#answer(ask, option)) this.#say(effect === "once" ? "Allowed once." : "Denied.");
  }

  /**
   * An ask keeps its id while Perch learns more of it, so it is compared as a whole.
   * @param {Ask} ask
   * @param {number} option
   */
  async #answer(ask, option) {
    try {
      const open = /** @type {Ask[]} */ (await post("asks/list"));
      if (!open.some((now) => contentOf(now) === contentOf(ask))) throw new Error("That ask has changed.");
      await post("asks/answer", { ask: ask.id, options: [option] });
      return true;
    } catch (error) {
      this.#soon(() => this.#say(`It was not answered. ${reasonOf(error)}`));
      return false;
    }
  }

  /** @type {Promise<unknown>} */
  #looking = Promise.resolve();

  #lookAtAsksSoon() {
    const look = async () => {
      if (this.#asksMayHaveChanged) await this.#lookAtAsks();
    };
    this.#looking = this.#looking.then(look).catch(() => {});
  }

  /** Shows the oldest ask that has not been read out, and reads it. One that is shown yields only to a newer one. */
  async #lookAtAsks() {
    this.#asksMayHaveChanged = false;
    const asks = /** @type {Ask[]} */ (await post("asks/list"));
    const unread = asks.filter((ask) => !this.#read.has(contentOf(ask)));
    const isStillOpen = asks.some((ask) => this.#shown && contentOf(ask) === contentOf(this.#shown));
    // An ask of this very chat holds up the call's own turn, so it does not wait behind others.
    const own = unread.find((ask) => Object.values(ask.agent ?? {}).includes(this.#line?.session ?? ""));
    const newcomer = unread.find((ask) => this.#known?.has(ask.id) === false);
    this.#known = new Set(asks.map((ask) => ask.id));
    if (isStillOpen && !own && !newcomer) return;
    const ask = (this.#shown = own ?? newcomer ?? unread[0] ?? asks[0]);
    this.#answerable = undefined;
    this.#screen.cards.replaceChildren();
    if (!ask) return;

    const cards = /** @type {Record<string, string>[]} */ (ask.pane ? await post("panes/list") : []);
    const pane = cards.find((card) => card.id === ask.pane);
    const asker = pane
      ? [pane.label, pane.project, pane.host].filter(Boolean).join(", ")
      : (ask.agent?.name ?? "A script");
    const card = cardOf(ask, asker, (option) => this.#answer(ask, option));
    const hasUnread = unread.some((other) => other !== ask);
    this.#screen.cards.replaceChildren(card, hasUnread ? button("Next", () => this.#passOver()) : "");
    this.#asker = asker;
    card.scrollIntoView({ block: "nearest" });
    this.#read.add(contentOf(ask));
    this.#soon(() => this.#readOut(ask, asker));
  }

  #passOver() {
    this.#interrupt();
    this.#shown = undefined;
    this.#asksMayHaveChanged = true;
    this.#lookAtAsksSoon();
  }

  /**
   * @param {Ask} ask
   * @param {string} asker
   */
  #readOut(ask, asker) {
    if (this.#shown !== ask) return;
    const { sentences, isWhole } = reading(ask, asker);
    if (isWhole && this.#spokenApprovals) sentences.push("Say allow once, or deny.");
    const said = sentences.map((sentence) => this.#say(sentence));
    const count = this.#sentences;
    let isHeardWhole = isWhole;
    for (const sentence of said) sentence.then((isSaid) => (isHeardWhole &&= isSaid));
    said.at(-1)?.then(() => {
      if (isHeardWhole && this.#shown === ask && this.#sentences === count) this.#answerable = ask;
    });
  }

  #sentences = 0;

  /** @param {string} text */
  #say(text) {
    this.#sentences++;
    this.#answerable = undefined;
    this.#screen.caption("Perch", text);
    return this.#speaker.say(text);
  }

  /** Perch does not talk over the user. @param {() => unknown} say */
  #soon(say) {
    this.#toSay.push(say);
    if (!this.#microphone?.hearsSpeech) this.#change.abort();
  }

  #interrupt() {
    if (!this.#speaker.isSpeaking) return;
    this.#skipsReply = this.#line?.isInReply ?? false;
    this.#speaker.interrupt();
  }

  #toggleMute() {
    this.#isMuted = !this.#isMuted;
    this.#screen.showMuted(this.#isMuted);
    this.#change.abort();
    if (this.#isMuted) this.#closeMicrophone();
  }

  #showListening() {
    this.#screen.show(
      "listening",
      this.#isLinked ? "Listening" : "Listening. Perch is out of reach, so what you say waits",
    );
  }

  /** A hidden app loses both its microphone and its hold on the screen. */
  async #wake() {
    this.#microphone ??= await Microphone.open();
    if (!this.#wakeLock || this.#wakeLock.released)
      this.#wakeLock = await navigator.wakeLock?.request().catch(() => undefined);
    return this.#microphone;
  }

  #closeMicrophone() {
    this.#microphone?.close();
    this.#microphone = undefined;
  }

  #sleep() {
    this.#closeMicrophone();
    this.#wakeLock?.release();
  }
}
