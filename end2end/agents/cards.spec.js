import { expect, forEachAgent, test } from "./support/fixtures.js";

forEachAgent((program) => {
  test("gets a card with the right tool", async ({ app, card }) => {
    expect(card).toMatchObject({ tool: program.command, tool_name: program.name });
    await app.open("/panes");
    await expect(app.card(card.label, "At rest").getByRole("img", { name: program.name })).toBeVisible();
  });
});
