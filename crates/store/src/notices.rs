//! The notices that wait in the inbox until they are dismissed.

use perch_protocol::{Notice, SessionId, Timestamp};

use crate::Result;
use crate::database::{Database, WriteTo};

#[derive(Clone)]
pub struct NoticeStore {
    pub(crate) database: Database,
}

impl NoticeStore {
    pub async fn add(&self, text: &str) -> Result<()> {
        let insert = sqlx::query("INSERT INTO notices (at, text) VALUES (?, ?)");
        insert.bind(Timestamp::now().0).bind(text).write_to(&self.database).await?;
        Ok(())
    }

    pub async fn add_failure(&self, text: &str, chat: Option<&SessionId>) -> Result<()> {
        let insert = sqlx::query("INSERT INTO notices (at, text, is_failure, chat) VALUES (?, ?, 1, ?)");
        insert.bind(Timestamp::now().0).bind(text).bind(chat.map(SessionId::as_str)).write_to(&self.database).await?;
        Ok(())
    }

    /// Lists the notices, oldest first.
    pub async fn list(&self) -> Result<Vec<Notice>> {
        let query = sqlx::query_as("SELECT id, at, text, is_failure, chat FROM notices ORDER BY id");
        let notice = |(id, at, text, is_failure, chat): (_, _, _, _, Option<String>)| Notice {
            id,
            at: Timestamp(at),
            text,
            is_failure,
            chat: chat.map(SessionId::new),
        };
        Ok(query.fetch_all(&self.database.pool).await?.into_iter().map(notice).collect())
    }

    pub async fn remove(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM notices WHERE id = ?").bind(id).write_to(&self.database).await?;
        Ok(())
    }

    /// Removes this notice and all that came before it, except for failures.
    pub async fn remove_up_to(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM notices WHERE id <= ? AND NOT is_failure").bind(id).write_to(&self.database).await?;
        Ok(())
    }
}
