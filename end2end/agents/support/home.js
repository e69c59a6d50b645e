import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const PROMPT = "desk$";

const FILES = {
  ".bashrc": `PS1='${PROMPT} '\n`,
  ".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n",
  "shop/.gitignore": "build\n",
  "shop/README.md": "# shop\n\nA small web shop.\n",
  "shop/build/app.js": "// generated\n",
  "shop/src/cart.js": "export const total = (items) => items.reduce((sum, item) => sum + item.price, 0);\n",
};

/** A throwaway home folder, set up for one agent, with a small git project in it. */
export class Home {
  constructor(perch, program, modelUrl) {
    this.folder = perch.home;
    this.project = path.join(this.folder, "shop");
    // Little is inherited, so that no key or setting of the developer's reaches the agent.
    this.env = {
      PATH: process.env.PATH,
      HOME: this.folder,
      TMPDIR: perch.temporary,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      COLORTERM: "truecolor",
      DO_NOT_TRACK: "1",
      NO_UPDATE_NOTIFIER: "1",
      ...program.env(modelUrl),
    };
    this.write(FILES);
    this.write(program.files({ project: this.project, modelUrl }));
    this.git("init", "--initial-branch=main");
    this.git("add", ".");
    this.git("commit", "--message=Add the cart");
  }

  write(files) {
    for (const [name, text] of Object.entries(files)) {
      const file = path.join(this.folder, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, text);
    }
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8" });
  }

  projectHas(name) {
    return fs.existsSync(path.join(this.project, name));
  }
}
