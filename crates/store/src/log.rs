//! Each chat's events. Every other table about a chat only mirrors them, in the same transaction.

use perch_protocol::{ChatChange, ChatHeader, Event, EventBody, Origin, SessionId, Timestamp, Totals, Usage, excerpt};
use sqlx::SqliteConnection;

use crate::chats::ChatStore;
use crate::database::Database;
use crate::{Result, StoreError, chats, queue, search};

/// A whole chat, as an export or a fork has it.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatLog {
    pub header: ChatHeader,
    pub created_at: Timestamp,
    /// Their pictures hold their data.
    pub events: Vec<Event>,
}

#[derive(Clone)]
pub struct LogStore {
    pub(crate) database: Database,
    pub(crate) chats: ChatStore,
}

impl LogStore {
    /// Creates all of these chats or none. They bring nothing to run: no entry of theirs joins a queue.
    pub async fn create_chats(&self, logs: Vec<ChatLog>) -> Result<()> {
        let mut tx = self.database.write().await?;
        for ChatLog { header, created_at, events } in logs {
            chats::insert(&mut tx, &header, created_at).await?;
            for event in events {
                append_whole(&mut tx, &header.id, event).await?;
            }
        }
        Ok(tx.commit().await?)
    }

    pub async fn whole(&self, session: &SessionId) -> Result<ChatLog> {
        let record = self.chats.get(session).await?;
        Ok(ChatLog {
            header: record.header,
            created_at: record.created_at,
            events: self.events_with_images(session, 0).await?,
        })
    }

    /// Stores all of `events` or none, and returns the number of the last.
    pub async fn append(&self, session: &SessionId, events: &[EventBody]) -> Result<u64> {
        let mut tx = self.database.write().await?;
        let mut last = 0;
        for body in events {
            last = append(&mut tx, session, body, Timestamp::now()).await?;
            if let EventBody::TurnEnded { entry, .. } = body {
                queue::advance(&mut tx, session, entry, "running", "ended").await?;
            }
        }
        tx.commit().await?;
        Ok(last)
    }

    pub async fn events(&self, session: &SessionId, after: u64, limit: u32) -> Result<Vec<Event>> {
        let rows: Vec<(u64, i64, String)> =
            sqlx::query_as("SELECT seq, at, body FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?")
                .bind(session.as_str())
                .bind(i64::try_from(after).unwrap_or(i64::MAX))
                .bind(limit)
                .fetch_all(&self.database.pool)
                .await?;
        rows.into_iter()
            .map(|(seq, at, body)| Ok(Event { seq, at: Timestamp(at), body: serde_json::from_str(&body)? }))
            .collect()
    }

    /// All events after `after`, with the data of the pictures that the model sees.
    pub async fn events_with_images(&self, session: &SessionId, after: u64) -> Result<Vec<Event>> {
        let mut events = self.events(session, after, u32::MAX).await?;
        for image in events.iter_mut().flat_map(|event| event.body.images_mut()) {
            *image = self.chats.image(session, &image.id).await?;
        }
        Ok(events)
    }
}

/// Appends an event whose pictures hold their data.
pub(crate) async fn append_whole(db: &mut SqliteConnection, session: &SessionId, mut event: Event) -> Result<u64> {
    for image in event.body.images_mut() {
        chats::put_image(db, session, image).await?;
        image.data.clear();
    }
    append(db, session, &event.body, event.at).await
}

pub(crate) async fn append(
    db: &mut SqliteConnection,
    session: &SessionId,
    body: &EventBody,
    at: Timestamp,
) -> Result<u64> {
    let stored: Option<String> = sqlx::query_scalar("SELECT totals FROM sessions WHERE id = ?")
        .bind(session.as_str())
        .fetch_optional(&mut *db)
        .await?;
    let mut totals: Totals = serde_json::from_str(&stored.ok_or(StoreError::NoSuchSession)?)?;
    count(&mut totals, body);
    let (first_title, preview) = match body {
        EventBody::Queued(entry) => match &entry.origin {
            Origin::Schedule { name } => (Some(name.clone()), None),
            _ if entry.text.trim().is_empty() => (Some("A picture".to_owned()), None),
            _ => (Some(excerpt(&entry.text, 80)), None),
        },
        EventBody::Context { .. } | EventBody::Plan { .. } | EventBody::Spent { .. } if totals.messages == 0 => {
            (None, Some("A command's work".to_owned()))
        }
        EventBody::Note { title, .. } => (Some(title.clone()), None),
        EventBody::Assistant(reply) if !reply.text.is_empty() => {
            (None, Some(excerpt(&reply.text, 120).replace(['*', '#', '`'], "")))
        }
        _ => (None, None),
    };
    let unchanged = ChatChange::default();
    let change = if let EventBody::Changed(change) = body { change } else { &unchanged };
    let seq: i64 = sqlx::query_scalar(
        "UPDATE sessions
         SET last_seq = last_seq + 1, modified_at = ?, totals = ?, preview = coalesce(?, preview), unread = unread OR ?,
             title = coalesce(?, nullif(title, ''), ?, ''), model = coalesce(?, model),
             reasoning = coalesce(?, reasoning), mode = coalesce(?, mode), archived = coalesce(?, archived)
         WHERE id = ? RETURNING last_seq",
    )
    .bind(at.0)
    .bind(serde_json::to_string(&totals)?)
    .bind(preview)
    .bind(matches!(body, EventBody::TurnEnded { .. }))
    .bind(&change.title)
    .bind(first_title)
    .bind(&change.model)
    .bind(change.reasoning.map(|level| level.word()))
    .bind(change.mode.map(|mode| mode.word()))
    .bind(change.archived)
    .bind(session.as_str())
    .fetch_one(&mut *db)
    .await?;

    sqlx::query("INSERT INTO events (session, seq, at, body) VALUES (?, ?, ?, ?)")
        .bind(session.as_str())
        .bind(seq)
        .bind(at.0)
        .bind(serde_json::to_string(body)?)
        .execute(&mut *db)
        .await?;
    if let EventBody::State { key, value } = body {
        let sql = if value.is_null() {
            "DELETE FROM chat_state WHERE session = ?1 AND key = ?2 AND ?3 IS NOT NULL"
        } else {
            "INSERT OR REPLACE INTO chat_state (session, key, value) VALUES (?1, ?2, ?3)"
        };
        sqlx::query(sql).bind(session.as_str()).bind(key).bind(value.to_string()).execute(&mut *db).await?;
    }
    search::add_event(db, session, seq, body).await?;
    Ok(seq.unsigned_abs())
}

fn count(totals: &mut Totals, body: &EventBody) {
    let mut spend = |usage: Usage, cost: Option<f64>| {
        totals.usage += usage;
        totals.cost = cost.map(|cost| cost + totals.cost.unwrap_or(0.0)).or(totals.cost);
    };
    match body {
        EventBody::User(entry) => {
            totals.messages += 1;
            totals.last_message = excerpt(&entry.text, 200);
        }
        EventBody::Assistant(reply) => {
            spend(reply.usage, reply.cost);
            totals.messages += 1;
            totals.last_model.clone_from(&reply.model);
            // A reply that was cut short has no count.
            if reply.usage.input_tokens > 0 {
                totals.context_tokens = reply.usage.total();
            }
        }
        EventBody::Spent { usage, cost, .. } => spend(*usage, *cost),
        EventBody::Compacted { through, tokens_after, .. } => {
            totals.compacted_through = *through;
            totals.context_tokens = *tokens_after;
        }
        _ => {}
    }
}
