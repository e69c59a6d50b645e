import { anthropic } from "../support/formats/anthropic.js";

export const pi = {
  command: "pi",
  name: "pi",
  package: "@earendil-works/pi-coding-agent@1.11.0",
  format: anthropic,
  ready: /%\/\d+k/,
  clear: "/new",

  env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0" }),

  files: ({ modelUrl }) => ({
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        scripted: { baseUrl: modelUrl, api: "anthropic-messages", apiKey: "dummy", models: [{ id: "wren" }] },
      },
    }),
    ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "scripted", defaultModel: "wren" }),
  }),

  askToEdit: (file, before, after) => [
    { tool: "edit", input: { path: file, edits: [{ oldText: before, newText: after }] } },
  ],
};
