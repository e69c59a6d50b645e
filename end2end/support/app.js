import { expect } from "@playwright/test";

/** Perch's pages, in a user's words. */
export class App {
  constructor(page) {
    this.page = page;
    this.alert = page.getByRole("alert");
    this.list = page.getByRole("region", { name: "Panes" });
    this.labels = this.list.locator("a b.clip");
    this.screen = page.getByRole("region", { name: "Screen" });
    this.bar = page.getByRole("group", { name: "Type into a pane" });
    this.draft = this.bar.getByRole("textbox");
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

  /** Any card of that label, or one in a given group, such as "Idle". */
  card(label, group) {
    const within = group ? this.list.locator(`h2:has-text("${group}") + .stack`) : this.list;
    return within.getByRole("link").filter({ has: this.page.getByText(label, { exact: true }) });
  }

  ask(label) {
    return this.page.getByRole("article").filter({ has: this.page.locator(".ask-name", { hasText: label }) });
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
