import { Engine, stubSpeech, withMicrophone, writeBabble } from "../../end2end/support/voice.js";
import { isLive, pairPhone, startBrowser } from "../support/browser.js";
import { atMost, median, ms, percentile, size } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { defer } from "../support/scratch.js";

const ROUNDS = size(20, 3);

export const work = "A call, from the end of speech to the first spoken word";
export const target = "300 ms of Perch's own";
export const method =
  `${ROUNDS} turns through Chromium's fake microphone on loopback, with an engine and a model that answer at once. ` +
  "From the last loud sample that the page gets until it hands a sentence to the voice. " +
  "The first figure leaves out the 800 ms of quiet by which a call knows that you have finished.";

const PAUSE_MS = 800;

/** Runs in a page. Notes when the microphone last gave it something loud. */
function noteSpeech() {
  const Node = AudioWorkletNode;
  window.AudioWorkletNode = class extends Node {
    constructor(...given) {
      super(...given);
      const isLoud = (samples) => Math.hypot(...samples) / Math.sqrt(samples.length) > 0.015;
      this.port.addEventListener("message", ({ data }) => isLoud(data) && (window.loudAt = Date.now()));
    }
  };
}

export async function measure() {
  const engine = new Engine();
  await engine.start();
  defer(() => engine.stop());
  const model = await startModel((call) => call.finish("Two are left."));
  const perch = new Perch(`${model.config("defaults")}[voice]\nurl = "${engine.url}/v1"\n`);
  await perch.serve();
  const microphone = writeBabble(perch.home.write("babble.wav", ""), 2.5);
  const { page } = await pairPhone(await startBrowser(withMicrophone(microphone)), perch);
  await page.context().grantPermissions(["microphone"]);
  await page.addInitScript(stubSpeech);
  await page.addInitScript(noteSpeech);
  await page.goto("/");
  await isLive(page);
  await page.getByRole("button", { name: "Call Perch" }).click();

  const delays = [];
  while (delays.length < ROUNDS) {
    engine.hears("What is left?");
    // The greeting is said first.
    await page.waitForFunction((count) => window.said.length > count, delays.length + 1, { polling: 50 });
    delays.push(await page.evaluate(() => window.saidAt - window.loudAt));
  }
  const own = percentile(delays, 95) - PAUSE_MS;
  return { measured: `p95 ${ms(own)}; with the pause, ${ms(median(delays))} as a median`, checks: [atMost(own, 300)] };
}
