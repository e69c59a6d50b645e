//! Each chat's log and queue. The queue's table only mirrors events, in the same transaction.

use perch_protocol::{ChatSummary, EntryId, Event, EventBody, SessionId, Timestamp, clip, limits, one_line};
use sqlx::SqliteConnection;

use crate::{Result, Store, StoreError};

/// The most recent chats that the list holds.
const LISTED: i64 = 500;

/// An entry whose turn has not ended.
#[derive(Debug, PartialEq, Eq)]
pub struct OpenEntry {
    pub id: EntryId,
    pub text: String,
    pub started: bool,
}

type SummaryRow = (String, String, String, String, Option<String>, i64, bool);

macro_rules! select_summary {
    ($rest:literal) => {
        concat!(
            "SELECT id, title, preview, cwd, model, modified_at,
                    EXISTS (SELECT 1 FROM entries WHERE session = sessions.id AND state != 'ended')
             FROM sessions ",
            $rest
        )
    };
}

impl Store {
    pub async fn create_session(&self, id: &SessionId, cwd: &str, model: Option<&str>) -> Result<()> {
        sqlx::query("INSERT INTO sessions (id, cwd, model, created_at, modified_at) VALUES (?1, ?2, ?3, ?4, ?4)")
            .bind(id.as_str())
            .bind(cwd)
            .bind(model)
            .bind(Timestamp::now().0)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn session(&self, id: &SessionId) -> Result<ChatSummary> {
        let row = sqlx::query_as(select_summary!("WHERE id = ?")).bind(id.as_str()).fetch_optional(&self.pool).await?;
        row.map(summary).ok_or(StoreError::NoSuchSession)
    }

    /// Last modified first.
    pub async fn sessions(&self) -> Result<Vec<ChatSummary>> {
        let query = sqlx::query_as(select_summary!("ORDER BY modified_at DESC LIMIT ?")).bind(LISTED);
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(summary).collect())
    }

    /// Queues a message as `entry`, unless `client_id` has an entry already, which is then returned.
    pub async fn enqueue(&self, session: &SessionId, entry: EntryId, client_id: &str, text: &str) -> Result<EntryId> {
        let mut tx = self.write().await?;
        let known: Option<String> = sqlx::query_scalar("SELECT id FROM entries WHERE session = ? AND client_id = ?")
            .bind(session.as_str())
            .bind(client_id)
            .fetch_optional(&mut *tx)
            .await?;
        if let Some(known) = known {
            return Ok(EntryId::new(known));
        }
        let open: i64 = sqlx::query_scalar("SELECT count(*) FROM entries WHERE session = ? AND state != 'ended'")
            .bind(session.as_str())
            .fetch_one(&mut *tx)
            .await?;
        if open > limits::WAITING_ENTRIES as i64 {
            return Err(StoreError::QueueFull(limits::WAITING_ENTRIES));
        }
        let seq = append(&mut tx, session, &EventBody::Queued { entry: entry.clone(), text: text.to_owned() }).await?;
        sqlx::query("INSERT INTO entries (id, session, client_id, seq, state) VALUES (?, ?, ?, ?, 'waiting')")
            .bind(entry.as_str())
            .bind(session.as_str())
            .bind(client_id)
            .bind(seq)
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(entry)
    }

    /// Stores all of `events` or none, and returns the number of the last.
    pub async fn append(&self, session: &SessionId, events: &[EventBody]) -> Result<u64> {
        let mut tx = self.write().await?;
        let mut last = 0;
        for body in events {
            last = append(&mut tx, session, body).await?;
        }
        tx.commit().await?;
        Ok(last.unsigned_abs())
    }

    pub async fn events(&self, session: &SessionId, after: u64, limit: u32) -> Result<Vec<Event>> {
        let rows: Vec<(i64, i64, String)> =
            sqlx::query_as("SELECT seq, at, body FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?")
                .bind(session.as_str())
                .bind(i64::try_from(after).unwrap_or(i64::MAX))
                .bind(limit)
                .fetch_all(&self.pool)
                .await?;
        rows.into_iter()
            .map(|(seq, at, body)| {
                Ok(Event { seq: seq.unsigned_abs(), at: Timestamp(at), body: serde_json::from_str(&body)? })
            })
            .collect()
    }

    pub async fn first_open_entry(&self, session: &SessionId) -> Result<Option<OpenEntry>> {
        let row: Option<(String, String, bool)> = sqlx::query_as(
            "SELECT id, body ->> 'text', state = 'running' FROM entries JOIN events USING (session, seq)
             WHERE session = ? AND state != 'ended' ORDER BY seq LIMIT 1",
        )
        .bind(session.as_str())
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|(id, text, started)| OpenEntry { id: EntryId::new(id), text, started }))
    }

    pub async fn sessions_with_open_entries(&self) -> Result<Vec<SessionId>> {
        let ids: Vec<String> = sqlx::query_scalar("SELECT DISTINCT session FROM entries WHERE state != 'ended'")
            .fetch_all(&self.pool)
            .await?;
        Ok(ids.into_iter().map(SessionId::new).collect())
    }
}

async fn append(db: &mut SqliteConnection, session: &SessionId, body: &EventBody) -> Result<i64> {
    let short = |text: &str, max| clip(&one_line(&clip(text, 1000)), max);
    let (title, preview) = match body {
        EventBody::Queued { text, .. } => (Some(short(text, 80)), None),
        EventBody::Assistant { text, .. } => (None, Some(short(&clip(text, 1000).replace(['*', '#', '`'], ""), 120))),
        _ => (None, None),
    };
    let now = Timestamp::now().0;
    let seq: i64 = sqlx::query_scalar(
        "UPDATE sessions
         SET last_seq = last_seq + 1, modified_at = ?, preview = coalesce(?, preview),
             title = iif(title = '', coalesce(?, ''), title)
         WHERE id = ? RETURNING last_seq",
    )
    .bind(now)
    .bind(preview)
    .bind(title)
    .bind(session.as_str())
    .fetch_optional(&mut *db)
    .await?
    .ok_or(StoreError::NoSuchSession)?;

    sqlx::query("INSERT INTO events (session, seq, at, body) VALUES (?, ?, ?, ?)")
        .bind(session.as_str())
        .bind(seq)
        .bind(now)
        .bind(serde_json::to_string(body)?)
        .execute(&mut *db)
        .await?;

    let (entry, state) = match body {
        EventBody::User { entry, .. } => (entry, "running"),
        EventBody::TurnEnded { entry, .. } => (entry, "ended"),
        _ => return Ok(seq),
    };
    sqlx::query("UPDATE entries SET state = ? WHERE id = ?").bind(state).bind(entry.as_str()).execute(db).await?;
    Ok(seq)
}

fn summary((id, title, preview, cwd, model, modified_at, running): SummaryRow) -> ChatSummary {
    ChatSummary { id: SessionId::new(id), title, preview, cwd, model, modified_at: Timestamp(modified_at), running }
}
