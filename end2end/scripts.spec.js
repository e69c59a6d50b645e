import { expect, test } from "./support/fixtures.js";

test.beforeEach(({ app }) => app.open("/"));

test("perch ask prints the chosen option, or the typed text", async ({ app, page, perch }) => {
  const choice = perch.run("ask", "Deploy where?", "--option", "staging", "--option", "production");
  await expect(app.ask("A script")).toContainText("Deploy where?");
  await app.button("production").tap();
  expect(await choice.result).toEqual({ status: 0, stdout: "production\n" });

  const question = perch.run("ask", "Which tag?");
  await page.getByLabel("Your answer").fill("v2 日本");
  await app.button("Send the answer").tap();
  expect(await question.result).toEqual({ status: 0, stdout: "v2 日本\n" });
});

test("an ask is withdrawn when its script times out or is killed", async ({ app, page, perch }) => {
  const patient = perch.run("ask", "Patient?");
  expect(await perch.run("ask", "Hasty?", "--timeout", "1s").result).toEqual({ status: 124, stdout: "" });
  await expect(page.locator(".ask-prompt")).toHaveText(["Patient?"]);
  patient.kill();
  await expect(app.heading("Nothing needs you")).toBeVisible();
});

test("a notice stays until it is dismissed", async ({ app, page, perch }) => {
  const notice = page.getByText("The <b>backup</b> is done");
  await perch.notify("The <b>backup</b> is done");
  await expect(notice).toBeVisible();
  await app.reload();
  await app.button("Dismiss the notice").tap();
  await expect(notice).toBeHidden();
});
