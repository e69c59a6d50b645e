// Runs in a pane, and draws what coding agents draw: an input box, a spinner, and a picker on two Escapes.
// Told "Run: COMMAND", it asks whether it may, and runs that on a 1 or Enter.

import { execSync } from "node:child_process";
import fs from "node:fs";

const RULE = "─".repeat(process.stdout.columns);
const POINTS = ["Fix the total", "Store the orders", "(current)"];
const [ESCAPE, UP, DOWN, FINISH] = ["\x1b", "\x1b[A", "\x1b[B", "\x06"];
const [PASTE_BEGINS, PASTE_ENDS] = ["\x1b[200~", "\x1b[201~"];

const transcript = [];
let [isPasting, command] = [false, undefined];
let [draft, task, cursor, previous] = ["", null, null, null];

function draw() {
  const points = POINTS.map((point, index) => `  ${index === cursor ? "❯" : " "} ${point}`);
  const picker = [
    RULE,
    "  Rewind",
    "",
    ...points,
    "",
    "  ↑/↓ to navigate · enter to continue · esc to cancel\x1b[?25l",
  ];
  const spinner = task ? ["✻ Pondering… (1s · esc to interrupt)", ""] : [];
  const box = [...spinner, RULE, `❯ ${draft}\x1b7`, RULE, "  ? for shortcuts\x1b8\x1b[?25h"];
  const approval = [RULE, ` ${command}`, "", " Run it?", " ❯ 1. Yes", "   2. No", "", " esc to cancel\x1b[?25l"];
  const foot = command ? approval : cursor === null ? box : picker;
  const lines = [...transcript, ...foot].map((line) => line.replaceAll("\n", "\r\n  "));
  process.stdout.write(`\x1b[?2004h\x1b[H\x1b[J${lines.join("\r\n")}`);
}

function pick(key) {
  if (key === UP) cursor = Math.max(cursor - 1, 0);
  else if (key === DOWN) cursor = Math.min(cursor + 1, POINTS.length - 1);
  else {
    if (key === "\r") fs.appendFileSync("got", `Rewound to: ${POINTS[cursor]}\n`);
    cursor = null;
  }
}

function decide(key) {
  if (key === "1" || key === "\r") execSync(command);
  command = undefined;
  edit(FINISH);
}

function edit(key) {
  if (key === ESCAPE) cursor = previous === ESCAPE ? POINTS.length - 1 : null;
  else if (key === FINISH) {
    transcript.push(`● Done with ${task}.`, "");
    task = null;
  } else if (key === "\r") {
    fs.appendFileSync("got", `${draft}${task ? " (while busy)" : ""}\n`);
    transcript.push(`❯ ${draft}`, "");
    [task, draft, command] = [draft, "", /^Run: (.+)/.exec(draft)?.[1]];
  } else draft += key;
}

process.stdin.setRawMode(true).setEncoding("utf8");
process.stdin.on("data", (keys) => {
  for (const key of keys.match(/.\[(?:[AB]|20[01]~)|./gs)) {
    if (key === PASTE_BEGINS || key === PASTE_ENDS) isPasting = key === PASTE_BEGINS;
    else if (isPasting) draft += key.replace("\r", "\n");
    else if (command) decide(key);
    else (cursor === null ? edit : pick)(key);
    previous = key;
  }
  draw();
});
draw();
