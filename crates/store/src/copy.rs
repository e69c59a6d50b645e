//! Copies the database as it is at one moment, also while others write to it.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection, SqlitePool};

use crate::error::{Result, StoreError};

pub(crate) async fn check_integrity(pool: &SqlitePool) -> Result<()> {
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(pool).await?;
    if verdict == "ok" { Ok(()) } else { Err(StoreError::Damaged(verdict)) }
}

/// Fails if `path` exists.
pub(crate) async fn write_copy(pool: &SqlitePool, path: &Path) -> Result<()> {
    let created = OpenOptions::new().create_new(true).write(true).mode(0o600).open(path);
    created.map_err(|source| StoreError::Open { path: path.to_owned(), source })?;
    sqlx::query("VACUUM INTO ?").bind(path.to_string_lossy().as_ref()).execute(pool).await?;

    // A held message may hold a secret, and will have been typed by the time that the copy is restored.
    let options = SqliteConnectOptions::new().filename(path).pragma("secure_delete", "on");
    let mut copy = SqliteConnection::connect_with(&options).await?;
    if has_table(&mut copy, "held_messages").await? {
        sqlx::query("DELETE FROM held_messages").execute(&mut copy).await?;
    }
    Ok(copy.close().await?)
}

pub(crate) async fn has_table(db: &mut SqliteConnection, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)");
    Ok(query.bind(name).fetch_one(db).await?)
}
