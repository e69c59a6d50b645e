import config from "../playwright.config.js";

// A build of whisper.cpp without vector instructions takes half a minute for a sentence.
export default {
  ...config,
  testIgnore: [],
  outputDir: "../results",
  workers: 1,
  timeout: 300_000,
  expect: { timeout: 200_000 },
};
