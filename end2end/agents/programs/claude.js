import { anthropic } from "../support/formats/anthropic.js";

export const claude = {
  command: "claude",
  name: "Claude Code",
  package: "@anthropic-ai/claude-code@2.1.358",
  format: anthropic,
  ready: /for shortcuts|shift\+tab|mode on/,
  tooManyLines: 46,
  clear: "/clear",

  env: (modelUrl) => ({
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_AUTH_TOKEN: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_TELEMETRY: "1",
  }),

  files: ({ project }) => ({
    ".claude.json": JSON.stringify({
      hasCompletedOnboarding: true,
      // Without this, Claude Code starts by offering its auto mode.
      hasSeenAutoDefaultNudge: true,
      theme: "dark",
      projects: { [project]: { hasTrustDialogAccepted: true } },
    }),
    ".claude/settings.json": JSON.stringify({ permissions: { defaultMode: "default" } }),
  }),

  askToRun: (command) => ({ tool: "Bash", input: { command, description: "Tidy the project" } }),
  askToEdit: (file, before, after) => [
    { tool: "Read", input: { file_path: file } },
    { tool: "Edit", input: { file_path: file, old_string: before, new_string: after } },
  ],
  proposePlan: (plan) => [
    // Claude Code names the file that the plan must be written to.
    (request) => ({
      tool: "Write",
      input: { file_path: request.match(/\/[\w/.-]+\/plans\/[\w-]+\.md/)[0], content: plan },
    }),
    { tool: "ExitPlanMode", input: {} },
  ],
  delegate: (prompt) => ({
    tool: "Agent",
    input: { description: "Find the bug", prompt, subagent_type: "general-purpose", run_in_background: false },
  }),

  askQuestions: (questions) => ({ tool: "AskUserQuestion", input: { questions } }),
};
