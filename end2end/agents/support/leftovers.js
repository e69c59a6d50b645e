import fs from "node:fs";
import { expect } from "@playwright/test";

function environmentOf(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    // The process has ended since it was listed.
    return [];
  }
}

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/**
 * Ends every process that has this `NAME=value` in its environment. A daemon, such as Codex's, leaves both its parent
 * and its terminal, so nothing else ties it to the test that started it.
 */
export async function endProcessesWith(variable) {
  const killThoseLeft = () => {
    const pids = fs.readdirSync("/proc").map(Number).filter(Number.isInteger);
    const left = pids.filter((pid) => environmentOf(pid).includes(variable));
    left.forEach(kill);
    return left;
  };
  await expect.poll(killThoseLeft, "processes left by the test").toEqual([]);
}
