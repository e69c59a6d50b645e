import fs from "node:fs";
import path from "node:path";
import { responses } from "../support/formats/responses.js";

/** The daemon keeps its sockets in /tmp whatever TMPDIR says, and these links lead to them. */
const SOCKET_LINKS = ["app-server-control/app-server-control.sock", "app-server-daemon/daemon-updater.sock"];

function removeSockets(home) {
  const links = SOCKET_LINKS.map((link) => path.join(home, ".codex", link));
  for (const link of links.filter(fs.existsSync)) {
    const socket = fs.realpathSync(link);
    fs.rmSync(socket);
    fs.rmSync(`${socket}.lock`, { force: true });
  }
}

export const codex = {
  command: "codex",
  name: "Codex",
  package: "@openai/codex@0.177.3",
  format: responses,
  ready: /gpt-\S+ \w+ ·/i,
  tooManyLines: 62,
  clear: "/clear",

  env: () => ({ SCRIPTED_API_KEY: "dummy" }),

  files: ({ project, modelUrl }) => ({
    ".codex/config.toml": `
model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_updates = false }
projects."${project}".trust_level = "trusted"
# Without this, Codex starts by offering the newer model.
notice.model_migrations = { "gpt-5.5" = "gpt-6-sol" }

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`,
  }),

  // Codex asks the model for a title, in JSON.
  aside: JSON.stringify({ title: "Shop work" }),

  askToRun: (command) => ({
    tool: "exec_command",
    input: { cmd: command, sandbox_permissions: "require_escalated", justification: "Tidy the project?" },
  }),

  askToEdit: (file, before, after) => [
    {
      tool: "apply_patch",
      input: `*** Begin Patch\n*** Update File: ${file}\n@@\n-${before}\n+${after}\n*** End Patch\n`,
    },
  ],

  askQuestions: (questions) => ({
    tool: "request_user_input",
    input: { questions: questions.map(({ header, question, options }) => ({ id: header, header, question, options })) },
  }),

  proposePlan: (plan) => [{ text: `<proposed_plan>\n${plan}\n</proposed_plan>` }],

  hitLimit: (resetsAt) => ({
    status: 429,
    headers: {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": String(resetsAt),
    },
    error: { type: "usage_limit_reached", message: "The limit is reached.", plan_type: "plus", resets_at: resetsAt },
  }),

  cleanUp: removeSockets,
};
