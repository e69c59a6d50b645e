//! Runs a command behind walls that the operating system keeps.
//!
//! The policy says what a command may reach, as [`Walls`]. When the command starts, a supervisor turns them into a
//! view of the files as they are then, and one of three mechanisms enforces that view.

mod aftermath;
mod bubblewrap;
mod cache;
mod environment;
mod guards;
#[cfg(target_os = "linux")]
mod landlock;
mod mechanism;
mod placeholder;
mod repository;
mod scene;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod supervisor;
mod survey;
mod toolchains;
mod tripwire;
mod view;

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use self::cache::cache_of;
pub use self::cache::prune_caches;
pub use self::environment::environment;
pub use self::mechanism::{Enforced, Mechanism, Obstacle};
pub use self::supervisor::{HELPER, enter, wrap, wrap_without_walls};

/// What a command may reach, beside the system's folders and the toolchains. All else is out of its sight.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walls {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Paths that cannot be written, even inside what is writable.
    pub read_only: Vec<PathBuf>,
    /// Paths that cannot be seen, even inside what is readable.
    pub hidden: Vec<PathBuf>,
    /// The patterns of the rules that deny reading.
    pub denied: Vec<String>,
    /// The workspace's own folder for what package managers download.
    pub cache: PathBuf,
    pub network: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("The command did not run: its folders hold more than 2 million files. Work in one project's folder.")]
    TooManyFiles,
    #[error(
        "The command did not run: more than 2,000 paths would have to be guarded one by one. \
         Work in one project's folder, or deny a folder rather than each file in it."
    )]
    TooManyGuards,
    #[error("The command did not run: the workspace is hidden from commands. Work in another folder.")]
    HiddenWorkspace,
    #[error("The sandbox cannot be enforced, so the command did not run: {0}")]
    Io(#[from] io::Error),
}

fn is_within(path: &std::path::Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
