//! What was typed where, when and by which device. A row is written before anything is typed.

use perch_protocol::{Delivery, PaneId, Timestamp, Typed};

use crate::database::Database;
use crate::{Result, from_word, to_word};

/// Something that is about to be typed.
pub struct Typing<'a> {
    pub device: &'a str,
    pub pane: Option<&'a PaneId>,
    pub target: &'a str,
    pub what: &'a str,
    pub delivery: Delivery,
    pub client_id: Option<&'a str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Claim {
    /// The id of the new row.
    New(i64),
    /// This `client_id` was seen before.
    Repeat(Typed),
}

type TypedRow = (i64, i64, String, Option<String>, String, String, String, Option<String>);

macro_rules! select_typed {
    ($rest:literal) => {
        concat!("SELECT id, at, device, pane, target, what, delivery, reason FROM typed ", $rest)
    };
}

#[derive(Clone)]
pub struct AuditStore {
    pub(crate) database: Database,
}

impl AuditStore {
    pub async fn claim(&self, typing: Typing<'_>) -> Result<Claim> {
        let pane = typing.pane.map(PaneId::as_str);
        let mut tx = self.database.write().await?;
        let earlier = sqlx::query_as(select_typed!("WHERE pane = ? AND client_id = ?"))
            .bind(pane)
            .bind(typing.client_id)
            .fetch_optional(&mut *tx)
            .await?;
        if let Some(earlier) = earlier {
            return Ok(Claim::Repeat(typed(earlier)?));
        }
        let row = sqlx::query(
            "INSERT INTO typed (at, device, pane, target, what, delivery, client_id) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(Timestamp::now().0)
        .bind(typing.device)
        .bind(pane)
        .bind(typing.target)
        .bind(typing.what)
        .bind(to_word(typing.delivery)?)
        .bind(typing.client_id)
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok(Claim::New(row.last_insert_rowid()))
    }

    pub async fn settle(&self, id: i64, delivery: Delivery, reason: Option<&str>) -> Result<()> {
        sqlx::query("UPDATE typed SET delivery = ?, reason = ? WHERE id = ?")
            .bind(to_word(delivery)?)
            .bind(reason)
            .bind(id)
            .execute(&self.database.pool)
            .await?;
        Ok(())
    }

    /// Records that nothing at all was typed, which frees the `client_id` for another try.
    pub async fn refuse(&self, id: i64, reason: &str) -> Result<()> {
        sqlx::query("UPDATE typed SET delivery = 'failed', reason = ?, client_id = NULL WHERE id = ?")
            .bind(reason)
            .bind(id)
            .execute(&self.database.pool)
            .await?;
        Ok(())
    }

    /// Lists rows newest first, starting below the row `before`.
    pub async fn list(&self, before: Option<i64>, limit: u32) -> Result<Vec<Typed>> {
        let query = sqlx::query_as(select_typed!("WHERE id < ? ORDER BY id DESC LIMIT ?"));
        query
            .bind(before.unwrap_or(i64::MAX))
            .bind(limit)
            .fetch_all(&self.database.pool)
            .await?
            .into_iter()
            .map(typed)
            .collect()
    }

    pub async fn prune(&self, before: Timestamp) -> Result<()> {
        sqlx::query("DELETE FROM typed WHERE at < ? AND delivery != 'held'")
            .bind(before.0)
            .execute(&self.database.pool)
            .await?;
        Ok(())
    }
}

fn typed((id, at, device, pane, target, what, delivery, reason): TypedRow) -> Result<Typed> {
    let at = Timestamp(at);
    let pane = pane.map(PaneId::new);
    Ok(Typed { id, at, device, pane, target, what, delivery: from_word(delivery)?, reason })
}
