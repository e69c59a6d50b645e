import fs from "node:fs";
import { expect, test } from "./support/chat.js";
import { signedIn } from "./support/pairing.js";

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

test.describe("with no model", () => {
  test.use({ modelFor: null });

  test("a provider is added, listed, tested and used, and its key never comes back", async ({
    chat,
    page,
    model,
    home,
    errors,
  }) => {
    errors.allow(/status of (400|503).*api\/v1/);
    const key = "sk-only-for-the-server";
    const [received, card] = [[], page.getByRole("region", { name: "mine" })];
    page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => received.push(payload)));
    await page.route(/\/(api|settings)\//, async (route) => {
      const response = await route.fetch();
      received.push(await response.text());
      await route.fulfill({ response });
    });
    await chat.open("/chats/new");
    await page.getByRole("link", { name: "Add a provider" }).tap();
    await chat.button("llama.cpp").tap();
    await expect(page.getByLabel("Name")).toHaveValue("local");
    await page.getByLabel("Address").fill(`${model.origin}/v1`);
    await page.getByLabel("Key").fill(key);
    await page.getByLabel("Name").fill("my own");
    await chat.button("Add").tap();
    await expect(chat.alert).toContainText("A provider's name has");
    await page.getByLabel("Name").fill("mine");
    await chat.button("Add").tap();
    await expect(card).toContainText(`${model.origin} · Key from a file`);
    await expect(page.getByLabel("Key")).toHaveValue("");

    await chat.button("List its models").tap();
    await expect(card).toContainText("It offers 2 models.");
    await card.getByLabel("Its list").selectOption("other");
    await expect(card.getByLabel("Model")).toHaveValue("other");
    await chat.button("Test").tap();
    (await model.nextCall()).refuse(401, `The key ${key} is wrong`);
    await expect(card.getByRole("alert")).toContainText("is wrong");
    await chat.button("Test").tap();
    (await model.nextCall()).finish("OK");
    await expect(card).toContainText("mine:other answers");
    await chat.button("Use for chat").tap();
    await expect(page.getByText("New chats use mine:other.")).toBeVisible();

    await chat.reload();
    await expect(card).toBeVisible();
    await chat.begin();
    expect((await chat.turn("Hello")).body.model).toBe("other");
    expect(model.authorization).toBe(`Bearer ${key}`);
    expect(received.join()).toContain("Key from a file");
    expect(received.filter((text) => text.includes(key))).toEqual([]);
    expect(home.read("config.toml")).not.toContain(key);
    await page.unrouteAll({ behavior: "wait" });

    await chat.open("/settings/models");
    await card.getByLabel("Model").fill("in-no-list");
    await chat.button("Use for chat").tap();
    await expect(page.getByText("New chats use mine:in-no-list.")).toBeVisible();
    await chat.button("Edit", card).tap();
    await card.getByLabel("Format").selectOption("anthropic");
    await chat.button("Save", card).tap();
    await expect(card).toContainText(`anthropic · ${model.origin} · Key from a file`);
    await chat.button("Remove mine").tap();
    await chat.button("Really remove mine").tap();
    await expect(card).toHaveCount(0);
  });
});

test("Edit on the last of many notes brings the form into view", async ({ chat, page, perch }) => {
  const headers = signedIn(page, perch.url);
  for (let number = 10; number < 25; number++) {
    const data = { agent: "default", name: `note-${number}`, text: "One\nTwo" };
    await page.request.post("/api/v1/memory/save", { data, headers });
  }
  await chat.open("/settings/memory");
  for (const name of ["Edit note-10", "Edit note-24"]) {
    await chat.button(name).tap();
    await expect(page.getByLabel("Note, in Markdown")).toBeInViewport();
  }
});

test("notes are written, edited and deleted, and reach the model", async ({ chat, page }) => {
  const [text, notes] = [
    page.getByLabel("Note, in Markdown"),
    page.getByRole("region", { name: "Memory" }).getByRole("listitem"),
  ];
  await chat.open("/settings/memory");
  await expect(page.getByText("This agent has no notes yet.")).toBeVisible();
  await page.getByLabel("Name").fill("rounding");
  await text.fill("The checkout rounds up.");
  await chat.button("Save").tap();
  await chat.button("Edit rounding").tap();
  await expect(text).toHaveValue("The checkout rounds up.");
  await text.fill("The checkout rounds half to even.");
  await chat.button("Save").tap();
  await expect(notes).toHaveText([/half to even/]);

  await chat.button("Delete rounding").tap();
  await chat.button("Really delete rounding").tap();
  await expect(notes).toHaveCount(0);
  await chat.button("Save").tap();
  await expect(notes).toHaveText([/half to even/]);
  await page.getByLabel("Agent").selectOption("explorer");
  await expect(notes).toHaveCount(0);

  await chat.begin();
  expect(JSON.stringify((await chat.turn("Mend the checkout")).body)).toContain("half to even");
});

test("a name that is taken asks first, and two taps delete one note", async ({ chat, page }) => {
  const save = async (verb, fields) => {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
    await chat.button(verb).tap();
  };
  const rows = page.getByRole("region", { name: /Memory|Schedules/ }).getByRole("listitem");
  const note = (name, text) => save("Save", { Name: name, "Note, in Markdown": text });
  await chat.open("/settings/memory");
  await note("a", "First");
  await expect(rows).toHaveCount(1);
  await note("b", "Second");
  await expect(rows).toHaveCount(2);
  await note("a ", "Other");
  await chat.button("Cancel").tap();
  await expect(rows).toHaveText([/First/, /Second/]);
  await chat.button("Save").tap();
  await chat.button("Replace it").tap();
  await expect(rows).toHaveText([/Other/, /Second/]);
  await chat.button("Delete a").dblclick();
  await expect(rows).toHaveText([/Second/]);

  await chat.open("/settings/schedules");
  await save("Add", { Name: "triage", "Cron line": "0 9 29 2 *", Prompt: "First" });
  await expect(rows).toHaveCount(1);
  await save("Add", { Name: "triage", "Cron line": "0 8 29 2 *", Prompt: "Other" });
  await expect(page.getByRole("dialog")).toContainText("There is a schedule called “triage”");
  await expect(page.getByText("0 9 29 2 *")).toBeAttached();

  await chat.open("/settings/models");
  const provider = page.getByRole("region", { name: "own", exact: true });
  await save("Add", { Name: "own", Address: "http://127.0.0.1:9/v1", Key: "sk-own" });
  await expect(provider).toContainText("Key from a file");
  await save("Add", { Name: "own", Address: "http://127.0.0.1:9/v2" });
  await Promise.all([page.waitForResponse("**/providers/add"), chat.button("Replace it").tap()]);
  await chat.reload();
  await expect(provider).toContainText("Key from a file");
});

test("a schedule is added, fires into its own chat, and is removed", async ({ chat, page, model, shop, errors }) => {
  errors.allow(/status of 400.*api\/v1/);
  const schedules = page.getByRole("region", { name: "Schedules" }).getByRole("listitem");
  await chat.open("/settings/schedules");
  await page.getByLabel("Name").fill("triage");
  await page.getByLabel("Cron line").fill("at nine");
  await page.getByLabel("Folder").fill(shop.root);
  await page.getByLabel("Prompt").fill("Sort the reports");
  await chat.button("Add").tap();
  await expect(chat.alert).toContainText("cron");
  await page.getByLabel("Cron line").fill("0 9 29 2 *");
  await page.getByLabel("Time zone").fill("Europe/Berlin");
  await chat.button("Add").tap();
  await expect(schedules).toHaveText([/triage.*0 9 29 2 \* · Europe\/Berlin · Next: /]);
  await chat.button("Remove triage").tap();
  await chat.button("Really remove triage").tap();
  await expect(page.getByText("There are no schedules yet.")).toBeVisible();

  await expect(page.getByLabel("Prompt")).toHaveValue("");
  await page.getByLabel("Name").fill("triage");
  await page.getByLabel("Prompt").fill("Sort the reports");
  await page.getByLabel("When").selectOption("Once");
  await page.getByLabel("Time zone").fill("UTC");
  await page.getByLabel("Date and time").fill(new Date(Date.now() + 3000).toISOString().slice(0, 19));
  await chat.button("Add").tap();
  const call = await model.nextCall();
  expect(call.turns.at(-1)).toContain("Sort the reports");
  call.finish("Sorted.");
  await schedules.getByRole("link", { name: "triage" }).tap();
  await expect(chat.turns).toHaveText([/Schedule · triage.*Sort the reports/s, "Sorted."]);
});
