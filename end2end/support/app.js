import { expect } from "@playwright/test";

/** Perch's pages, in a user's words. */
export class App {
  constructor(page) {
    this.page = page;
    this.alert = page.getByRole("alert");
    this.list = page.getByRole("region", { name: "Panes" });
    this.rows = this.list.locator("a[data-label]");
    this.screen = page.getByRole("region", { name: "Screen" });
    this.bar = page.getByRole("group", { name: "Type into a pane" });
    this.draft = this.bar.getByRole("textbox", { name: /^Text for/ });
    this.message = page.getByRole("textbox", { name: "Message", exact: true });
    this.transcript = page.getByRole("region", { name: "Transcript" });
    this.turns = this.transcript.locator(".message, .markdown:not(.message *)");
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  heading(name) {
    return this.page.getByRole("heading", { name });
  }

  /** The row of the pane with that label, in any state or in a given one, such as "Working". */
  card(label, state) {
    const row = this.list.locator(`a[data-label="${label}"]`);
    return state ? row.filter({ has: this.page.locator(".state", { hasText: state }) }) : row;
  }

  /** What the inbox has on a pane, by its label, or on anybody else, by their name. */
  ask(name) {
    const named = this.page.getByRole("article").filter({ has: this.page.locator(".ask-source", { hasText: name }) });
    return named.or(this.page.locator(`article[data-label="${name}"]`));
  }

  async expectPanes(labels) {
    await expect.poll(() => this.rows.evaluateAll((rows) => rows.map((row) => row.dataset.label))).toEqual(labels);
  }

  async tab(name) {
    await this.page.getByRole("radiogroup", { name: "View" }).getByText(name).click();
  }

  async link(state = "live") {
    await expect(this.page.locator(".app")).toHaveAttribute("data-link", state);
  }

  async open(path) {
    await this.page.goto(path);
    await this.link();
  }

  async reload() {
    await this.open(this.page.url());
  }

  async openPane(label) {
    await this.open("/panes");
    await this.card(label).click();
    await expect(this.draft).toHaveAccessibleName(`Text for ${label}`);
  }

  async back() {
    await this.page.getByRole("link", { name: /^Back to/ }).click();
  }

  async pair(code, name = "Test phone") {
    await this.page.getByLabel("Pairing code").fill(code);
    await this.page.getByLabel("Device name").fill(name);
    await this.button("Pair").click();
  }

  /** Does something that changes a setting, and waits until it is saved. */
  async change(action) {
    await Promise.all([this.page.waitForResponse("**/settings/change"), action()]);
  }

  async send(text) {
    await this.draft.fill(text);
    await this.button("Send", this.bar).click();
  }

  async say(text) {
    await this.message.fill(text);
    await this.button("Send").click();
    await expect(this.transcript).toContainText(text);
  }

  async turnEnded() {
    await expect(this.button("Stop")).toBeHidden();
  }
}
