//! The list of chats, and what each keeps beside its log.

use perch_protocol::{ChatHeader, ChatSummary, Image, SessionId, Timestamp, Totals};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::database::{Database, WriteTo};
use crate::{Result, StoreError, from_word};

/// A chat without its events.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatRecord {
    pub header: ChatHeader,
    pub summary: ChatSummary,
    pub totals: Totals,
    pub created_at: Timestamp,
    pub last_seq: u64,
}

macro_rules! select_chat {
    ($rest:literal) => {
        concat!(
            "SELECT *, EXISTS (SELECT 1 FROM entries WHERE session = sessions.id AND state != 'ended') AS running
             FROM sessions ",
            $rest
        )
    };
}

#[derive(Clone)]
pub struct ChatStore {
    pub(crate) database: Database,
}

impl ChatStore {
    pub async fn get(&self, id: &SessionId) -> Result<ChatRecord> {
        let row =
            sqlx::query(select_chat!("WHERE id = ?")).bind(id.as_str()).fetch_optional(&self.database.pool).await?;
        record(&row.ok_or(StoreError::NoSuchSession)?)
    }

    /// Lists chats without their children, last modified first. This order is what "latest" means everywhere.
    pub async fn list(&self, project: Option<&str>, limit: u32) -> Result<Vec<ChatRecord>> {
        let query = sqlx::query(select_chat!(
            "WHERE parent IS NULL AND (?1 IS NULL OR project = ?1) ORDER BY modified_at DESC, id DESC LIMIT ?2"
        ));
        query.bind(project).bind(limit).fetch_all(&self.database.pool).await?.iter().map(record).collect()
    }

    /// Lists the chats that are running, children included.
    pub async fn running(&self) -> Result<Vec<ChatRecord>> {
        sqlx::query(select_chat!("WHERE running")).fetch_all(&self.database.pool).await?.iter().map(record).collect()
    }

    /// Lists the chats whose ids start with `prefix`, without children.
    pub async fn starting_with(&self, prefix: &str, limit: u32) -> Result<Vec<ChatRecord>> {
        let query =
            sqlx::query(select_chat!("WHERE parent IS NULL AND id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT ?2"));
        query.bind(prefix).bind(limit).fetch_all(&self.database.pool).await?.iter().map(record).collect()
    }

    pub async fn children(&self, parent: &SessionId) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar("SELECT id FROM sessions WHERE parent = ? ORDER BY rowid").bind(parent.as_str());
        Ok(query.fetch_all(&self.database.pool).await?.into_iter().map(|id: String| SessionId::new(id)).collect())
    }

    /// The shortest start of the id that names no other chat, in any project.
    pub async fn short_id(&self, id: &SessionId) -> Result<String> {
        let (before, after): (Option<String>, Option<String>) = sqlx::query_as(
            "SELECT (SELECT id FROM sessions WHERE id < ?1 AND parent IS NULL ORDER BY id DESC LIMIT 1),
                    (SELECT id FROM sessions WHERE id > ?1 AND parent IS NULL ORDER BY id LIMIT 1)",
        )
        .bind(id.as_str())
        .fetch_one(&self.database.pool)
        .await?;
        Ok(perch_protocol::short_id(id.as_str(), before.iter().chain(&after).map(String::as_str)).to_owned())
    }

    /// Deletes a chat with its children, its pictures and its place in the search.
    pub async fn delete(&self, id: &SessionId) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE id = ?").bind(id.as_str()).write_to(&self.database).await?;
        Ok(())
    }

    /// Returns whether it was unread.
    pub async fn mark_read(&self, id: &SessionId) -> Result<bool> {
        let update = sqlx::query("UPDATE sessions SET unread = 0 WHERE id = ? AND unread").bind(id.as_str());
        Ok(update.write_to(&self.database).await?.rows_affected() > 0)
    }

    pub async fn all_state(&self, id: &SessionId) -> Result<Vec<(String, Value)>> {
        let query = sqlx::query_as("SELECT key, value FROM chat_state WHERE session = ?").bind(id.as_str());
        let rows: Vec<(String, String)> = query.fetch_all(&self.database.pool).await?;
        rows.into_iter().map(|(key, value)| Ok((key, serde_json::from_str(&value)?))).collect()
    }

    /// Gives the values that any chat keeps under a key that starts with `start`, each with its chat.
    pub async fn state_of_all(&self, start: &str) -> Result<Vec<(SessionId, Value)>> {
        let query = sqlx::query_as("SELECT session, value FROM chat_state WHERE instr(key, ?) = 1").bind(start);
        let rows: Vec<(String, String)> = query.fetch_all(&self.database.pool).await?;
        rows.into_iter().map(|(id, value)| Ok((SessionId::new(id), serde_json::from_str(&value)?))).collect()
    }

    /// Gives the value that the chat keeps under `key`, or null if there is none.
    pub async fn state(&self, id: &SessionId, key: &str) -> Result<Value> {
        let query = sqlx::query_scalar("SELECT value FROM chat_state WHERE session = ? AND key = ?");
        let stored: Option<String> = query.bind(id.as_str()).bind(key).fetch_optional(&self.database.pool).await?;
        Ok(serde_json::from_str(stored.as_deref().unwrap_or("null"))?)
    }

    pub async fn put_image(&self, session: &SessionId, image: &Image) -> Result<()> {
        self.get(session).await?;
        let mut tx = self.database.write().await?;
        put_image(&mut tx, session, image).await?;
        Ok(tx.commit().await?)
    }

    /// Loads a picture with its data.
    pub async fn image(&self, session: &SessionId, id: &str) -> Result<Image> {
        let query = sqlx::query_as("SELECT media_type, data FROM images WHERE session = ? AND id = ?");
        let row = query.bind(session.as_str()).bind(id).fetch_optional(&self.database.pool).await?;
        row.map(|(media_type, data)| Image { id: id.to_owned(), media_type, data }).ok_or(StoreError::NoSuchImage)
    }
}

pub(crate) async fn insert(db: &mut SqliteConnection, header: &ChatHeader, at: Timestamp) -> Result<()> {
    let inserted = sqlx::query(
        "INSERT OR IGNORE INTO sessions (id, cwd, project, agent, parent, persona, result_schema, created_at, modified_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)",
    )
    .bind(header.id.as_str())
    .bind(&header.cwd)
    .bind(&header.project)
    .bind(&header.agent)
    .bind(header.parent.as_ref().map(SessionId::as_str))
    .bind(header.persona.as_ref().map(serde_json::to_string).transpose()?)
    .bind(header.result_schema.as_ref().map(Value::to_string))
    .bind(at.0)
    .execute(db)
    .await?;
    if inserted.rows_affected() == 0 { Err(StoreError::SessionExists(header.id.clone())) } else { Ok(()) }
}

pub(crate) async fn put_image(db: &mut SqliteConnection, session: &SessionId, image: &Image) -> Result<()> {
    sqlx::query("INSERT OR IGNORE INTO images (session, id, media_type, data) VALUES (?, ?, ?, ?)")
        .bind(session.as_str())
        .bind(&image.id)
        .bind(&image.media_type)
        .bind(&image.data)
        .execute(db)
        .await?;
    Ok(())
}

fn record(row: &SqliteRow) -> Result<ChatRecord> {
    fn json<T: DeserializeOwned>(row: &SqliteRow, column: &str) -> Result<Option<T>> {
        Ok(row.try_get::<Option<&str>, _>(column)?.map(serde_json::from_str).transpose()?)
    }
    let text = |column| row.try_get::<Option<String>, _>(column);
    let header = ChatHeader {
        id: SessionId::new(row.try_get::<String, _>("id")?),
        cwd: row.try_get("cwd")?,
        project: row.try_get("project")?,
        agent: row.try_get("agent")?,
        parent: text("parent")?.map(SessionId::new),
        persona: json(row, "persona")?,
        result_schema: json(row, "result_schema")?,
    };
    let summary = ChatSummary {
        id: header.id.clone(),
        title: row.try_get("title")?,
        preview: row.try_get("preview")?,
        cwd: header.cwd.clone(),
        project: header.project.clone(),
        agent: header.agent.clone(),
        parent: header.parent.clone(),
        model: text("model")?,
        reasoning: text("reasoning")?.map(from_word).transpose()?,
        mode: text("mode")?.map(from_word).transpose()?,
        modified_at: Timestamp(row.try_get("modified_at")?),
        running: row.try_get("running")?,
        unread: row.try_get("unread")?,
        archived: row.try_get("archived")?,
    };
    Ok(ChatRecord {
        header,
        summary,
        totals: json(row, "totals")?.unwrap_or_default(),
        created_at: Timestamp(row.try_get("created_at")?),
        last_seq: row.try_get("last_seq")?,
    })
}
