// What processes use, as Linux tells it.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { sum } from "./figures.js";
import { sleep } from "./scratch.js";

const TICKS_PER_SECOND = 100;
/** /proc counts in ticks, which are too coarse for 0.1% of a core. Each process also has a clock, in nanoseconds. */
const CLOCKS = "my $t = 0; for (@ARGV) { my $c = clock_gettime(-8 * $_ - 6); $t += $c if $c > 0 } print $t";

/** Empty if the process has ended. */
function read(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

const field = (pid, file, name) => Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(read(pid, file))?.[1] ?? 0);

function stat(pid) {
  const fields = read(pid, "stat").split(") ").at(-1).split(" ").map(Number);
  return { pid, parent: fields[1], reaped: (fields[13] + fields[14]) / TICKS_PER_SECOND };
}

function tree(root) {
  const all = fs.readdirSync("/proc").map(Number).filter(Boolean).map(stat);
  const found = all.filter(({ pid }) => pid === root);
  if (found.length === 0) throw new Error(`Process ${root} has ended.`);
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found;
}

function cpuSeconds({ trees, lone = [] }) {
  const processes = trees.flatMap(({ pid }) => tree(pid));
  const pids = [...processes, ...lone].map(({ pid }) => pid);
  const own = execFileSync("perl", ["-MTime::HiRes=clock_gettime", "-e", CLOCKS, ...pids], { encoding: "utf8" });
  return Number(own) + sum(processes.map(({ reaped }) => reaped));
}

/** The milliseconds of CPU that a process and its children have used so far. */
export const cpuTime = (root) => 1000 * cpuSeconds({ trees: [root] });

/** The percentage of one core that goes to each group: its `trees`, with children living and dead, and `lone` processes. */
export async function cpuDuring(action, ...groups) {
  const look = (group) => ({ used: cpuSeconds(group), at: performance.now() / 1000 });
  const before = groups.map(look);
  await action();
  return groups.map(look).map(({ used, at }, index) => (100 * (used - before[index].used)) / (at - before[index].at));
}

/** The same over a number of seconds. */
export const cpuOfEach = (seconds, ...groups) => cpuDuring(() => sleep(seconds * 1000), ...groups);

/** The same for one process with its children, and a tmux server if given. */
export async function cpu(seconds, root, tmux) {
  return (await cpuOfEach(seconds, { trees: [root], lone: tmux ? [tmux] : [] }))[0];
}

/** The same for a tmux server alone. */
export async function cpuOfTmux(seconds, tmux) {
  const [load] = await cpuOfEach(seconds, { trees: [], lone: [tmux] });
  return load;
}

/** The same for a loop that captures every pane, with the tmux server. */
export async function cpuOfCaptures(seconds, tmux) {
  const loop = tmux.startCaptureLoop();
  await sleep(1000);
  return cpu(seconds, loop, tmux).finally(loop.stop);
}

/** Megabytes of a process and its children. `Rss` counts a shared page in each of them, and `Pss` divides it. */
export const memory = ({ pid }, kind = "Rss") =>
  (sum(tree(pid).map(({ pid }) => field(pid, "smaps_rollup", kind))) * 1024) / 1e6;

export const bytesWritten = (pid) => field(pid, "io", "wchar");
