import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { App } from "./app.js";
import { expect, test as base } from "./fixtures.js";
import { DESKTOP, PHONE } from "./screens.js";
import { pair, signedIn } from "./pairing.js";

export { expect };

const CATALOGUE = `
[test.scripted]
context_window = 200000
reasoning = ["low", "medium", "high"]
input_price = 1000
output_price = 5000
`;

/** A folder whose files a test writes and reads. */
export class Folder {
  constructor(root) {
    fs.mkdirSync(root, { recursive: true });
    this.root = fs.realpathSync(root);
  }

  path(name) {
    return path.join(this.root, name);
  }

  write(name, text = "") {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text);
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }
}

/** The chats page. It is worked by a finger where there is a touch screen, and else by the keyboard. */
export class Chat extends App {
  constructor(page, { model, hasTouch, origin, cwd }) {
    super(page);
    Object.assign(this, { model, hasTouch, origin, cwd });
    this.title = page.getByRole("region", { name: "Conversation" }).locator(".page-name");
    this.notice = page.locator(".composer-notice");
    this.footer = page.locator(".footer");
    this.counters = page.getByTitle("Show the queue").locator(".state");
    this.sheet = page.getByRole("dialog");
    this.choices = this.sheet.locator(".choice-label");
    this.offers = page.getByRole("listbox", { name: "Completions" }).locator(".choice-label");
    this.queue = page.getByRole("region", { name: "Queue" });
    this.chats = page.getByRole("region", { name: "Chats" });
    this.approval = this.transcript.getByRole("article");
    this.pending = this.transcript.locator(".is-pending");
  }

  get id() {
    return new URL(this.page.url()).pathname.split("/").at(-1);
  }

  /** The finished rows of tools, plans, memory or thinking that have this title. */
  row(title) {
    return this.transcript
      .locator("details.work")
      .filter({ has: this.page.locator(`summary > b:text-is("${title}")`) });
  }

  /** Opens a chat, and waits until it has loaded. */
  async enter(id) {
    await this.open(`/chats/${id}`);
    await expect(this.footer.locator(".mono")).toBeAttached();
  }

  /** Opens an empty chat, and returns its id. */
  async begin(cwd = this.cwd) {
    const request = { data: { cwd }, headers: signedIn(this.page, this.origin) };
    const { id } = await (await this.page.request.post("/api/v1/sessions/create", request)).json();
    await this.enter(id);
    return id;
  }

  press(locator) {
    return this.hasTouch ? locator.tap() : locator.click();
  }

  /** Sends a message or a command, without waiting for what comes of it. */
  async submit(text) {
    await this.message.fill(text);
    await (this.hasTouch ? this.button("Send").tap() : this.message.press("Enter"));
  }

  /** Sends a message, and returns the call that it leads to. */
  async start(text) {
    await this.submit(text);
    return this.model.nextCall();
  }

  /** Ends a turn with a reply in plain words. */
  async finish(call, reply) {
    call.finish(reply);
    await expect(this.transcript.locator(".markdown:not(.is-streaming)", { hasText: reply })).toBeAttached();
    await this.turnEnded();
    return call;
  }

  /** A whole turn, in which the model makes these calls. Returns its last request. */
  async turn(text, ...calls) {
    const first = await this.start(text);
    if (calls.length > 0) first.use(...calls);
    return this.finish(calls.length > 0 ? await this.model.nextCall() : first, `Done: ${text}`);
  }

  openMenu() {
    return this.press(this.button("Commands and switches"));
  }

  /** Takes the menu's item for a command or a chord, or the one with these words. */
  async menu(text) {
    await this.openMenu();
    await this.press(this.sheet.getByRole("button").filter({ has: this.page.getByText(text, { exact: true }) }));
  }

  command(name) {
    return this.hasTouch ? this.menu(name) : this.submit(name);
  }

  /** `item` is what the menu has for it. */
  key(chord, item = chord.toLowerCase().replace("control", "ctrl")) {
    return this.hasTouch ? this.menu(item) : this.page.keyboard.press(chord);
  }

  /** Narrows the open selector down to `label`, and takes that. */
  async pick(filter, label = filter) {
    await this.sheet.getByRole("combobox").fill(filter);
    await expect(this.choices.first()).toHaveText(label);
    await (this.hasTouch ? this.choices.first().tap() : this.page.keyboard.press("Enter"));
    await expect(this.sheet.getByRole("combobox")).toBeHidden();
  }

  async closeSheet() {
    await expect(this.sheet).toBeVisible();
    await (this.hasTouch ? this.button("Close", this.sheet).tap() : this.page.keyboard.press("Escape"));
    await expect(this.sheet).toBeHidden();
  }
}

/** The four events of each of `count` turns. `words` gives a turn's message from its number. */
export function turns(count, words = (number) => `Question ${number}`) {
  return Array.from({ length: count }, (_, index) => {
    const entry = { entry: randomUUID(), text: words(index + 1) };
    return [
      { type: "queued", ...entry },
      { type: "user", ...entry },
      { type: "assistant", text: `Answer **${index + 1}**.`, model: "test:scripted" },
      { type: "turn_ended", entry: entry.entry, outcome: { status: "done" } },
    ];
  }).flat();
}

export const test = base.extend({
  /** More TOML for the end of the config. */
  settings: ["", { option: true }],

  config: ({ config, settings }, use) => use(config && config + settings),

  /** Where chats work. */
  shop: ({ folder }, use) => use(new Folder(path.join(folder, "shop"))),

  /** The user's config folder. */
  home: ({ perch }, use) => use(new Folder(path.dirname(perch.configFile))),

  async chat({ app, model, hasTouch, perch, shop, home }, use) {
    home.write("models.toml", CATALOGUE);
    await use(new Chat(app.page, { model, hasTouch, origin: perch.url, cwd: shop.root }));
  },

  /** Another device, which is paired too. */
  async second({ other, model, hasTouch, perch, shop }, use) {
    const [code] = /\b\w{4}-\w{4}$/m.exec((await perch.run("pair").result).stdout);
    await pair(other.page.context(), perch.url, { code, name: "Second device" });
    await use(new Chat(other.page, { model, hasTouch, origin: perch.url, cwd: shop.root }));
  },

  /** Makes a chat of these events with `perch import`, and returns its id. */
  async restore({ perch, folder, shop }, use) {
    await use(async (events, cwd = shop.root) => {
      const [id, at] = [randomUUID(), Date.now()];
      const bodies = [{ type: "created", id, cwd, project: cwd, agent: "default" }, ...events];
      const file = path.join(folder, `${id}.jsonl`);
      fs.writeFileSync(file, bodies.map((body, seq) => JSON.stringify({ seq, at, body })).join("\n"));
      expect((await perch.run("import", file).result).status).toBe(0);
      return id;
    });
  },
});

/** Declares the same tests for a phone and for a desktop. */
export function onEachScreen(declare) {
  for (const [device, screen] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
    test.describe(`on a ${device}`, () => {
      test.use(screen);
      declare();
    });
  }
}
