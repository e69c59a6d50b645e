import { expect, test } from "./support/fixtures.js";
import { DESKTOP } from "./support/screens.js";

test.use(DESKTOP);

test("the screen has its colours and its scrollback, and the pane keeps its size", async ({ app, tmux }) => {
  const pane = tmux.start(
    "log",
    String.raw`echo oldest; seq 60; printf '\e[38;2;200;30;40mwarm\e[0;32m green\e[0m plain\n'; sleep 600`,
  );
  await app.openPane("log");
  await expect(app.screen.getByText("warm")).toHaveCSS("color", "rgb(200, 30, 40)");
  const plain = await app.screen.getByText("plain").evaluate((span) => getComputedStyle(span).color);
  await expect(app.screen.getByText("green")).not.toHaveCSS("color", plain);

  await expect(app.screen).not.toContainText("oldest");
  await app.button("Scrollback").click();
  await expect(app.screen).toContainText("oldest");
  await expect(app.screen.getByText("warm")).toHaveCount(1);
  expect(tmux.run("display", "-p", "-t", pane.target, "#{pane_width}x#{pane_height}")).toBe("100x30");
});

test("direct keys go to the pane in order, until Shift+Esc", async ({ app, page, tmux }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  await app.button("Keys").click();
  await expect(app.page.getByLabel("Keys for the pane")).toBeFocused();
  await page.keyboard.type("ls -a;");
  for (const key of ["ArrowUp", "Control+c", "Tab", "Enter", "Shift+Escape", "x"]) await page.keyboard.press(key);
  await expect(app.button("Keys")).toHaveAttribute("aria-pressed", "false");
  await pane.wrote("got", "ls -a;\x1b[A\x03\t\r");
});

test("the scrollback of a running build has no gap, and says that it stands still", async ({ app, tmux }) => {
  tmux.start("build", "for line in $(seq 100000); do echo $line; sleep 0.01; done");
  await app.openPane("build");
  const numbers = async () => (await app.screen.locator("span").allTextContents()).map(Number).filter(Boolean);
  await expect.poll(async () => (await numbers())[0]).toBeGreaterThan(20);
  await app.button("Scrollback").click();
  await expect(app.screen).toContainText("As it was at");
  const shown = await numbers();
  expect(shown).toEqual(shown.map((_, index) => index + 1));
});
