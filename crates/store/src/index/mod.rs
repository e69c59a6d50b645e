//! An index of what agents in panes have said and spent, made from their own records.
//!
//! It is a file of its own. So filling it never holds up an answer's row in the audit log, no backup has to carry it,
//! and deleting it only means that it is made again.

mod search;
mod usage;

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use perch_protocol::{Problem, ProblemCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

pub use self::search::MessageId;
pub use self::usage::Call;
use crate::{StoreError, words};

/// The index is seldom used, so its connections and their caches are soon let go.
const IDLE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error(transparent)]
    Bookmark(#[from] serde_json::Error),
}

impl From<IndexError> for Problem {
    fn from(error: IndexError) -> Self {
        ProblemCode::Internal.because(format!(
            "The index of agents' records failed: {error}. If the disk has room, stop Perch and delete index.db in its \
             data folder. It is then made again."
        ))
    }
}

type Result<T, E = IndexError> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct IndexStore {
    pool: SqlitePool,
}

/// How far a transcript has been indexed.
pub struct Indexed<B> {
    /// This is the version that was read to its end, if one was.
    pub version: Option<u64>,
    pub bookmark: B,
}

/// The next stretch of a transcript. It is stored whole or not at all.
pub struct Stretch<'a, B> {
    pub host: Option<&'a str>,
    pub path: &'a str,
    pub key: &'a str,
    pub said: Vec<String>,
    pub calls: Vec<Call>,
    pub reached: Indexed<&'a B>,
}

impl IndexStore {
    /// The file is not read until it is needed.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join("index.db");
        // SQLite gives its journals the mode of this file.
        if !path.exists() {
            let created = OpenOptions::new().create(true).append(true).mode(0o600).open(&path);
            created.map_err(|source| StoreError::Open { path: path.clone(), source })?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .pragma("secure_delete", "on")
            .busy_timeout(Duration::from_secs(10));
        let pool = SqlitePoolOptions::new().max_connections(2).idle_timeout(IDLE).after_connect(|connection, _| {
            Box::pin(async { sqlx::raw_sql(include_str!("schema.sql")).execute(connection).await.map(drop) })
        });
        Ok(Self { pool: pool.connect_lazy_with(options) })
    }

    /// The key is a transcript's path.
    pub async fn transcripts<B: DeserializeOwned>(&self, host: Option<&str>) -> Result<HashMap<String, Indexed<B>>> {
        let query = sqlx::query_as("SELECT path, version, bookmark FROM transcripts WHERE host = ?");
        let rows: Vec<(String, Option<u64>, String)> =
            query.bind(host.unwrap_or_default()).fetch_all(&self.pool).await?;
        let indexed = |(path, version, bookmark): (_, _, String)| {
            Ok((path, Indexed { version, bookmark: serde_json::from_str(&bookmark)? }))
        };
        rows.into_iter().map(indexed).collect()
    }

    pub async fn add<B: Serialize + Sync>(&self, stretch: Stretch<'_, B>) -> Result<()> {
        let mut tx = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        let transcript: i64 = sqlx::query_scalar(
            "INSERT INTO transcripts (host, path, key, version, bookmark) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (host, path) DO UPDATE SET version = ?4, bookmark = ?5 RETURNING id",
        )
        .bind(stretch.host.unwrap_or_default())
        .bind(stretch.path)
        .bind(stretch.key)
        .bind(stretch.reached.version.map(u64::cast_signed))
        .bind(serde_json::to_string(stretch.reached.bookmark)?)
        .fetch_one(&mut *tx)
        .await?;
        for text in &stretch.said {
            let insert = sqlx::query("INSERT INTO messages (transcript, text) VALUES (?, ?)");
            let id = insert.bind(transcript).bind(text).execute(&mut *tx).await?.last_insert_rowid();
            let insert = sqlx::query("INSERT INTO message_words (rowid, text) VALUES (?, ?)");
            insert.bind(id).bind(words::spaced(text)).execute(&mut *tx).await?;
        }
        for call in &stretch.calls {
            usage::add_call(&mut tx, call).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Forgets what was said in a transcript. What it has cost stays.
    pub async fn forget(&self, host: Option<&str>, path: &str) -> Result<()> {
        let delete = sqlx::query("DELETE FROM transcripts WHERE host = ? AND path = ?");
        delete.bind(host.unwrap_or_default()).bind(path).execute(&self.pool).await?;
        Ok(())
    }

    /// Forgets what was said on every named host but these.
    pub async fn retain_hosts(&self, hosts: &[String]) -> Result<()> {
        let hosts = serde_json::to_string(hosts)?;
        let mut deleted = 0;
        for statement in [
            "DELETE FROM transcripts WHERE host != '' AND host NOT IN (SELECT value FROM json_each(?))",
            "DELETE FROM quotas WHERE host != '' AND host NOT IN (SELECT value FROM json_each(?))",
        ] {
            deleted += sqlx::query(statement).bind(&hosts).execute(&self.pool).await?.rows_affected();
        }
        if deleted > 0 {
            self.wipe_forgotten().await?;
        }
        Ok(())
    }

    /// The words of a forgotten message are only marked as deleted until their index is written anew.
    pub async fn wipe_forgotten(&self) -> Result<()> {
        sqlx::query("INSERT INTO message_words (message_words) VALUES ('optimize')").execute(&self.pool).await?;
        Ok(())
    }
}
