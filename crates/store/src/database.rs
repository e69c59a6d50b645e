//! The SQLite file: opening and migrating it, copying it, and taking turns to write.

use std::fs::OpenOptions;
use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{Connection, SqlSafeStr, Sqlite, SqliteConnection, SqlitePool, Transaction};
use tokio::sync::{Mutex, MutexGuard};

use crate::error::{Result, StoreError};

const MIGRATIONS: &[(i64, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/migrations.rs"));

#[derive(Clone)]
pub(crate) struct Database {
    pub pool: SqlitePool,
    /// Writers of this process queue here, since SQLite makes them sleep and try again.
    writing: Arc<Mutex<()>>,
}

pub(crate) fn path(folder: &Path) -> PathBuf {
    folder.join("perch.db")
}

impl Database {
    pub async fn open(folder: &Path, connections: u32) -> Result<Self> {
        let path = path(folder);
        let failed = |source| StoreError::Open { path: path.clone(), source };
        let mut private = OpenOptions::new();
        private.create(true).append(true).mode(0o600);

        // sqlx does not lock SQLite while it migrates, and two commands may start at once.
        let lock = private.open(folder.join("migrate.lock")).map_err(failed)?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock))
            .await
            .map_err(io::Error::other)
            .flatten()
            .map_err(failed)?;
        // SQLite gives its journals the mode of this file. An existing one is not opened here,
        // as closing it would drop the locks that this process's other connections hold.
        if !path.exists() {
            private.open(&path).map_err(failed)?;
        }

        let options = SqliteConnectOptions::new()
            .filename(&path)
            .journal_mode(SqliteJournalMode::Wal)
            .busy_timeout(Duration::from_secs(10));
        let pool = SqlitePoolOptions::new()
            .max_connections(connections)
            .test_before_acquire(false)
            .connect_with(options)
            .await?;
        match migrator().run(&pool).await {
            Ok(()) => Ok(Self { pool, writing: Arc::default() }),
            Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer(path)),
            Err(error) => Err(StoreError::Migrate(error)),
        }
    }

    pub async fn copy_to(&self, folder: &Path) -> Result<()> {
        let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(&self.pool).await?;
        if verdict != "ok" {
            return Err(StoreError::Damaged(verdict));
        }
        let path = path(folder);
        let created = OpenOptions::new().create_new(true).write(true).mode(0o600).open(&path);
        created.map_err(|source| StoreError::Open { path: path.clone(), source })?;
        sqlx::query("VACUUM INTO ?").bind(path.to_string_lossy().as_ref()).execute(&self.pool).await?;

        // A held message may hold a secret, and will have been typed by the time that the copy is restored.
        let options = SqliteConnectOptions::new().filename(&path).pragma("secure_delete", "on");
        let mut copy = SqliteConnection::connect_with(&options).await?;
        sqlx::query("DELETE FROM held_messages").execute(&mut copy).await?;
        Ok(copy.close().await?)
    }

    /// Takes the write lock at once: SQLite does not wait when a reader later turns into a writer.
    pub async fn write(&self) -> Result<Writing<'_>> {
        let _turn = self.writing.lock().await;
        Ok(Writing { transaction: self.pool.begin_with("BEGIN IMMEDIATE").await?, _turn })
    }
}

/// A transaction that holds the turn to write.
pub(crate) struct Writing<'a> {
    transaction: Transaction<'static, Sqlite>,
    _turn: MutexGuard<'a, ()>,
}

impl Writing<'_> {
    pub async fn commit(self) -> sqlx::Result<()> {
        self.transaction.commit().await
    }
}

impl Deref for Writing<'_> {
    type Target = SqliteConnection;

    fn deref(&self) -> &SqliteConnection {
        &self.transaction
    }
}

impl DerefMut for Writing<'_> {
    fn deref_mut(&mut self) -> &mut SqliteConnection {
        &mut self.transaction
    }
}

pub(crate) fn migrator() -> Migrator {
    let migrations = MIGRATIONS.iter().map(|(version, description, sql)| {
        Migration::new(*version, (*description).into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    Migrator::with_migrations(migrations.collect())
}
