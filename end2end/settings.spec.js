import fs from "node:fs";
import { expect, test } from "./support/fixtures.js";

test("a tap on a card focuses its pane in tmux, once that is switched on", async ({ app, page, tmux }) => {
  await tmux.shell("work");
  tmux.run("new-window", "-t", "=work:", "-n", "other", "sleep", "600");
  const current = () => tmux.run("display-message", "-p", "-t", "=work:", "#{window_name}");
  const tapCard = () => Promise.all([page.waitForResponse("**/panes/seen"), app.openPane("work")]);
  await tapCard();
  expect(current()).toBe("other");

  await app.open("/settings/panes");
  await app.change(() => page.getByLabel("Focus the pane in tmux").check());
  await tapCard();
  expect(current()).toBe("work");
});

test("the checklist says where screens would go, and a tap allows it", async ({
  app,
  page,
  perch,
  tmux,
  model,
  config,
}) => {
  const step = page.getByRole("listitem").filter({ hasText: "Let a model read your panes" });
  const written = () => fs.readFileSync(perch.configFile, "utf8");
  await app.open("/");
  await page.getByRole("link", { name: "Get Perch onto your phone" }).tap();
  await expect(step).toContainText(`will go to test:scripted at ${model.origin}`);
  expect(written()).toBe(config);

  await app.button("Let it read my panes").tap();
  await expect(step).toContainText("Done: ");
  expect(written()).toContain(config);
  expect(written()).toContain('[panes]\nmodel = "test:scripted"');
  tmux.menu("deploy");
  expect(JSON.stringify((await model.nextCall()).turns)).toContain("make first");

  await app.button("Stop sending screens").tap();
  await expect(step).toContainText("To do: ");
  expect(written()).not.toContain("[panes]\nmodel");
});
