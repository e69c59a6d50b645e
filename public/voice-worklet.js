// Hands the microphone's samples to the page. It runs on the audio thread, whose names the page's types do not have.

const thread = /** @type {any} */ (globalThis);

thread.registerProcessor(
  "tap",
  class extends thread.AudioWorkletProcessor {
    /** @param {Float32Array[][]} inputs */
    process([[samples]]) {
      if (samples) this.port.postMessage(samples.slice());
      return true;
    }
  },
);
