//! The notices that wait in the inbox until they are dismissed.

use perch_protocol::{Notice, Timestamp};

use crate::Result;
use crate::database::Database;

#[derive(Clone)]
pub struct NoticeStore {
    pub(crate) database: Database,
}

impl NoticeStore {
    pub async fn add(&self, text: &str) -> Result<()> {
        let insert = sqlx::query("INSERT INTO notices (at, text) VALUES (?, ?)");
        insert.bind(Timestamp::now().0).bind(text).execute(&self.database.pool).await?;
        Ok(())
    }

    /// Lists the notices, oldest first.
    pub async fn list(&self) -> Result<Vec<Notice>> {
        let rows: Vec<(i64, i64, String)> =
            sqlx::query_as("SELECT id, at, text FROM notices ORDER BY id").fetch_all(&self.database.pool).await?;
        Ok(rows.into_iter().map(|(id, at, text)| Notice { id, at: Timestamp(at), text }).collect())
    }

    pub async fn remove(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM notices WHERE id = ?").bind(id).execute(&self.database.pool).await?;
        Ok(())
    }

    /// Removes this notice and all that came before it.
    pub async fn remove_up_to(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM notices WHERE id <= ?").bind(id).execute(&self.database.pool).await?;
        Ok(())
    }
}
