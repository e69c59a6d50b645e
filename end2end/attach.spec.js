import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "./support/fixtures.js";
import { end } from "./support/process.js";
import { environment } from "./support/tmux.js";

/** An Exif segment that says: turn this a quarter to the right. */
const SIDEWAYS = Buffer.from("ffe100224578696600004d4d002a00000008000101120003000000010006000000000000", "hex");

/** Attaches a JPEG as a camera held upright makes it: stored 40 × 20, to be shown 20 × 40. */
async function attachPhoto(app) {
  const stored = await app.page.screenshot({ type: "jpeg", clip: { x: 0, y: 0, width: 40, height: 20 } });
  const buffer = Buffer.concat([stored.subarray(0, 2), SIDEWAYS, stored.subarray(2)]);
  const [chooser] = await Promise.all([app.page.waitForEvent("filechooser"), app.button("Attach a file").tap()]);
  await chooser.setFiles({ name: "photo.jpg", mimeType: "image/jpeg", buffer });
}

function expectUprightPng(bytes) {
  expect([bytes.toString("latin1", 1, 4), bytes.readUInt32BE(16), bytes.readUInt32BE(20)]).toEqual(["PNG", 20, 40]);
}

/** Hands the bar a PDF of that many bytes, by the event `drop` or `paste`. */
function handOver(app, type, size) {
  return app.draft.evaluate(
    (field, { type, size }) => {
      const data = new DataTransfer();
      data.items.add(new File(["%PDF", new Uint8Array(size - 4).fill(0x2e)], "my $(report).pdf"));
      const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
      field.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, init));
    },
    { type, size },
  );
}

/** The file whose path, and nothing else, was typed into the pane. */
async function typedFile(pane, perch, extension) {
  await expect.poll(() => pane.read("got")).toMatch(new RegExp(`^\\S+/\\w+\\.${extension} $`));
  const file = pane.read("got").trimEnd();
  expect(path.dirname(path.dirname(file))).toBe(perch.temporary);
  expect(fs.statSync(path.dirname(file)).mode & 0o777).toBe(0o700);
  return fs.readFileSync(file);
}

const withScreen = test.extend({
  /** The xclip that serves the clipboard ends with its X server. */
  async display({}, use) {
    const server = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-noreset"], { env: environment });
    const [number] = await once(server.stdout, "data");
    await use(`:${parseInt(number)}`);
    await end(server);
  },
});

withScreen("a photo goes on the clipboard as upright PNG, and Ctrl-V is pressed", async ({ app, tmux, display }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  await attachPhoto(app);
  await expect(app.bar).toContainText("The image is on the clipboard");
  await pane.wrote("got", "\x16");
  const paste = ["-display", display, "-selection", "clipboard", "-target", "image/png", "-out"];
  expectUprightPng(execFileSync("xclip", paste, { env: environment }));
});

test("without a clipboard the photo's path is typed, and the user is told", async ({ app, tmux, perch }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  await attachPhoto(app);
  await expect(app.bar).toContainText("No clipboard works on that machine");
  expectUprightPng(await typedFile(pane, perch, "png"));
});

test("a pasted file over 25 MiB is refused, and a dropped PDF is typed as a path", async ({ app, tmux, perch }) => {
  const pane = await tmux.recorder("work");
  await app.openPane("work");
  await handOver(app, "paste", 25 * 2 ** 20 + 1);
  await expect(app.alert).toContainText("larger than 25 MiB");
  await handOver(app, "drop", 6);
  await expect(app.bar).toContainText("The file's path was typed.");
  expect(String(await typedFile(pane, perch, "pdf"))).toBe("%PDF..");
});
