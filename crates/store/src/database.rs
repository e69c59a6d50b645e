//! The SQLite file: opening it, and taking turns to write.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteQueryResult};
use sqlx::{Sqlite, SqliteConnection, SqlitePool, Transaction};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep, timeout_at};

use crate::error::{Result, StoreError};
use crate::migrations;

/// A write waits this long in all for those before it, of this process or another.
const PATIENCE: Duration = Duration::from_secs(10);
/// A write that holds up a keystroke waits only this long.
const PATIENCE_IN_HASTE: Duration = Duration::from_millis(500);
/// SQLite's own wait cannot be cut short, so a server's writer makes many short ones.
const ONE_TRY: Duration = Duration::from_millis(100);
const BETWEEN_TRIES: Duration = Duration::from_secs(1);
const READERS: u32 = 3;

/// Who opens the database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opener {
    Server,
    /// A command has a single connection, since each further one would read the schema anew.
    Command,
}

#[derive(Clone)]
pub(crate) struct Database {
    /// This is for reading, which never waits for a writer.
    pub pool: SqlitePool,
    writer: SqlitePool,
    /// Writers of this process queue here, since SQLite makes them sleep and try again.
    turn: Arc<Mutex<()>>,
    file: Arc<OpenedFile>,
}

/// SQLite goes on writing to a file that has been deleted, so its identity is checked.
struct OpenedFile {
    path: PathBuf,
    inode: u64,
}

pub(crate) fn path(folder: &Path) -> PathBuf {
    folder.join("perch.db")
}

impl Database {
    pub async fn open(folder: &Path, opener: Opener) -> Result<Self> {
        let path = path(folder);
        let failed = |source| StoreError::Open { path: path.clone(), source };
        // sqlx does not lock SQLite while it migrates, and two commands may start at once.
        let _lock = lock(&folder.join("migrate.lock")).await.map_err(failed)?;
        // SQLite gives its journals the mode of this file. An existing one is not opened here,
        // as closing it would drop the locks that this process's other connections hold.
        if !path.exists() {
            create_private(&path).map_err(failed)?;
        }
        let inode = path.metadata().map_err(failed)?.ino();

        let options = SqliteConnectOptions::new().filename(&path).journal_mode(SqliteJournalMode::Wal);
        let pool_of = |connections| SqlitePoolOptions::new().max_connections(connections).test_before_acquire(false);
        let connections = if opener == Opener::Server { READERS } else { 1 };
        let pool = pool_of(connections).connect_with(options.clone().busy_timeout(PATIENCE)).await?;
        migrations::bring_up_to_date(&pool, folder).await?;
        let writer = match opener {
            Opener::Server => pool_of(1).connect_lazy_with(options.busy_timeout(ONE_TRY)),
            Opener::Command => pool.clone(),
        };
        Ok(Self { pool, writer, turn: Arc::default(), file: Arc::new(OpenedFile { path, inode }) })
    }

    /// Gives the path of another file in the database's folder.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.file.path.with_file_name(name)
    }

    pub async fn close(&self) {
        self.writer.close().await;
        self.pool.close().await;
    }

    /// Takes the write lock at once: SQLite does not wait when a reader later turns into a writer.
    pub async fn write(&self) -> Result<Writing<'_>> {
        self.write_within(PATIENCE).await
    }

    /// Does the same for a caller who had rather go on without the write than wait.
    pub async fn write_in_haste(&self) -> Result<Writing<'_>> {
        self.write_within(PATIENCE_IN_HASTE).await
    }

    async fn write_within(&self, patience: Duration) -> Result<Writing<'_>> {
        let deadline = Instant::now() + patience;
        let turn = timeout_at(deadline, self.turn.lock()).await.map_err(|_| StoreError::Locked)?;
        loop {
            self.file.check_is_there()?;
            match self.writer.begin_with("BEGIN IMMEDIATE").await.map_err(StoreError::from) {
                Err(StoreError::Locked) if Instant::now() < deadline => {}
                begun => return Ok(Writing { transaction: begun?, _turn: turn }),
            }
        }
    }
}

impl OpenedFile {
    fn check_is_there(&self) -> Result<()> {
        let is_there = self.path.metadata().is_ok_and(|found| found.ino() == self.inode);
        if is_there { Ok(()) } else { Err(StoreError::Gone(self.path.clone())) }
    }
}

/// Tries a write again for as long as the disk is full or the database is locked.
pub async fn until_stored<T, F: Future<Output = Result<T>>>(write: impl Fn() -> F) -> Result<T> {
    loop {
        match write().await {
            Err(error) if error.may_pass() => sleep(BETWEEN_TRIES).await,
            result => return result,
        }
    }
}

/// Lets a single statement take its turn to write.
pub(crate) trait WriteTo {
    async fn write_to(self, database: &Database) -> Result<SqliteQueryResult>;
}

impl WriteTo for Query<'_, Sqlite, SqliteArguments> {
    async fn write_to(self, database: &Database) -> Result<SqliteQueryResult> {
        let mut tx = database.write().await?;
        let done = self.execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(done)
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

pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

pub(crate) async fn lock(path: &Path) -> io::Result<File> {
    let file = create_private(path)?;
    tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await.map_err(io::Error::other)?
}
