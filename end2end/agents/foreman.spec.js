import { Model } from "../support/model.js";
import { claude } from "./programs/claude.js";
import { codex } from "./programs/codex.js";
import { START_TIMEOUT } from "./support/desk.js";
import { expect, forAgent, test } from "./support/fixtures.js";

const BUGS = ["total", "tax", "cart"];

for (const program of [claude, codex]) {
  forAgent(program, () => {
    test("three bugs go to three workers, and the foreman hears of each check", async ({ api, perch, desk, model }) => {
      test.setTimeout(5 * START_TIMEOUT);
      const foreman = new Model();
      await foreman.start();
      await perch.stop();
      perch.configure(foreman.config("defaults"));
      await perch.start();
      const folder = desk.home.project;
      await api("projects/set_recipe", { of: { folder: { path: folder } }, recipe: { check: "test -f fixed" } });
      const tasks = BUGS.map((bug) => ({ launcher: program.command, prompt: `Mend the ${bug}` }));
      for (const { prompt } of tasks) model.on(prompt, program.askToRun("touch fixed"), { text: "It is mended." });

      const { id: session } = await api("sessions/create", { cwd: folder });
      await api("sessions/send", { session, text: "Take these three bugs", client_id: "1" });
      (await foreman.nextCall()).use(["panes.start", { tasks }]);
      const news = [];
      foreman.respond((call) => {
        if (call.turns.at(-1).startsWith("The pane")) news.push(call.turns.at(-1));
        call.finish("Noted.");
      });

      // The user allows the plan, and whatever each worker asks.
      const answered = new Set();
      const allowAll = async () => {
        for (const ask of (await api("asks/list")).filter(({ id }) => !answered.has(id))) {
          const once = ask.options.findIndex((option) => option.effect === "once" || /^Yes/.test(option.label));
          if (once < 0) continue;
          answered.add(ask.id);
          await api("asks/answer", { ask: ask.id, options: [once] });
        }
        return news;
      };
      const passed = expect.stringContaining("has come to rest. Its check has passed.");
      await expect.poll(allowAll, { timeout: 4 * START_TIMEOUT }).toEqual([passed, passed, passed]);
      foreman.stop();
    });
  });
}
