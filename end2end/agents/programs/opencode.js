import { anthropic } from "../support/formats/anthropic.js";

const DEPENDENCIES = { dependencies: { "@opencode-ai/plugin": "*" } };

export const opencode = {
  command: "opencode",
  name: "opencode",
  package: "opencode-ai@1.19.5",
  format: anthropic,
  ready: /ctrl\+p commands/,
  tooManyLines: 46,
  clear: "/new",

  env: () => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    npm_config_offline: "true",
  }),

  files: ({ modelUrl }) => ({
    ".config/opencode/opencode.json": JSON.stringify({
      model: "scripted/wren",
      permission: { bash: "ask", edit: "ask" },
      provider: {
        scripted: {
          npm: "@ai-sdk/anthropic",
          options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
          models: { wren: { limit: { context: 200000, output: 8000 }, cost: { input: 3, output: 15 } } },
        },
      },
    }),
    // Unless these say that its plugin package is there, opencode tries to install that at every start.
    ".config/opencode/package.json": JSON.stringify(DEPENDENCIES),
    ".config/opencode/package-lock.json": JSON.stringify({ packages: { "": DEPENDENCIES } }),
    ".config/opencode/node_modules/.keep": "",
  }),

  askToRun: (command) => ({ tool: "bash", input: { command, description: "Tidy the project" } }),

  askToEdit: (file, before, after) => [
    { tool: "read", input: { filePath: file } },
    { tool: "edit", input: { filePath: file, oldString: before, newString: after } },
  ],

  askQuestions: (questions) => ({
    tool: "question",
    input: { questions: questions.map(({ multiSelect, ...question }) => ({ ...question, multiple: multiSelect })) },
  }),

  delegate: (prompt) => ({ tool: "task", input: { description: "Find the bug", prompt, subagent_type: "general" } }),
};
