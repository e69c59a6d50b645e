import { google } from "../support/formats/google.js";

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: true } },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  model: { name: "gemini-2.5-pro", disableLoopDetection: true },
};

export const gemini = {
  command: "gemini",
  name: "Gemini CLI",
  package: "@google/gemini-cli@0.72.0",
  format: google,
  ready: /Type your message/,
  tooManyLines: 46,
  clear: "/clear",

  env: (modelUrl) => ({ GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: modelUrl }),

  files: ({ project }) => ({
    ".gemini/settings.json": JSON.stringify(SETTINGS),
    ".gemini/trustedFolders.json": JSON.stringify({ [project]: "TRUST_FOLDER" }),
  }),

  // Gemini CLI asks the model whether a turn is over, and needs this answer to end it.
  aside: JSON.stringify({ next_speaker: "user", reasoning: "done" }),

  askToRun: (command) => ({ tool: "run_shell_command", input: { command, description: "Tidy the project" } }),
  askToEdit: (file, before, after) => [
    { tool: "replace", input: { file_path: file, old_string: before, new_string: after, instruction: "Mend it" } },
  ],

  askQuestions: (questions) => ({
    tool: "ask_user",
    input: { questions: questions.map((question) => ({ ...question, type: "choice" })) },
  }),

  proposePlan: (plan) => [
    { tool: "write_file", input: { file_path: "coupons.md", content: plan } },
    { tool: "exit_plan_mode", input: { plan_filename: "coupons.md" } },
  ],

  // A subagent of Gemini CLI ends only by this call.
  childEnds: [{ tool: "complete_task", input: { result: { response: "Found." } } }],

  delegate: (prompt) => ({ tool: "invoke_agent", input: { agent_name: "generalist", prompt } }),
};
