// Records clips as 16 kHz mono WAV, which every engine takes.

const RATE = 16_000;
const LONGEST_SECONDS = 300;
/** Speech is louder than this, as the root of the mean square. */
const LOUD = 0.015;
/** A shorter sound is a click or a knock. */
const SHORTEST_SPEECH_SECONDS = 0.12;
/** This much of what came before the first sound is kept, since words begin softly. */
const LEAD_SECONDS = 0.4;

export class Microphone {
  /** @type {((samples: Float32Array) => void) | undefined} */
  #listener;
  #stream;
  #context;
  /** Whether somebody has begun to speak in the clip that is being recorded. */
  hearsSpeech = false;
  /** This is how long the last recording had run when it first heard something. */
  secondsUntilSound = Infinity;

  /**
   * @param {MediaStream} stream
   * @param {AudioContext} context
   */
  constructor(stream, context) {
    this.#stream = stream;
    this.#context = context;
    const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
    tap.port.onmessage = (event) => this.#listener?.(event.data);
    context.createMediaStreamSource(stream).connect(tap).connect(context.destination);
  }

  static async open() {
    if (!navigator.mediaDevices)
      throw new Error("A browser gives its microphone only to an HTTPS address or localhost.");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      const isDenied = error.name === "NotAllowedError";
      throw new Error(
        isDenied
          ? "The microphone is not allowed. Allow it in this site's settings."
          : `There is no microphone to use (${error.name}).`,
      );
    });
    try {
      // Firefox cannot feed a context whose rate differs from the microphone's, so the clip is resampled afterwards.
      const context = new AudioContext();
      await context.audioWorklet.addModule(new URL("voice-worklet.js", import.meta.url));
      await context.resume();
      return new Microphone(stream, context);
    } catch (error) {
      for (const track of stream.getTracks()) track.stop();
      throw error;
    }
  }

  /**
   * Records until speech is followed by `pause` seconds of quiet, or until `stop`. Gives nothing if nobody has spoken.
   * @param {number} pause
   * @param {AbortSignal} stop
   * @returns {Promise<Blob | undefined>}
   */
  record(pause, stop) {
    const rate = this.#context.sampleRate;
    /** @type {Float32Array[]} */
    let pieces = [];
    let [length, loud, quiet, elapsed] = [0, 0, 0, 0];
    this.secondsUntilSound = Infinity;
    return new Promise((resolve) => {
      const end = () => {
        stop.removeEventListener("abort", end);
        resolve(this.hearsSpeech ? wav(pieces, length, rate) : undefined);
        [this.#listener, this.hearsSpeech] = [undefined, false];
      };
      if (stop.aborted) return end();
      stop.addEventListener("abort", end);
      this.#listener = (samples) => {
        const isLoud = Math.hypot(...samples) / Math.sqrt(samples.length) > LOUD;
        if (isLoud) this.secondsUntilSound = Math.min(this.secondsUntilSound, elapsed / rate);
        elapsed += samples.length;
        pieces.push(samples);
        length += samples.length;
        [loud, quiet] = isLoud ? [loud + samples.length, 0] : [loud, quiet + samples.length];
        this.hearsSpeech ||= loud > SHORTEST_SPEECH_SECONDS * rate;
        if (!this.hearsSpeech && quiet > LEAD_SECONDS * rate) {
          pieces = pieces.slice(-Math.ceil((LEAD_SECONDS * rate) / samples.length));
          [length, loud] = [pieces.length * samples.length, 0];
        }
        if ((this.hearsSpeech && quiet > pause * rate) || length > LONGEST_SECONDS * rate) end();
      };
    });
  }

  close() {
    for (const track of this.#stream.getTracks()) track.stop();
    if (this.#context.state !== "closed") this.#context.close();
  }
}

/**
 * @param {Float32Array[]} pieces
 * @param {number} length
 * @param {number} rate
 */
function wav(pieces, length, rate) {
  const all = new Float32Array(length);
  let filled = 0;
  for (const piece of pieces) {
    all.set(piece, filled);
    filled += piece.length;
  }
  // Each sample is the mean of those that it stands for, which keeps higher tones from folding down into speech.
  const step = rate / RATE;
  const samples = new Int16Array(Math.floor(length / step));
  for (let index = 0; index < samples.length; index++) {
    const from = Math.floor(index * step);
    const to = Math.max(Math.floor((index + 1) * step), from + 1);
    let sum = 0;
    for (let place = from; place < to; place++) sum += all[place];
    samples[index] = Math.max(-1, Math.min(1, sum / (to - from))) * 32_767;
  }
  const bytes = samples.byteLength;
  const [pcmMono, frameAndBits] = [new Uint16Array([1, 1]), new Uint16Array([2, 16])];
  const numbers = (/** @type {number[]} */ ...values) => new Uint32Array(values);
  const format = [numbers(16), pcmMono, numbers(RATE, RATE * 2), frameAndBits];
  return new Blob(["RIFF", numbers(36 + bytes), "WAVEfmt ", ...format, "data", numbers(bytes), samples]);
}
