import { atMost, median, ms, range, size, times } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { timed } from "../support/scratch.js";
import { turn } from "../support/transcripts.js";

const SESSIONS = size(2000, 200);

export const work = `${SESSIONS.toLocaleString("en")} earlier sessions`;
export const target = "listed in 100 ms";
export const method =
  "Transcripts of four turns each, in 20 projects. `history/list` gives the newest 100; the search fits one session, so " +
  "it covers all. Each is timed at its first call after a start, and then as the median of 9.";

async function timeCalls(perch, body, expected) {
  const delays = [];
  while (delays.length < 10) {
    let found;
    delays.push(await timed(async () => (found = await perch.api("history/list", body))));
    if (found.length !== expected) throw new Error(`${found.length} sessions were listed, not ${expected}.`);
  }
  return { first: delays[0], later: median(delays.slice(1)) };
}

export async function measure() {
  const perch = new Perch();
  for (const index of range(SESSIONS)) {
    const transcript = turn(`Mend bug b${index}x`, perch.home.cwd).repeat(4);
    perch.home.write(`.claude/projects/project-${index % 20}/session-${index}.jsonl`, transcript);
  }
  await perch.tmux.shells("work", 1);
  await perch.serve();
  await perch.lists(1);

  const list = await timeCalls(perch, {}, 100);
  const search = await timeCalls(perch, { query: "b7x" }, 1);
  return {
    measured:
      `list ${ms(list.later)}, at first ${ms(list.first)}; search ${ms(search.later)} ` +
      `(${times(search.later / list.later)} the list), at first ${ms(search.first)}`,
    checks: [atMost(list.first, 100), atMost(list.later, 100)],
  };
}
