import { importChat, openChat, word } from "../support/chats.js";
import { atMost, count, medians, ms, size } from "../support/figures.js";
import { Perch } from "../support/perch.js";
import { timed } from "../support/scratch.js";

const [CHATS, EVENTS] = size([500, 2000], [20, 2000]);
/** Importing them all would take minutes. */
const IMPORTED = 5;
const ROUNDS = size(9, 3);

export const work = "A million stored events";
export const target = "list, open and search each under 100 ms";
export const method = `${IMPORTED} generated chats of ${count(EVENTS)} events are imported, and copied to ${CHATS} directly in SQLite, index included; median of ${ROUNDS} calls to the API or, to open another chat each time, the socket.`;

/** Copies the chats with their events and their part of the search index. Gives the ids of all. */
async function multiply(file) {
  const { DatabaseSync } = await import("node:sqlite");
  const db = new DatabaseSync(file);
  db.exec(`
    PRAGMA cache_size = -200000;
    BEGIN;
    CREATE TEMP TABLE chats AS SELECT * FROM sessions;
    CREATE TEMP TABLE log AS SELECT * FROM events;
    CREATE TEMP TABLE words AS
      SELECT id, session, seq, body ->> 'text' AS text FROM passages JOIN events USING (session, seq) ORDER BY id;`);
  const { step } = db.prepare("SELECT max(id) AS step FROM words").get();
  for (let copy = 1; copy < CHATS / IMPORTED; copy++) {
    const renamed = (id) => `printf('%08x', ${copy}) || substr(${id}, 9)`;
    db.exec(`
      UPDATE chats SET id = ${renamed("id")};
      INSERT INTO sessions SELECT * FROM chats;
      INSERT INTO events SELECT ${renamed("session")}, seq, at, body FROM log;
      INSERT INTO passages (id, session, seq) SELECT id + ${copy * step}, ${renamed("session")}, seq FROM words;
      INSERT INTO passage_words (rowid, text) SELECT id + ${copy * step}, text FROM words;`);
  }
  db.exec("COMMIT");
  const { stored } = db.prepare("SELECT count(*) AS stored FROM events").get();
  const chats = db.prepare("SELECT id FROM sessions ORDER BY random()").all();
  db.close();
  if (stored < CHATS * EVENTS) throw new Error(`Only ${stored} events are stored.`);
  return chats.map(({ id }) => id);
}

export async function measure() {
  const perch = new Perch();
  for (let chat = 0; chat < IMPORTED; chat++) await importChat(perch, EVENTS);
  const chats = await multiply(perch.home.path("perch/perch.db"));
  await perch.serve();

  const call = async (endpoint, body) => ({
    time: await timed(async () => {
      if ((await perch.api(endpoint, body)).length === 0) throw new Error(`${endpoint} found nothing.`);
    }),
  });
  const results = await medians(ROUNDS, [
    () => call("sessions/list"),
    (round) => openChat(perch, chats[round]),
    (round) => call("search", { query: word(2000 + round) }),
    () => call("search", { query: word(1) }),
  ]);
  const [list, open, rare, common] = results.map(({ time }) => time);
  return {
    measured: `list ${ms(list)}; open ${ms(open)}; search ${ms(rare)} for a rare word, ${ms(common)} for the commonest`,
    checks: [list, open, rare, common].map((time) => atMost(time, 100)),
  };
}
