import fs from "node:fs";
import { expect, test as base } from "../../support/fixtures.js";
import { signedIn } from "../../support/pairing.js";
import { PROGRAMS } from "../programs/index.js";
import { Desk } from "./desk.js";
import { Home } from "./home.js";
import { ScriptedModel } from "./model.js";

export { expect };

export const test = base.extend({
  /** The agent under test, from the folder `programs`. */
  program: [null, { option: true }],

  /** Perch gets no model, so it reads the screens as it does on a first run. */
  config: ({}, use) => use(null),

  async model({ program }, use) {
    const model = new ScriptedModel(program);
    await model.start();
    await use(model);
    model.stop();
  },

  home: ({ perch, program, model }, use) => use(new Home(perch, program, model.url)),

  async desk({ tmux, home, program, model, page }, use, testInfo) {
    const desk = new Desk(tmux, home, program);
    await desk.open();
    await use(desk);
    try {
      if (testInfo.status !== "passed") keepEvidence(testInfo, desk, model);
    } finally {
      // A page that is still open would ask about panes that are going.
      await page.close();
      await desk.close();
    }
  },

  /** Calls Perch's API as the paired phone, and returns its answer. */
  async api({ app, perch }, use) {
    await use(async (endpoint, data = {}) => {
      const response = await app.page.request.post(`/api/v1/${endpoint}`, {
        data,
        headers: signedIn(app.page, perch.url),
      });
      await expect(response).toBeOK();
      return response.json();
    });
  },

  /** Starts the agent at the desk, and gives its card once Perch sees it at rest. */
  async card({ desk, api, program }, use) {
    await desk.startAgent();
    await expect.poll(() => api("panes/list")).toMatchObject([{ tool: program.command, state: "idle" }]);
    const [card] = await api("panes/list");
    await use(card);
  },
});

function keepEvidence(testInfo, desk, model) {
  fs.writeFileSync(testInfo.outputPath("requests.json"), JSON.stringify(model.requests, null, 2));
  fs.writeFileSync(testInfo.outputPath("screens.txt"), desk.screens());
}

/** Declares tests of one agent, under its command's name. */
export function forAgent(program, declareTests) {
  test.describe(program.command, () => {
    test.use({ program });
    declareTests(program);
  });
}

export function forEachAgent(declareTests) {
  for (const program of PROGRAMS) forAgent(program, declareTests);
}
