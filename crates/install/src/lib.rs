//! Puts Perch to work on a machine: `perch service` and `perch setup`.
//!
//! Whatever touches the machine is first described as a [`Change`], so that it can be shown before it is made.

mod change;
mod guide;
mod machine;
mod service;
mod serving;

use std::io;
use std::path::PathBuf;

pub use change::Change;
pub use guide::{Dialogue, Guide, keys_in_variables};
pub use machine::Machine;
pub use service::{LINGERING, SERVICE_VARIABLE, Service, State};
pub use serving::{Serving, check_address_is_free};

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error(transparent)]
    Config(#[from] perch_config::ConfigError),
    #[error(transparent)]
    Problem(#[from] perch_protocol::Problem),
    #[error(transparent)]
    Host(#[from] perch_host::HostError),
    #[error("Cannot write {path}: {source}.")]
    Write { path: PathBuf, source: io::Error },
    #[error("`{command}` has failed: {cause}.")]
    Command { command: String, cause: String },
    #[error("There is no service manager for your user here ({0}). Run `perch` in a tmux window instead.")]
    NoManager(String),
    /// The text gives the cause and the remedy.
    #[error("{0}")]
    Obstacle(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

type Result<T> = std::result::Result<T, InstallError>;
