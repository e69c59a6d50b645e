import { START_TIMEOUT } from "./support/desk.js";
import { expect, forEachAgent, test } from "./support/fixtures.js";
import { PLAIN_REPLY } from "./support/model.js";

const [FIRST, SECOND] = ["Explain the checkout", "Thank you"];

forEachAgent((program) => {
  test("a first prompt reaches the model exactly once", async ({ app, page, api, desk, model }) => {
    const { id } = await api("panes/create", { cwd: desk.home.project, launcher: program.command, prompt: FIRST });
    await expect.poll(() => model.texts(), { timeout: START_TIMEOUT }).toContain(FIRST);

    // A second copy, whether sent or left in the input, would come before a later message or spoil it.
    await app.open(`/panes/${id}`);
    await page.getByRole("radiogroup", { name: "View" }).getByText("Terminal").click();
    await expect(app.screen).toContainText(PLAIN_REPLY);
    await expect.poll(() => api("panes/list")).toContainEqual(expect.objectContaining({ id, state: "idle" }));
    await app.send(SECOND);
    await expect.poll(() => model.texts()).toContain(SECOND);
    expect(model.texts().filter((text) => text.includes(FIRST))).toEqual([FIRST]);
  });
});
