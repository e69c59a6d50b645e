// Runs in a pane, and draws what coding agents draw: an input box, a spinner, and a picker on two Escapes.

import fs from "node:fs";

const RULE = "─".repeat(process.stdout.columns);
const POINTS = ["Fix the total", "Store the orders", "(current)"];
const [ESCAPE, UP, DOWN, FINISH] = ["\x1b", "\x1b[A", "\x1b[B", "\x06"];

const transcript = [];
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
  process.stdout.write(`\x1b[H\x1b[J${[...transcript, ...(cursor === null ? box : picker)].join("\r\n")}`);
}

function pick(key) {
  if (key === UP) cursor = Math.max(cursor - 1, 0);
  else if (key === DOWN) cursor = Math.min(cursor + 1, POINTS.length - 1);
  else {
    if (key === "\r") fs.appendFileSync("got", `Rewound to: ${POINTS[cursor]}\n`);
    cursor = null;
  }
}

function edit(key) {
  if (key === ESCAPE) cursor = previous === ESCAPE ? POINTS.length - 1 : null;
  else if (key === FINISH) {
    transcript.push(`● Done with ${task}.`, "");
    task = null;
  } else if (key === "\r") {
    fs.appendFileSync("got", `${draft}${task ? " (while busy)" : ""}\n`);
    transcript.push(`❯ ${draft}`, "");
    [task, draft] = [draft, ""];
  } else draft += key;
}

process.stdin.setRawMode(true).setEncoding("utf8");
process.stdin.on("data", (keys) => {
  for (const key of keys.match(/.\[[AB]|./gs)) {
    (cursor === null ? edit : pick)(key);
    previous = key;
  }
  draw();
});
draw();
