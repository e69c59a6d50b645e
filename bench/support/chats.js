// Generated chats, in the format of `perch export --format json`.

import { range } from "./figures.js";
import { timed } from "./scratch.js";

const VOCABULARY = 20_000;
const EVENTS_PER_TURN = 4;

/** Word 1 is the commonest. The `w` at its end keeps it from being the start of another. */
export const word = (rank) => `w${rank.toString(36)}w`;

/** Words fall as in a language, by Zipf's law. */
export const prose = (words) =>
  range(words)
    .map(() => word(Math.floor(VOCABULARY ** Math.random())))
    .join(" ");

function turn(ending) {
  const entry = { entry: crypto.randomUUID(), text: prose(10) };
  return [
    { type: "queued", ...entry },
    { type: "user", ...entry },
    { type: "assistant", text: `${prose(40)} ${ending}`, model: "test:scripted" },
    { type: "turn_ended", entry: entry.entry, outcome: { status: "done" } },
  ];
}

/** Imports a chat whose last reply ends in "Finis", and gives its id. */
export function importChat(perch, events) {
  const [id, { cwd }, turns] = [crypto.randomUUID(), perch.home, events / EVENTS_PER_TURN];
  const header = { type: "created", id, cwd, project: cwd, agent: "default" };
  const bodies = [header, ...range(turns).flatMap((index) => turn(index === turns - 1 ? "Finis" : ""))];
  const lines = bodies.map((body, seq) => `${JSON.stringify({ seq, at: Date.now() - events + seq, body })}\n`);
  return perch.run("import", perch.home.write("chat.jsonl", lines.join("")));
}

/** The time from asking for a chat on the socket, as a page does, until its latest rows have come. */
export async function openChat(perch, session) {
  const socket = await perch.socket();
  const time = await timed(async () => {
    socket.send({ follow: { session, after: null } });
    const { stored } = await socket.next("transcript");
    if (!JSON.stringify(stored).includes("Finis")) throw new Error("The chat opened without its last reply.");
  });
  socket.close();
  return { time };
}
