//! One full-text search over chats and the history of panes.

use perch_protocol::{EventBody, Hit, HitPlace, NoteBody, PaneId, SessionId, Timestamp, excerpt};
use sqlx::SqliteConnection;

use crate::database::Database;
use crate::{Result, words};

const EXCERPT_CHARS: usize = 160;
const LEAD_BYTES: usize = 50;

type HitRow = (Option<String>, Option<u64>, Option<String>, Option<String>, i64, String);

#[derive(Clone)]
pub struct SearchStore {
    pub(crate) database: Database,
}

impl SearchStore {
    /// Finds hits, newest first. A pane's hit has no title, since only its card knows one.
    pub async fn find(&self, query: &str, limit: u32) -> Result<Vec<Hit>> {
        let terms = words::terms(query);
        let Some(expression) = words::all_of(&terms) else { return Ok(Vec::new()) };
        let rows: Vec<HitRow> = sqlx::query_as(
            "SELECT passages.session, passages.seq, title, pane, coalesce(events.at, pane_notes.at), coalesce(events.body, pane_notes.body)
             FROM (SELECT rowid FROM passage_words WHERE passage_words MATCH ? ORDER BY rowid DESC LIMIT ?) AS found
             JOIN passages ON passages.id = found.rowid
             LEFT JOIN events ON events.session = passages.session AND events.seq = passages.seq
             LEFT JOIN sessions ON sessions.id = passages.session
             LEFT JOIN pane_notes ON pane_notes.id = pane_note
             ORDER BY passages.id DESC",
        )
        .bind(expression)
        .bind(limit)
        .fetch_all(&self.database.pool)
        .await?;
        let hit = |(session, seq, title, pane, at, body): HitRow| {
            let (place, text) = match session.zip(seq) {
                Some((session, seq)) => (
                    HitPlace::Chat { session: SessionId::new(session), seq },
                    text_of_event(&serde_json::from_str(&body)?).to_owned(),
                ),
                None => (
                    HitPlace::Pane { pane: PaneId::new(pane.unwrap_or_default()) },
                    text_of_note(&serde_json::from_str(&body)?).to_owned(),
                ),
            };
            Ok(Hit { place, title: title.unwrap_or_default(), excerpt: around(&text, terms[0]), at: Timestamp(at) })
        };
        rows.into_iter().map(hit).collect()
    }
}

pub(crate) async fn add_event(
    db: &mut SqliteConnection,
    session: &SessionId,
    seq: i64,
    body: &EventBody,
) -> Result<()> {
    add(db, Some((session.as_str(), seq)), None, text_of_event(body)).await
}

pub(crate) async fn add_pane_note(db: &mut SqliteConnection, id: i64, body: &NoteBody) -> Result<()> {
    add(db, None, Some(id), text_of_note(body)).await
}

async fn add(db: &mut SqliteConnection, event: Option<(&str, i64)>, pane_note: Option<i64>, text: &str) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let (session, seq) = event.unzip();
    let insert = sqlx::query("INSERT INTO passages (session, seq, pane_note) VALUES (?, ?, ?)");
    let id = insert.bind(session).bind(seq).bind(pane_note).execute(&mut *db).await?.last_insert_rowid();
    sqlx::query("INSERT INTO passage_words (rowid, text) VALUES (?, ?)")
        .bind(id)
        .bind(words::spaced(text))
        .execute(db)
        .await?;
    Ok(())
}

fn text_of_event(body: &EventBody) -> &str {
    match body {
        EventBody::User(entry) => &entry.text,
        EventBody::Assistant(reply) => &reply.text,
        EventBody::Tool(result) => &result.summary,
        _ => "",
    }
}

fn text_of_note(body: &NoteBody) -> &str {
    let (NoteBody::Activity { text, .. } | NoteBody::Summary { text, .. } | NoteBody::Turn { text, .. }) = body;
    text
}

pub(crate) fn around(text: &str, term: &str) -> String {
    let found = text.to_ascii_lowercase().find(&term.to_ascii_lowercase()).unwrap_or(0);
    match text.floor_char_boundary(found.saturating_sub(LEAD_BYTES)) {
        0 => excerpt(text, EXCERPT_CHARS),
        start => format!("…{}", excerpt(&text[start..], EXCERPT_CHARS)),
    }
}
