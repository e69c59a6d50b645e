// Rewrites both files in crates/config/data that describe models, from LiteLLM's table in its package on PyPI:
//
//   pip download --no-deps litellm
//   unzip -p litellm-*.whl litellm/model_prices_and_context_window_backup.json | node scripts/catalogue.js
import fs from "node:fs";
import { URL } from "node:url";

const PROVIDERS = ["anthropic", "deepseek", "gemini", "openai", "xai"];
const MODES = ["chat", "responses"];
const CREDIT =
  "# scripts/catalogue.js writes this file from the table of LiteLLM (MIT licence, https://github.com/BerriAI/litellm).\n";
// Each alias names the newest model of a family. Two of them would not reason, or not show it, unless asked to.
const ALIASES = [
  ["anthropic.sonnet", /^claude-sonnet-\d+(-\d)?$/],
  ["anthropic.opus", /^claude-opus-\d+(-\d)?$/],
  ["openai.gpt", /^gpt-[\d.]+-sol$/, "medium"],
  ["gemini.flash", /^gemini-[\d.]+-flash$/, "medium"],
];
// Anthropic wants a limit in each request, and counts it against the user's rate.
const LONGEST_REPLY = 64000;

const perMillion = (price) => (price === undefined ? undefined : Number((price * 1e6).toPrecision(6)));

function levelsOf(id, model) {
  if (!model.supports_reasoning) return [];
  if (model.reasoning_effort_levels) return model.reasoning_effort_levels;
  const has = (level) => model[`supports_${level}_reasoning_effort`] === true;
  const extra = (...levels) => levels.filter(has);
  const off = takesBudget(id, model) && model.supports_none_reasoning_effort !== false ? ["none"] : extra("none");
  const isKnown = ["anthropic", "gemini", "openai"].includes(model.litellm_provider);
  return isKnown ? [...off, ...extra("minimal"), "low", "medium", "high", ...extra("xhigh", "max")] : undefined;
}

function takesBudget(id, model) {
  const isOlderClaude = model.litellm_provider === "anthropic" && !model.supports_adaptive_thinking;
  return model.supports_reasoning && (isOlderClaude || id.startsWith("gemini-2."));
}

function line([id, model]) {
  const isAnthropic = model.litellm_provider === "anthropic";
  const entry = {
    context_window: model.max_input_tokens,
    max_output_tokens: isAnthropic ? Math.min(model.max_output_tokens, LONGEST_REPLY) : undefined,
    reasoning: levelsOf(id, model),
    thinking_budget: takesBudget(id, model) || undefined,
    images: model.supports_vision ? undefined : false,
    input_price: perMillion(model.input_cost_per_token),
    output_price: perMillion(model.output_cost_per_token),
    cache_read_price: perMillion(model.cache_read_input_token_cost),
    cache_write_price: perMillion(model.cache_creation_input_token_cost),
  };
  const known = Object.entries(entry).filter(([, value]) => value !== undefined);
  return `"${id}" = { ${known.map(([key, value]) => `${key} = ${JSON.stringify(value)}`).join(", ")} }\n`;
}

function alias([name, family, level], ids) {
  const version = (id) => Number(id.match(/\d+([.-]\d+)?/)[0].replace("-", "."));
  const [newest] = ids.filter((id) => family.test(id)).sort((one, other) => version(other) - version(one));
  return `\n[${name}]\nid = "${newest}"\n${level ? `default_reasoning = "${level}"\n` : ""}`;
}

const isWanted = ([, model]) =>
  PROVIDERS.includes(model.litellm_provider) && MODES.includes(model.mode) && model.input_cost_per_token > 0;
const all = Object.entries(JSON.parse(fs.readFileSync(0, "utf8"))).filter(isWanted);
const byId = new Map(all.map(([name, model]) => [name.replace(`${model.litellm_provider}/`, ""), model]));
const models = [...byId].filter(([id]) => /^[\w.-]+$/.test(id));
const ids = models.map(([id]) => id);

const write = (name, text) => fs.writeFileSync(new URL(`../crates/config/data/${name}`, import.meta.url), text);
const aliases = ALIASES.map((one) => alias(one, ids)).join("");
write(
  "published.toml",
  `# One model a line, with the keys of models.toml.\n${CREDIT}${models.map(line).sort().join("")}`,
);
write("models.toml", `# The built-in aliases.\n${CREDIT}${aliases}\n[openrouter.auto]\nid = "openrouter/auto"\n`);
