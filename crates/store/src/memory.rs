//! Each agent's notes.

use perch_protocol::{MemoryNote, Timestamp};

use crate::database::{Database, WriteTo};
use crate::{Result, words};

#[derive(Clone)]
pub struct MemoryStore {
    pub(crate) database: Database,
}

impl MemoryStore {
    /// Adds a note, or replaces the one of that name.
    pub async fn save(&self, agent: &str, name: &str, text: &str) -> Result<()> {
        let mut tx = self.database.write().await?;
        let id: i64 = sqlx::query_scalar(
            "INSERT INTO memory (agent, name, text, modified_at) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (agent, name) DO UPDATE SET text = ?3, modified_at = ?4 RETURNING id",
        )
        .bind(agent)
        .bind(name)
        .bind(text)
        .bind(Timestamp::now().0)
        .fetch_one(&mut *tx)
        .await?;
        let index = sqlx::query("INSERT OR REPLACE INTO memory_words (rowid, name, text) VALUES (?, ?, ?)");
        index.bind(id).bind(words::spaced(name)).bind(words::spaced(text)).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Returns whether there was such a note.
    pub async fn delete(&self, agent: &str, name: &str) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM memory WHERE agent = ? AND name = ?").bind(agent).bind(name);
        Ok(delete.write_to(&self.database).await?.rows_affected() > 0)
    }

    /// Lists an agent's notes in the order of their names.
    pub async fn list(&self, agent: &str) -> Result<Vec<MemoryNote>> {
        let query =
            sqlx::query_as("SELECT name, text, modified_at FROM memory WHERE agent = ? ORDER BY name").bind(agent);
        let rows: Vec<(String, String, i64)> = query.fetch_all(&self.database.pool).await?;
        Ok(rows.into_iter().map(|(name, text, at)| MemoryNote { name, text, modified_at: Timestamp(at) }).collect())
    }

    /// The notes that have to do with `message`, best first, each with its BM25 score.
    pub async fn recall(&self, agent: &str, message: &str, limit: u32) -> Result<Vec<(MemoryNote, f64)>> {
        let Some(expression) = words::any_of(message) else { return Ok(Vec::new()) };
        let rows: Vec<(String, String, i64, f64)> = sqlx::query_as(
            "SELECT memory.name, memory.text, modified_at, -bm25(memory_words, 2.0, 1.0) AS score
             FROM memory_words JOIN memory ON id = memory_words.rowid
             WHERE memory_words MATCH ? AND agent = ? ORDER BY score DESC LIMIT ?",
        )
        .bind(expression)
        .bind(agent)
        .bind(limit)
        .fetch_all(&self.database.pool)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(name, text, at, score)| (MemoryNote { name, text, modified_at: Timestamp(at) }, score))
            .collect())
    }
}
