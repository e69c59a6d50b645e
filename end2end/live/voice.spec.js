// `scripts/test-voice.sh` puts the real `whisper-cli` on the PATH, and makes the model and the speech.

import fs from "node:fs";
import { expect, test } from "../support/chat.js";
import { stubSpeech, withMicrophone } from "../support/voice.js";

const FOLDER = process.env.PERCH_LIVE_VOICE;
const WORDS = /run the tests.*second.*fail/i;

test.use({ launchOptions: withMicrophone(`${FOLDER}/speech.wav%noloop`), permissions: ["microphone"] });

test.beforeEach(async ({ page, chat, home }) => {
  home.write("voice/ggml-tiny.bin", fs.readFileSync(`${FOLDER}/ggml-tiny.bin`));
  await page.addInitScript(stubSpeech);
  await chat.begin();
});

test("whisper.cpp is found by itself, and its words land in the draft", async ({ chat }) => {
  await chat.press(chat.button("Dictate"));
  await expect(chat.message).toHaveValue(WORDS);
});

test("on a call its words reach the model, whose reply is spoken", async ({ chat, page, model }) => {
  model.respond((call) => call.finish(WORDS.test(call.turns[0]) ? "Two of them fail." : `I heard: ${call.turns[0]}`));
  await chat.press(chat.button("Call Perch"));
  await expect.poll(() => page.evaluate(() => window.said.length)).toBeGreaterThan(1);
  expect(await page.evaluate(() => window.said.slice(1))).toEqual(["Two of them fail."]);
});
