use perch_protocol::{Notice, Timestamp};

use crate::{Result, Store};

/// Past this many, the oldest go.
const MAX_NOTICES: i64 = 100;

impl Store {
    pub async fn add_notice(&self, text: &str) -> Result<()> {
        let mut tx = self.write().await?;
        sqlx::query("INSERT INTO notices (at, text) VALUES (?, ?)")
            .bind(Timestamp::now().0)
            .bind(text)
            .execute(&mut *tx)
            .await?;
        sqlx::query("DELETE FROM notices WHERE id NOT IN (SELECT id FROM notices ORDER BY id DESC LIMIT ?)")
            .bind(MAX_NOTICES)
            .execute(&mut *tx)
            .await?;
        Ok(tx.commit().await?)
    }

    /// Oldest first.
    pub async fn notices(&self) -> Result<Vec<Notice>> {
        let rows: Vec<(i64, i64, String)> =
            sqlx::query_as("SELECT id, at, text FROM notices ORDER BY id").fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, at, text)| Notice { id, at: Timestamp(at), text }).collect())
    }

    pub async fn remove_notice(&self, id: i64) -> Result<()> {
        sqlx::query("DELETE FROM notices WHERE id = ?").bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Keystrokes are never replayed late, so what a restart finds held becomes a notice.
    pub async fn abandon_held(&self) -> Result<()> {
        let mut tx = self.write().await?;
        sqlx::query(
            "INSERT INTO notices (at, text)
             SELECT ?, 'Perch restarted before it could type this into ' || target || ': ' || what
             FROM typed WHERE delivery = 'held'",
        )
        .bind(Timestamp::now().0)
        .execute(&mut *tx)
        .await?;
        sqlx::query("UPDATE typed SET delivery = 'failed', reason = 'Perch restarted while it was held.' WHERE delivery = 'held'").execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }
}
