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
    Sql(#[from] sqlx::Error),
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

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::NoSuchSession | StoreError::NoSuchEntry | StoreError::NoSuchImage => ProblemCode::NotFound,
            StoreError::SessionExists(_) => ProblemCode::Conflict,
            StoreError::QueueFull(_) => ProblemCode::TooManyRequests,
            _ => ProblemCode::Internal,
        };
        code.because(error)
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;
