//! What was typed where, when and by which device.

use perch_protocol::{Delivery, PaneId, Timestamp, Typed};
use sqlx::SqliteExecutor;

use crate::database::{Database, WriteTo, Writing};
use crate::{Result, from_word, to_word};

/// Something that is about to be typed, or that has been.
#[derive(Clone, Debug)]
pub struct Typing {
    pub at: Timestamp,
    pub device: String,
    pub pane: Option<PaneId>,
    pub target: String,
    pub what: String,
    pub delivery: Delivery,
    pub reason: Option<String>,
    pub client_id: Option<String>,
}

impl Typing {
    /// It counts as failed until it is known to have worked, which is what a crash should leave.
    pub fn begun(device: &str, pane: Option<&PaneId>, target: &str, what: &str) -> Self {
        Self {
            at: Timestamp::now(),
            device: device.to_owned(),
            pane: pane.cloned(),
            target: target.to_owned(),
            what: what.to_owned(),
            delivery: Delivery::Failed,
            reason: None,
            client_id: None,
        }
    }

    pub fn ended(self, outcome: &Outcome) -> Self {
        let client_id = self.client_id.filter(|_| !outcome.may_be_repeated);
        Self { delivery: outcome.delivery, reason: outcome.reason.clone(), client_id, ..self }
    }
}

/// How something that was to be typed has ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub delivery: Delivery,
    pub reason: Option<String>,
    /// Nothing at all was typed, which frees the `client_id` for another try.
    pub may_be_repeated: bool,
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
    /// Adds a row, unless its `client_id` has one already.
    pub async fn claim(&self, typing: &Typing) -> Result<Claim> {
        claim(self.database.write().await?, typing).await
    }

    /// Does the same, but soon gives up if the database is locked.
    pub async fn claim_in_haste(&self, typing: &Typing) -> Result<Claim> {
        claim(self.database.write_in_haste().await?, typing).await
    }

    /// Finds the row that has the same pane and `client_id`. This works while nothing can be written.
    pub async fn earlier(&self, typing: &Typing) -> Result<Option<Typed>> {
        earlier(&self.database.pool, typing).await
    }

    pub async fn settle(&self, id: i64, delivery: Delivery, reason: Option<&str>) -> Result<()> {
        sqlx::query("UPDATE typed SET delivery = ?, reason = ? WHERE id = ?")
            .bind(to_word(delivery)?)
            .bind(reason)
            .bind(id)
            .write_to(&self.database)
            .await?;
        Ok(())
    }

    /// Writes down how a row has ended. This soon gives up if the database is locked.
    pub async fn complete(&self, id: i64, outcome: &Outcome) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        sqlx::query("UPDATE typed SET delivery = ?, reason = ?, client_id = iif(?, NULL, client_id) WHERE id = ?")
            .bind(to_word(outcome.delivery)?)
            .bind(&outcome.reason)
            .bind(outcome.may_be_repeated)
            .bind(id)
            .execute(&mut *tx)
            .await?;
        Ok(tx.commit().await?)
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
            .write_to(&self.database)
            .await?;
        Ok(())
    }
}

async fn claim(mut tx: Writing<'_>, typing: &Typing) -> Result<Claim> {
    if let Some(earlier) = earlier(&mut *tx, typing).await? {
        return Ok(Claim::Repeat(earlier));
    }
    let row = sqlx::query(
        "INSERT INTO typed (at, device, pane, target, what, delivery, reason, client_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(typing.at.0)
    .bind(&typing.device)
    .bind(typing.pane.as_ref().map(PaneId::as_str))
    .bind(&typing.target)
    .bind(&typing.what)
    .bind(to_word(typing.delivery)?)
    .bind(&typing.reason)
    .bind(&typing.client_id)
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(Claim::New(row.last_insert_rowid()))
}

async fn earlier(db: impl SqliteExecutor<'_>, typing: &Typing) -> Result<Option<Typed>> {
    let query = sqlx::query_as(select_typed!("WHERE pane = ? AND client_id = ?"));
    let query = query.bind(typing.pane.as_ref().map(PaneId::as_str)).bind(&typing.client_id);
    query.fetch_optional(db).await?.map(typed).transpose()
}

fn typed((id, at, device, pane, target, what, delivery, reason): TypedRow) -> Result<Typed> {
    let at = Timestamp(at);
    let pane = pane.map(PaneId::new);
    Ok(Typed { id, at, device, pane, target, what, delivery: from_word(delivery)?, reason })
}
