//! One full-text search over chats and the history of panes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use perch_protocol::{EventBody, Hit, HitPlace, NoteBody, PaneId, SessionId, Timestamp, excerpt};
use sqlx::SqliteConnection;

use crate::database::Database;
use crate::{Result, words};

const EXCERPT_CHARS: usize = 160;
const LEAD_BYTES: usize = 50;
const PASSAGES_SHOWN: usize = 3;
/// A word that is more common than this is looked for only in the latest passages.
const PASSAGES_FOR_A_TERM: u32 = 100_000;

type HitRow = (Option<String>, Option<u64>, Option<String>, Option<String>, i64, String);

#[derive(Clone)]
pub struct SearchStore {
    pub(crate) database: Database,
}

impl SearchStore {
    /// Gives each chat and each pane once, newest first. A pane's hit has no title, since only its card knows one.
    pub async fn find(&self, query: &str, limit: u32) -> Result<Vec<Hit>> {
        let terms = words::terms(query);
        let mut found: Vec<Found> = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let mut passages = self.passages_with(term).await?;
            if index == 0 {
                found.extend(passages.into_iter().map(|(owner, passages)| Found { owner, by_term: vec![passages] }));
                continue;
            }
            found.retain_mut(|one| passages.remove(&one.owner).map(|own| one.by_term.push(own)).is_some());
        }
        found.sort_by_cached_key(|one| Reverse(one.by_term.iter().flatten().max().copied()));

        let mut hits = Vec::new();
        for one in found.iter().take(limit as usize) {
            let mut shown = Vec::new();
            for (passage, term) in one.best_passages() {
                shown.extend(self.hit(passage, terms[term]).await?);
            }
            let excerpt = shown.iter().map(|hit| hit.excerpt.as_str()).collect::<Vec<_>>().join(" · ");
            hits.extend(shown.into_iter().next().map(|best| Hit { excerpt, ..best }));
        }
        Ok(hits)
    }

    /// Gives the ids of the passages that have a term, by their chat or pane.
    async fn passages_with(&self, term: &str) -> Result<HashMap<String, BTreeSet<i64>>> {
        let rows: Vec<(Option<String>, i64)> = sqlx::query_as(
            "SELECT coalesce(session, pane), passages.id
             FROM (SELECT rowid FROM passage_words WHERE passage_words MATCH ? ORDER BY rowid DESC LIMIT ?) AS found
             JOIN passages ON passages.id = found.rowid
             LEFT JOIN pane_notes ON pane_notes.id = pane_note",
        )
        .bind(words::all_of(&[term]))
        .bind(PASSAGES_FOR_A_TERM)
        .fetch_all(&self.database.pool)
        .await?;
        let mut by_owner: HashMap<String, BTreeSet<i64>> = HashMap::new();
        for (owner, id) in rows {
            by_owner.entry(owner.unwrap_or_default()).or_default().insert(id);
        }
        Ok(by_owner)
    }

    /// Gives `None` if the passage has been deleted meanwhile.
    async fn hit(&self, passage: i64, term: &str) -> Result<Option<Hit>> {
        let row: Option<HitRow> = sqlx::query_as(
            "SELECT passages.session, passages.seq, title, pane, coalesce(events.at, pane_notes.at), coalesce(events.body, pane_notes.body)
             FROM passages
             LEFT JOIN events ON events.session = passages.session AND events.seq = passages.seq
             LEFT JOIN sessions ON sessions.id = passages.session
             LEFT JOIN pane_notes ON pane_notes.id = pane_note
             WHERE passages.id = ? AND NOT EXISTS (SELECT 1 FROM sessions AS root WHERE root.id = sessions.parent AND root.parent = root.id)",
        )
        .bind(passage)
        .fetch_optional(&self.database.pool)
        .await?;
        let Some((session, seq, title, pane, at, body)) = row else { return Ok(None) };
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
        Ok(Some(Hit { place, title: title.unwrap_or_default(), excerpt: around(&text, term), at: Timestamp(at) }))
    }
}

/// A chat or a pane that has every term somewhere.
struct Found {
    owner: String,
    by_term: Vec<BTreeSet<i64>>,
}

impl Found {
    /// Picks the passage with the most terms, and then further ones for the terms that are left, or else with all. Each comes with the
    /// index of a term in it. Among equals, the newest wins.
    fn best_passages(&self) -> Vec<(i64, usize)> {
        let mut left: Vec<usize> = (0..self.by_term.len()).collect();
        let mut best = Vec::new();
        while best.len() < PASSAGES_SHOWN {
            let has = |term: &usize, id: i64| self.by_term[*term].contains(&id);
            let candidates = left.iter().flat_map(|term| self.by_term[*term].iter().map(move |id| (*id, *term)));
            let worth =
                |(id, term): &(i64, usize)| (left.iter().filter(|term| has(term, *id)).count(), *id, Reverse(*term));
            let Some((id, term)) = candidates.max_by_key(worth) else { break };
            best.push((id, term));
            left.retain(|term| !has(term, id));
        }
        let has_all = |id: &&i64| self.by_term.iter().all(|passages| passages.contains(id));
        let further = self.by_term[0].iter().rev().filter(has_all).skip(1).map(|id| (*id, 0));
        best.into_iter().chain(further).take(PASSAGES_SHOWN).collect()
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
