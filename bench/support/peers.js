// How each peer is set up and started: as its native binary where it has one, with update checks and telemetry off.

import fs from "node:fs";
import path from "node:path";
import { freePort } from "../../end2end/support/nginx.js";
import { startResponsesModel } from "./models.js";
import { Home } from "./scratch.js";
import { startServer } from "./server.js";
import { Tmux } from "./tmux.js";

const MODULES = path.join(process.env.BENCH_PEERS, "node_modules");
const PLATFORM = `linux-${process.arch}`;

const installed = (...parts) => fs.realpathSync(path.join(MODULES, ...parts));

/** Gives `fallback` for a peer that is not installed or does not work, and says why. */
export async function attempt(name, fallback, action) {
  try {
    return await action();
  } catch (error) {
    console.error(`bench: ${name} is not measured: ${error.message}`);
    return fallback;
  }
}

function opencodeHome(config) {
  const home = new Home();
  home.write(".config/opencode/opencode.json", JSON.stringify(config));
  // Without its plugin package, it tries to install that at every start.
  const dependencies = { "@opencode-ai/plugin": "*" };
  home.write(".config/opencode/package.json", JSON.stringify({ dependencies }));
  home.write(".config/opencode/package-lock.json", JSON.stringify({ packages: { "": { dependencies } } }));
  fs.symlinkSync(MODULES, home.path(".config/opencode/node_modules"));
  for (const job of ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"]) home.env[`OPENCODE_DISABLE_${job}`] = "1";
  home.env.npm_config_offline = "true";
  return home;
}

/** Each sets up an agent for a model, and gives the function that measures one turn. */
export const AGENTS = {
  pi({ origin }) {
    const [program, home] = [installed(".bin/pi"), new Home()];
    const m = { baseUrl: `${origin}/v1`, api: "openai-completions", apiKey: "x", models: [{ id: "mock" }] };
    home.write(".pi/agent/models.json", JSON.stringify({ providers: { m } }));
    Object.assign(home.env, { PI_OFFLINE: "1", PI_TELEMETRY: "0" });
    return () => home.cost("pong", program, "--model", "m/mock", "-p", "ping");
  },

  async Codex() {
    const [vendor, home] = [installed(`@openai/codex-${PLATFORM}/vendor`), new Home()];
    const program = path.join(vendor, fs.readdirSync(vendor)[0], "bin/codex");
    const config = `
      model = "mock"
      model_provider = "m"
      check_for_update_on_startup = false
      analytics.enabled = false
      features = { plugins = false, apps = false, daemon_updates = false }
      model_providers.m = { name = "m", base_url = "${await startResponsesModel()}/v1", wire_api = "responses" }`;
    home.write(".codex/config.toml", config);
    return () => home.cost("pong", program, "exec", "--skip-git-repo-check", "ping");
  },

  opencode({ origin }) {
    const program = installed(".bin/opencode");
    const options = { baseURL: `${origin}/v1`, apiKey: "x" };
    const home = opencodeHome({ provider: { m: { npm: "@ai-sdk/openai-compatible", options, models: { mock: {} } } } });
    return () => home.cost("pong", program, "run", "-m", "m/mock", "ping");
  },
};

/** Each sets up a web server, and gives the function that starts it. */
export const SERVERS = {
  opencode() {
    const [program, home] = [installed(".bin/opencode"), opencodeHome({})];
    return async () => {
      const port = await freePort();
      // A request that comes before it says so slows its start.
      const ready = { port, says: "listening" };
      return startServer(home, [program, "serve", "--hostname", "127.0.0.1", "--port", port], ready);
    };
  },

  HAPI() {
    const [program, home] = [installed(`@twsxtd/hapi-${PLATFORM}/bin/hapi`), new Home()];
    const token = crypto.randomUUID();
    return async () => {
      const port = await freePort();
      Object.assign(home.env, { HAPI_LISTEN_HOST: "127.0.0.1", HAPI_LISTEN_PORT: port, CLI_API_TOKEN: token });
      const server = await startServer(home, [program, "hub", "--no-relay"], { port });
      return Object.assign(server, { signIn: `/?token=${token}` });
    };
  },

  /** With 50 idle shells. It takes no socket's name, so it gets the default one under its home's TMUX_TMPDIR. */
  async agentboard() {
    const [folder, home] = [installed(`@gbasin/agentboard-${PLATFORM}`), new Home()];
    const tmux = await new Tmux(home, "default").shells("agentboard", 50);
    home.env.AGENTBOARD_STATIC_DIR = path.join(folder, "dist/client");
    home.env.AGENTBOARD_TMUX_PID_FILE = home.path("tmux.pid");
    return async () => {
      const port = (home.env.PORT = await freePort());
      return Object.assign(await startServer(home, [path.join(folder, "bin/agentboard")], { port }), { tmux });
    };
  },
};
