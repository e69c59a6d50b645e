import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";

/** Fails on every finding, of whatever weight. */
export async function expectAccessible(page) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)}`));
  expect.soft(found, `findings on ${page.url()}`).toEqual([]);
}
