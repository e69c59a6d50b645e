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

function cpuSeconds(root, tmux) {
  const processes = tree(root);
  const pids = [...processes, ...(tmux ? [tmux] : [])].map(({ pid }) => pid);
  const own = execFileSync("perl", ["-MTime::HiRes=clock_gettime", "-e", CLOCKS, ...pids], { encoding: "utf8" });
  return Number(own) + sum(processes.map(({ reaped }) => reaped));
}

/** The percentage of one core that goes to a process, its children living and dead, and a tmux server if given. */
export async function cpu(seconds, { pid }, tmux) {
  const [before, start] = [cpuSeconds(pid, tmux), performance.now()];
  await sleep(seconds * 1000);
  return (100 * (cpuSeconds(pid, tmux) - before)) / ((performance.now() - start) / 1000);
}

/** Megabytes of a process and its children. `Rss` counts a shared page in each of them, and `Pss` divides it. */
export const memory = ({ pid }, kind = "Rss") =>
  (sum(tree(pid).map(({ pid }) => field(pid, "smaps_rollup", kind))) * 1024) / 1e6;

export const bytesWritten = (pid) => field(pid, "io", "wchar");
