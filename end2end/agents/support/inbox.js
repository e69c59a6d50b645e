import { expect } from "@playwright/test";

/** Waits until exactly one ask is open, and it has these fields. Returns it as the API gives it. */
export async function waitForAsk(api, fields) {
  let asks;
  await expect.poll(async () => (asks = await api("asks/list"))).toMatchObject([fields]);
  return asks[0];
}

/** Taps the option that has this effect, since each agent has its own words for it. */
export async function tapOption(app, ask, effect, reason = "") {
  const effects = ask.options.map((option) => option.effect);
  expect(effects, "the effects of the ask's options").toContain(effect);
  const option = app.page.locator(`button[name=option][value="${effects.indexOf(effect)}"]`);
  const wayToPage = app.page.getByRole("link", { name: /^Read (it|the plan)/ });
  await expect(option.or(wayToPage)).toBeVisible();
  if (await wayToPage.isVisible()) await wayToPage.tap();
  if (effect === "refuse") {
    if ((await option.innerText()).endsWith("…")) await option.tap();
    await app.page.getByLabel("Reason").fill(reason);
  }
  await option.last().tap();
}
