import fs from "node:fs";
import { NOT_MEASURED } from "./figures.js";

const [OPEN, CLOSE] = ["<!-- bench -->", "<!-- /bench -->"];
const HEAD = ["| Work | Target | Measured | Met | Method |", "|---|---|---|---|---|"];

/** A check is true or false, or undefined if it lacks a figure. */
export function line({ work, target, method }, { measured, checks }) {
  const met = checks.includes(false) ? "no" : checks.includes(undefined) ? NOT_MEASURED : "yes";
  return `| ${[work, target, measured, met, method].join(" | ")} |`;
}

/** Puts one line into the file's table, and keeps the other rows' lines. A file without a table gets one at its end. */
export function record(file, rows, fresh) {
  let text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  if (!text.includes(OPEN)) text += `\n${OPEN}\n${CLOSE}\n`;
  const [from, to] = [text.indexOf(OPEN) + OPEN.length, text.indexOf(CLOSE)];
  if (to < from) throw new Error(`${file} lacks ${CLOSE} after ${OPEN}.`);
  const known = [fresh, ...text.slice(from, to).split("\n")];
  const lines = rows.flatMap(({ work }) => known.find((line) => line.startsWith(`| ${work} |`)) ?? []);
  fs.writeFileSync(file, [text.slice(0, from), "", ...HEAD, ...lines, "", text.slice(to)].join("\n"));
}
