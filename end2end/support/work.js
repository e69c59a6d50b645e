import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { LIVE_AGENT } from "./agent.js";
import { expect, Folder, test as base } from "./chat.js";
import { Sshd } from "./sshd.js";
import { environment, Tmux } from "./tmux.js";

export { expect };

const CART = "export function total(items) {\n  return round(round(sum(items)));\n}\n";

/** A git repository on the branch `main`, whose one commit has `cart.js`. */
class Repository extends Folder {
  constructor(root) {
    super(root);
    this.write("cart.js", CART);
    this.sh("git init -q -b main; git config user.name Test; git config user.email test@example.com");
    this.sh("echo got >.git/info/exclude; git add .; git commit -q -m first");
  }

  sh(script) {
    const env = { ...environment, GIT_CONFIG_GLOBAL: "/dev/null" };
    return execFileSync("sh", ["-e", "-c", script], { cwd: this.root, env, encoding: "utf8" }).trimEnd();
  }

  worktree(name) {
    return `${this.root}.worktrees/${name}`;
  }
}

/** The New pane sheet. */
export class NewPane {
  constructor(app) {
    this.app = app;
    this.sheet = app.page.getByRole("dialog", { name: "New pane" });
    this.folder = this.sheet.getByRole("textbox", { name: "Folder" });
    this.problem = this.sheet.getByRole("alert");
  }

  async open(host) {
    await this.app.open("/panes");
    await this.app.button("New pane").click();
    if (host) await this.sheet.getByRole("combobox", { name: "Host" }).selectOption(host);
  }

  async fill({ folder, launcher, prompt, branch }) {
    if (folder) await this.folder.fill(folder);
    if (launcher) await this.sheet.getByRole("radio", { name: launcher }).check();
    if (prompt) await this.sheet.getByLabel("First prompt").fill(prompt);
    if (branch) {
      await this.sheet.getByLabel("In a git worktree").check();
      await this.sheet.getByLabel("Branch", { exact: true }).fill(branch);
    }
  }

  async start(choices) {
    await this.fill(choices);
    await this.app.button("Start", this.sheet).click();
  }
}

/** The Changes tab of the open pane or chat. */
export class Changes {
  constructor(app) {
    this.app = app;
    this.tab = app.page.locator(".tabs label", { hasText: "Changes" });
    this.panel = app.page.locator(".changes");
    this.bar = app.page.getByRole("group", { name: "Finish" });
    this.sheet = app.page.getByRole("dialog", { name: /^Finish/ });
    this.paths = this.panel.locator(".file-path");
    this.lines = this.panel.getByTitle("Comment on this line");
    this.comments = this.panel.locator("p.comment");
  }

  /** Opens the Finish sheet, and in it the page of one step. */
  async step(name) {
    if (!(await this.sheet.isVisible())) await this.app.button("Finish…").click();
    await this.sheet
      .getByRole("listitem")
      .filter({ has: this.app.page.getByText(name, { exact: true }) })
      .click();
  }

  async take(name) {
    await this.step(name);
    await this.app.button(name, this.sheet).click();
  }

  file(name) {
    const path = this.app.page.locator(".file-path").and(this.app.page.getByText(name, { exact: true }));
    return this.panel.locator(".file").filter({ has: path });
  }

  line(code) {
    return this.lines.filter({ hasText: code });
  }

  async comment(code, text) {
    await this.line(code).click();
    await this.panel.getByRole("textbox").fill(text);
    await this.app.button("Done", this.panel).click();
  }

  send() {
    return this.app.button("Send review").click();
  }
}

/** What the agent in a folder has been told. */
export function received(folder) {
  const file = path.join(folder, "got");
  return expect.poll(() => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : ""), `the messages in ${file}`);
}

export const test = base.extend({
  repo: ({ shop }, use) => use(new Repository(shop.root)),
  newPane: ({ app }, use) => use(new NewPane(app)),
  changes: ({ app }, use) => use(new Changes(app)),
});

/** With a host called `box`, which has an agent called `claude` first on its PATH. */
export const hosted = test.extend({
  async sshd({ folder }, use) {
    const sshd = new Sshd(path.join(folder, "box"));
    const agent = `#!/usr/bin/env bash\nexec -a claude ${LIVE_AGENT}\n`;
    fs.writeFileSync(path.join(sshd.bin, "claude"), agent, { mode: 0o755 });
    await sshd.start();
    await use(sshd);
    await sshd.stop();
  },

  /** The tmux server there. */
  async box({ sshd, tmux }, use) {
    const box = new Tmux(sshd.home, `${tmux.socket}-box`);
    await use(box);
    box.stop();
  },

  config: ({ config, sshd, box }, use) => use(config + sshd.config("box", box.socket)),
});
