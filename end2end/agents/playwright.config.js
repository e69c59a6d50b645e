import os from "node:os";
import { defineConfig } from "@playwright/test";
import common from "../playwright.config.js";

const addresses = Object.values(os.networkInterfaces()).flat();
if (addresses.some((address) => !address.internal)) {
  throw new Error("Real agents must not reach the network. Run these tests with scripts/test-agents.sh.");
}

export default defineConfig(common, {
  testIgnore: [],
  outputDir: "../results/agents",
  // A real agent takes many seconds to start on a small, busy machine.
  timeout: 150_000,
  expect: { timeout: 20_000 },
});
