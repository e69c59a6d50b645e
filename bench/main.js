// Runs rows and records them. Start it through scripts/bench.sh.
//
// A row exports `work`, `target` and `method`, and `measure()`, which gives `measured` and `checks`.

import path from "node:path";
import { cleanUp } from "./support/scratch.js";
import { line, record } from "./support/table.js";

const NAMES = [
  "idle-panes",
  "spinners",
  "many-panes",
  "hosts",
  "dialog",
  "password",
  "remote-dialog",
  "flood",
  "conversation",
  "earlier",
  "replay",
  "one-shot",
  "at-rest",
  "first-load",
  "streaming",
  "long-reply",
  "growth",
  "million",
  "print",
  "tools",
  "children",
  "long-chat",
  "call",
];
const OUT = process.env.BENCH_OUT || path.join(import.meta.dirname, "../docs/measurements.md");

const chosen = process.argv.length > 2 ? process.argv.slice(2) : NAMES;
const unknown = chosen.find((name) => !NAMES.includes(name));
if (unknown) {
  console.error(`bench: there is no row ${unknown}. The rows are ${NAMES.join(", ")}.`);
  process.exit(2);
}

// Servers run in process groups of their own, which a Ctrl-C does not reach.
let isEnding = false;
for (const event of ["SIGINT", "SIGTERM", "SIGHUP", "uncaughtException"]) {
  process.on(event, (cause) => {
    if (isEnding) return;
    isEnding = true;
    console.error("bench: ended by", cause);
    cleanUp().finally(() => process.exit(1));
  });
}

const rows = await Promise.all(NAMES.map((name) => import(`./rows/${name}.js`)));
for (const name of chosen) {
  const [row, start] = [rows[NAMES.indexOf(name)], performance.now()];
  const result = await row.measure().catch((error) => {
    if (!isEnding) console.error(`bench: ${name} failed:`, error);
    process.exitCode = 1;
    return { measured: "not measured: the run failed", checks: [undefined] };
  });
  await cleanUp();
  if (isEnding) break;
  record(OUT, rows, line(row, result));
  console.log(`${name}, ${Math.round((performance.now() - start) / 1000)} s\n${line(row, result)}\n`);
}
console.log(`bench: ${Math.round(performance.now() / 1000)} s in all. The table is in ${OUT}.`);
