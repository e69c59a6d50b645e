//! Each chat's queue. An entry waits, then runs, then has ended; or it goes from waiting straight to ended.

use perch_protocol::{Entry, EntryId, EventBody, SessionId, Timestamp, limits};
use sqlx::SqliteConnection;

use crate::database::Database;
use crate::log::append;
use crate::{Result, StoreError};

/// An entry that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenEntry {
    pub session: SessionId,
    pub entry: Entry,
    pub started: bool,
    pub queued_at: Timestamp,
}

macro_rules! select_open {
    ($condition:literal) => {
        concat!(
            "SELECT session, body, state = 'running', at FROM entries JOIN events USING (session, seq)
             WHERE state != 'ended' AND ",
            $condition
        )
    };
}

#[derive(Clone)]
pub struct QueueStore {
    pub(crate) database: Database,
}

impl QueueStore {
    /// Queues `entry`, unless `client_id` has an entry already, whose id is then returned.
    pub async fn enqueue(&self, session: &SessionId, client_id: &str, entry: Entry) -> Result<EntryId> {
        let mut tx = self.database.write().await?;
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
        let id = entry.id.clone();
        let sender = entry.origin.sender().cloned();
        let seq = append(&mut tx, session, &EventBody::Queued(entry), Timestamp::now()).await?;
        sqlx::query(
            "INSERT INTO entries (id, session, client_id, seq, sender, state) VALUES (?, ?, ?, ?, ?, 'waiting')",
        )
        .bind(id.as_str())
        .bind(session.as_str())
        .bind(client_id)
        .bind(seq.cast_signed())
        .bind(sender.as_ref().map(SessionId::as_str))
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok(id)
    }

    /// Returns false if the entry no longer waits, or has been edited since it was read.
    pub async fn start_entry(&self, session: &SessionId, entry: &Entry) -> Result<bool> {
        let mut tx = self.database.write().await?;
        let text: Option<String> =
            sqlx::query_scalar("SELECT body ->> 'text' FROM entries JOIN events USING (session, seq) WHERE id = ?")
                .bind(entry.id.as_str())
                .fetch_optional(&mut *tx)
                .await?;
        if text.as_ref() != Some(&entry.text) || !advance(&mut tx, session, &entry.id, "waiting", "running").await? {
            return Ok(false);
        }
        append(&mut tx, session, &EventBody::User(entry.clone()), Timestamp::now()).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// Puts `entry` in the place of the one with its id. Returns false if that no longer waits.
    pub async fn edit_entry(&self, session: &SessionId, entry: &Entry) -> Result<bool> {
        let mut tx = self.database.write().await?;
        let seq = append(&mut tx, session, &EventBody::Queued(entry.clone()), Timestamp::now()).await?;
        let update = sqlx::query(
            "UPDATE entries SET place = coalesce(place, seq), seq = ? WHERE session = ? AND id = ? AND state = 'waiting'",
        );
        let update = update.bind(seq.cast_signed()).bind(session.as_str()).bind(entry.id.as_str());
        if update.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Moves an entry before another, or else to the end. Returns false unless both still wait.
    pub async fn move_entry(&self, session: &SessionId, entry: &EntryId, before: Option<&EntryId>) -> Result<bool> {
        let mut tx = self.database.write().await?;
        let waiting: Vec<(String, i64)> = sqlx::query_as(
            "SELECT id, coalesce(place, seq) FROM entries WHERE session = ? AND state = 'waiting' ORDER BY 2",
        )
        .bind(session.as_str())
        .fetch_all(&mut *tx)
        .await?;
        let (mut ids, places): (Vec<String>, Vec<i64>) = waiting.into_iter().unzip();
        let index_of = |ids: &[String], wanted: &EntryId| ids.iter().position(|id| id == wanted.as_str());
        let Some(moved) = index_of(&ids, entry).map(|index| ids.remove(index)) else { return Ok(false) };
        let Some(index) = before.map_or(Some(ids.len()), |before| index_of(&ids, before)) else { return Ok(false) };
        ids.insert(index, moved);
        for (id, place) in ids.iter().zip(places) {
            sqlx::query("UPDATE entries SET place = ? WHERE id = ?").bind(place).bind(id).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Returns false if the entry no longer waits.
    pub async fn remove_entry(&self, session: &SessionId, entry: &Entry) -> Result<bool> {
        let ending = EventBody::TurnEnded { entry: entry.id.clone(), outcome: entry.origin.outcome_of_removal() };
        let mut tx = self.database.write().await?;
        if !advance(&mut tx, session, &entry.id, "waiting", "ended").await? {
            return Ok(false);
        }
        append(&mut tx, session, &ending, Timestamp::now()).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// Lists the entries that have not ended, in the order in which they are to run.
    pub async fn open_entries(&self, session: &SessionId) -> Result<Vec<OpenEntry>> {
        self.select_open(select_open!("session = ? ORDER BY coalesce(place, seq)"), session).await
    }

    /// Lists the open entries that `sender` has put in the queues of other chats.
    pub async fn entries_from(&self, sender: &SessionId) -> Result<Vec<OpenEntry>> {
        self.select_open(select_open!("sender = ? ORDER BY entries.id"), sender).await
    }

    /// The number of the event that queued an entry, and whether the entry has ended.
    pub async fn entry_place(&self, session: &SessionId, entry: &EntryId) -> Result<(u64, bool)> {
        let query = sqlx::query_as("SELECT seq, state = 'ended' FROM entries WHERE session = ? AND id = ?");
        query
            .bind(session.as_str())
            .bind(entry.as_str())
            .fetch_optional(&self.database.pool)
            .await?
            .ok_or(StoreError::NoSuchEntry)
    }

    pub async fn sessions_with_open_entries(&self) -> Result<Vec<SessionId>> {
        let ids: Vec<String> = sqlx::query_scalar("SELECT DISTINCT session FROM entries WHERE state != 'ended'")
            .fetch_all(&self.database.pool)
            .await?;
        Ok(ids.into_iter().map(SessionId::new).collect())
    }

    async fn select_open(&self, sql: &'static str, chat: &SessionId) -> Result<Vec<OpenEntry>> {
        let rows: Vec<(String, String, bool, i64)> =
            sqlx::query_as(sql).bind(chat.as_str()).fetch_all(&self.database.pool).await?;
        let open = |(session, body, started, at): (String, String, bool, i64)| {
            Ok(OpenEntry {
                session: SessionId::new(session),
                entry: serde_json::from_str(&body)?,
                started,
                queued_at: Timestamp(at),
            })
        };
        rows.into_iter().map(open).collect()
    }
}

/// The transaction in which this runs decides between a start and a removal that race.
pub(crate) async fn advance(
    db: &mut SqliteConnection,
    session: &SessionId,
    entry: &EntryId,
    from: &str,
    to: &str,
) -> Result<bool> {
    let update = sqlx::query("UPDATE entries SET state = ? WHERE session = ? AND id = ? AND state = ?");
    Ok(update.bind(to).bind(session.as_str()).bind(entry.as_str()).bind(from).execute(db).await?.rows_affected() > 0)
}
