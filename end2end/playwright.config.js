import { existsSync } from "node:fs";
import path from "node:path";
import { defineConfig } from "@playwright/test";
import { PHONE } from "./support/screens.js";

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
}

export default defineConfig({
  // Those tests need real agents or a real speech engine installed, so they have configs of their own.
  testIgnore: ["**/end2end/agents/**", "**/end2end/live/**"],
  outputDir: "results",
  // Each test has a server and a tmux of its own.
  workers: 2,
  retries: 0,
  forbidOnly: true,
  reporter: "list",
  timeout: 45_000,
  expect: { timeout: 10_000 },
  use: {
    ...PHONE,
    actionTimeout: 10_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.CHROMIUM || findChromium(),
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-pings",
        "--host-resolver-rules=MAP desk.test 127.0.0.1",
      ],
    },
  },
});
