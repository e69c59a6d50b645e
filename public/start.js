// Loads the WASM bundle that makes the server's page live.

import * as device from "./device.js";
import * as held from "./held.js";
import * as page from "./page.js";
import * as reply from "./reply.js";

Object.assign(globalThis, { perchDevice: { ...device, ...held, ...page, ...reply } });
try {
  // The bundle takes longer to arrive than the first paint.
  page.paint(localStorage.getItem("theme") ?? "system", "{}");
} catch {
  // Storage is switched off.
}

/** @type {{ default: (options: { module_or_path: URL }) => Promise<unknown>, hydrate: () => Promise<void> }} */
const bundle = await import(new URL("perch.js", import.meta.url).href);
await bundle.default({ module_or_path: new URL("perch_bg.wasm", import.meta.url) });
await bundle.hydrate();
