// Loads the WASM bundle that makes the server's page live.

import * as perchDevice from "./device.js";

Object.assign(globalThis, { perchDevice });

/** @type {{ default: (options: { module_or_path: URL }) => Promise<unknown>, hydrate: () => void }} */
const bundle = await import(new URL("perch.js", import.meta.url).href);
await bundle.default({ module_or_path: new URL("perch_bg.wasm", import.meta.url) });
bundle.hydrate();
