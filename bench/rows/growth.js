import { importChat, prose } from "../support/chats.js";
import { atMost, medians, ms, range, size, times } from "../support/figures.js";
import { startModel } from "../support/models.js";
import { Perch } from "../support/perch.js";
import { sleep } from "../support/scratch.js";
import { cpuTime } from "../support/usage.js";

const [ROUNDS, TURNS] = size([5, 6], [1, 2]);
const EVENTS_PER_TURN = 4;

export const work = "A turn at 2,000 turns; with 200 skills; with 500 chats";
export const target = "each at most 1.5× its cost at a tenth of that";
export const method =
  "The server's CPU for a turn on an instant model, with a socket following the chat. The model's window is so large " +
  "that nothing is compacted and every turn sends the whole chat. There are as many profiles as skills. " +
  `Median of ${ROUNDS} rounds of ${TURNS} turns, in rotation.`;

const newChat = async (perch) => (await perch.api("sessions/create", { cwd: perch.home.cwd })).id;

/** Each gives the chat in which the turns are taken. */
const CASES = {
  turns: [2000, (perch, turns) => importChat(perch, turns * EVENTS_PER_TURN)],
  skills: [
    200,
    (perch, skills) => {
      for (const index of range(skills)) {
        const text = `---\ndescription: ${prose(15)}\n---\n${prose(300)}`;
        perch.home.write(`perch/skills/skill-${index}/SKILL.md`, text);
        perch.home.write(`perch/agents/agent-${index}.md`, text);
      }
      return newChat(perch);
    },
  ],
  chats: [
    500,
    async (perch, chats) => {
      for (const index of range(chats - 1)) {
        await perch.api("sessions/change", {
          session: await newChat(perch),
          change: { title: `${index} ${prose(8)}` },
        });
      }
      return newChat(perch);
    },
  ],
};

async function turnsIn(model, prepare, amount) {
  const perch = new Perch(model.config("defaults"));
  perch.home.write("perch/models.toml", "[test.scripted]\ncontext_window = 10000000\n");
  await perch.serve();
  const session = await prepare(perch, amount);
  const socket = await perch.socket();
  socket.send({ follow: { session, after: null } });
  await socket.next("transcript");
  const takeTurn = async () => {
    const sending = perch.api("sessions/send", { session, text: "ping", client_id: crypto.randomUUID() });
    while (!(await socket.next("transcript")).stored.rows.some(({ kind }) => kind === "reply"));
    await sending;
    // What follows the reply, such as the news for the list of chats, belongs to the turn too.
    await sleep(100);
  };
  return async () => {
    const before = cpuTime(perch.server);
    for (let turn = 0; turn < TURNS; turn++) await takeTurn();
    return { time: (cpuTime(perch.server) - before) / TURNS };
  };
}

export async function measure() {
  const model = await startModel();
  const [measured, checks] = [[], []];
  for (const [name, [amount, prepare]] of Object.entries(CASES)) {
    const jobs = [await turnsIn(model, prepare, amount), await turnsIn(model, prepare, amount / 10)];
    // A user's files were not written a moment ago, and Perch reads afresh those that were.
    await sleep(3000);
    const [large, small] = await medians(ROUNDS, jobs);
    measured.push(`${name}: ${ms(large.time)} against ${ms(small.time)} (${times(large.time / small.time)})`);
    checks.push(atMost(large.time, small.time * 1.5));
  }
  return { measured: measured.join("; "), checks };
}
