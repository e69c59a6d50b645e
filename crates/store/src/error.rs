use std::io;
use std::path::PathBuf;

use perch_protocol::{Problem, ProblemCode, SessionId};
use sqlx::migrate::MigrateError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Cannot open {path}: {source}")]
    Open { path: PathBuf, source: io::Error },
    #[error("{0} was written by a newer Perch. Upgrade Perch to open it.")]
    Newer(PathBuf),
    #[error("Cannot bring the database up to date: {0}")]
    Migrate(MigrateError),
    #[error("The database failed: {0}. Check the data folder's free space and permissions.")]
    Sql(sqlx::Error),
    #[error("The database is locked by another program, or its disk is very slow. Try again in a moment.")]
    Locked,
    #[error("{0} has been deleted or replaced, so nothing can be stored. Restart Perch.")]
    Gone(PathBuf),
    #[error("The database is not upgraded, since it could not first be copied to {path}. {cause}")]
    NoBackup { path: PathBuf, cause: Box<StoreError> },
    #[error("The database holds a record that Perch cannot read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("The database is damaged: {0}. Restore an earlier backup.")]
    Damaged(String),
    #[error("There is no such chat.")]
    NoSuchSession,
    #[error("The chat {0} is here already. Delete it first to restore it from this file.")]
    SessionExists(SessionId),
    #[error("There is no such entry in this chat's queue.")]
    NoSuchEntry,
    #[error("There is no such picture in this chat. Attach it again.")]
    NoSuchImage,
    #[error("{0} messages already wait in this chat. Send this one when some have been answered.")]
    QueueFull(usize),
}

const SQLITE_BUSY: u32 = 5;
const SQLITE_IOERR: u32 = 10;
const SQLITE_FULL: u32 = 13;

impl StoreError {
    /// Whether the same write may succeed later, as when a full disk has room again.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Locked => true,
            Self::Sql(error) => matches!(primary_code(error), Some(SQLITE_IOERR | SQLITE_FULL)),
            _ => false,
        }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        if primary_code(&error) == Some(SQLITE_BUSY) { Self::Locked } else { Self::Sql(error) }
    }
}

/// It is the low byte of the extended code that sqlx gives.
fn primary_code(error: &sqlx::Error) -> Option<u32> {
    Some(error.as_database_error()?.code()?.parse::<u32>().ok()? & 0xff)
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::NoSuchSession | StoreError::NoSuchEntry | StoreError::NoSuchImage => ProblemCode::NotFound,
            StoreError::SessionExists(_) => ProblemCode::Conflict,
            StoreError::QueueFull(_) => ProblemCode::TooManyRequests,
            StoreError::Locked => ProblemCode::Unavailable,
            _ => ProblemCode::Internal,
        };
        code.because(error)
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;
