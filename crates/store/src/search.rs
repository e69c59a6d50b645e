//! One full-text search over chats and the history of panes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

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
        let mut by_term = Vec::new();
        for term in &terms {
            by_term.push(self.passages_with(term).await?);
        }
        let mut found = self.owners_with_all(&by_term, limit as usize).await?;
        found.sort_by_cached_key(|one| Reverse(one.by_term.iter().flatten().max().copied()));

        let mut hits = Vec::new();
        for one in &found {
            let mut shown = Vec::new();
            for (passage, term) in one.best_passages() {
                shown.extend(self.hit(passage, terms[term]).await?);
            }
            let excerpt = shown.iter().map(|hit| hit.excerpt.as_str()).collect::<Vec<_>>().join(" · ");
            hits.extend(shown.into_iter().next().map(|best| Hit { excerpt, ..best }));
        }
        Ok(hits)
    }

    /// Gives the ids of the passages that have a term, in ascending order.
    async fn passages_with(&self, term: &str) -> Result<Vec<i64>> {
        // They come as one value, since a row for each costs many times as much.
        let ids: String = sqlx::query_scalar(
            "SELECT json_group_array(rowid)
             FROM (SELECT rowid FROM passage_words WHERE passage_words MATCH ? ORDER BY rowid DESC LIMIT ?)",
        )
        .bind(words::all_of(&[term]))
        .bind(PASSAGES_FOR_A_TERM)
        .fetch_one(&self.database.pool)
        .await?;
        let mut ids: Vec<i64> = serde_json::from_str(&ids)?;
        ids.sort_unstable();
        Ok(ids)
    }

    /// Goes back through the passages of the rarest term, and looks at each chat or pane when it first comes up.
    async fn owners_with_all(&self, by_term: &[Vec<i64>], limit: usize) -> Result<Vec<Found>> {
        let rarest = by_term.iter().enumerate().min_by_key(|(_, passages)| passages.len());
        let Some((rarest, passages)) = rarest else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        let mut seen: HashSet<i64> = HashSet::new();
        for passage in passages.iter().rev() {
            if found.len() == limit {
                break;
            }
            if seen.contains(passage) {
                continue;
            }
            let own = self.passages_of_the_owner_of(*passage).await?;
            let among =
                |matches: &Vec<i64>| own.iter().copied().filter(|id| matches.binary_search(id).is_ok()).collect();
            let one = Found { by_term: by_term.iter().map(among).collect() };
            seen.extend(&one.by_term[rarest]);
            if one.by_term.iter().all(|matches| !matches.is_empty()) {
                found.push(one);
            }
        }
        Ok(found)
    }

    /// Gives the ids of all passages of the chat or the pane that has this one.
    async fn passages_of_the_owner_of(&self, passage: i64) -> Result<Vec<i64>> {
        let ids: String = sqlx::query_scalar(
            "SELECT json_group_array(id) FROM (
                 SELECT id FROM passages WHERE session = (SELECT session FROM passages WHERE id = ?1)
                 UNION ALL
                 SELECT passages.id FROM pane_notes JOIN passages ON pane_note = pane_notes.id
                 WHERE pane = (SELECT pane FROM passages JOIN pane_notes ON pane_notes.id = pane_note WHERE passages.id = ?1)
             )",
        )
        .bind(passage)
        .fetch_one(&self.database.pool)
        .await?;
        Ok(serde_json::from_str(&ids)?)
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
