import path from "node:path";
import { freePort, startNginx } from "./support/nginx.js";
import { expect, test as base } from "./support/phone.js";

const test = base.extend({
  publicUrl: async ({}, use) => use(`https://localhost:${await freePort()}`),

  async baseURL({ folder, perch }, use) {
    const stop = await startNginx(path.join(folder, "nginx"), perch);
    await use(perch.publicUrl);
    await stop();
  },
});

/** An approval, and then one question over and over. Every key and line that it takes goes to `got`. */
const RELEASE = String.raw`
printf '\e[?25l make release\n\n Run it?\n ❯ 1. Yes\n   2. Yes, always\n   3. No\n\n enter to pick'
read -rsn1 key
echo "$key" >> got
printf '\e[H\e[J\e[?25h'
while read -rp 'Branch name: ' line; do echo "$line" >> got; done`;

test("a dialog goes through nginx and push to a notification, and its answer back", async ({
  visitor: app,
  page,
  perch,
  tmux,
  phone,
  errors,
}) => {
  test.slow();
  errors.allow(/status of 409 .*push\/reply/);

  await test.step("pair, and turn on notifications", async () => {
    expect(perch.link).toContain(perch.publicUrl);
    await page.goto(perch.link);
    await app.button("Pair").tap();
    await app.link();
    await phone.turnOn();
    await phone.putAway();
  });

  const pane = tmux.start("release", RELEASE);

  await test.step("an approval offers once and refuse, and a button answers it", async () => {
    const approval = await phone.receive();
    expect(approval).toMatchObject({
      title: "release needs you",
      body: "Run it?\nmake release",
      actions: ["button: Yes", "button: No"],
    });
    await approval.press("No");
    await pane.wrote("got", "3\n");
    await phone.shows();
  });

  const question = await test.step("a question takes a typed reply", async () => {
    const question = await phone.receive();
    expect(question).toMatchObject({ body: expect.stringContaining("Branch name"), actions: ["text: Reply"] });
    await question.press("Reply", "fix/größe; $HOME");
    await pane.wrote("got", "3\nfix/größe; $HOME\n");
    await phone.shows();
    return question;
  });

  await test.step("the same reply again types nothing, and says so", async () => {
    await question.press("Reply", "fix/größe; $HOME");
    await phone.shows("Your answer is not confirmed");
    expect((await phone.notifications())[0].body).toMatch(/nothing was typed.*You wrote: fix\/größe/s);
    pane.enter("by hand");
    await pane.wrote("got", "3\nfix/größe; $HOME\nby hand\n");
  });

  await test.step("the audit log names the notification", async () => {
    await app.open("/settings/audit");
    await expect(page.locator(".audit-row")).toHaveText([/fix\/größe.*\(notification\)/s, /No.*\(notification\)/s]);
  });
});
