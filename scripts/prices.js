// Rewrites crates/config/data/prices.toml from LiteLLM's table of models, which is in its package on PyPI:
//
//   pip download --no-deps litellm
//   unzip -p litellm-*.whl litellm/model_prices_and_context_window_backup.json | node scripts/prices.js
import fs from "node:fs";
import { URL } from "node:url";

const PROVIDERS = ["anthropic", "gemini", "openai"];
const MODES = ["chat", "responses"];
const HEADER = `# Dollars per million tokens, by a model's id: input, output, cache read and cache write.
# scripts/prices.js writes this file from the table of LiteLLM (MIT licence, https://github.com/BerriAI/litellm).
`;

const perMillion = (price) => Number((price * 1e6).toPrecision(6));

function line([name, model]) {
  const input = model.input_cost_per_token;
  const cached = [model.cache_read_input_token_cost ?? input, model.cache_creation_input_token_cost ?? input];
  const prices = [input, model.output_cost_per_token ?? 0, ...cached].map(perMillion);
  return `"${name}" = [${prices.join(", ")}]\n`;
}

const isPriced = ([, model]) =>
  PROVIDERS.includes(model.litellm_provider) && MODES.includes(model.mode) && model.input_cost_per_token > 0;
const models = Object.entries(JSON.parse(fs.readFileSync(0, "utf8"))).filter(isPriced);
const byId = new Map(models.map(([name, model]) => [name.replace(/^gemini\//, ""), model]));
const lines = [...byId].filter(([id]) => /^[\w.-]+$/.test(id)).map(line);
fs.writeFileSync(new URL("../crates/config/data/prices.toml", import.meta.url), HEADER + lines.sort().join(""));
