//! Reads a repository's changes and keeps its worktrees, with the real git on any host.
//!
//! An agent can write a repository's config and hooks, so git is told to run none of the programs that they name.
//! What the user does on purpose, such as a commit, does need those. It is only described here, as a [`UserCommand`].

mod changes;
mod checkout;
mod commands;
mod copy;
mod disarm;
mod filters;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod hooks;
mod inner;
mod keep;
mod listing;
mod merged;
mod present;
mod remote;
mod repo;
mod undo;
mod worktree;

use perch_host::HostError;
use perch_protocol::{Problem, ProblemCode};

pub use checkout::Checkout;
pub use commands::{Exit, UserCommand};
pub use history::Distance;
pub use hooks::Script;
pub use present::{Present, Snapshot};
pub use remote::{Forge, Remote};
pub use repo::{Repo, short_name};
pub use undo::{Discarded, Reverted};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("{0} is not in a git repository.")]
    NoRepository(String),
    #[error("There is no folder {0}.")]
    NoFolder(String),
    #[error("This repository has no commit yet, so there is nothing to branch from.")]
    NoCommit,
    #[error("No base branch was found: neither `origin/HEAD`, `main` nor `master` shares a commit with this one.")]
    NoBase,
    #[error("“{0}” cannot be a branch's name. Leave out spaces, `..` and any of `~^:?*[\\`.")]
    BadBranch(String),
    #[error("The branch `{0}` already exists. Choose another name, or open that branch.")]
    BranchExists(String),
    #[error("There is no branch `{0}`, here or on a remote.")]
    NoBranch(String),
    #[error("Perch does not know the files as they were before the last turn.")]
    NoTurn,
    #[error("A merge, a rebase or the like is under way here. Have it finished or aborted first.")]
    UnderWay,
    #[error("{0} is not among the changes.")]
    Unchanged(String),
    #[error("Perch cannot keep {0} for an undo, so it stays as it is. Use git in a terminal for this.")]
    NotUndoable(String),
    #[error("The files have changed since they were put back, and an undo would overwrite that.")]
    ChangedSince,
    #[error("{0} already exists. Choose another name for the branch.")]
    FolderExists(String),
    #[error("{0} is the repository's own folder, not a worktree beside it.")]
    NoWorktree(String),
    #[error("The worktree stays: it has uncommitted changes.")]
    Uncommitted,
    #[error("The worktree stays: git has been told to overlook changes to {0}.")]
    Overlooked(String),
    #[error("The worktree stays: {0} in it is a repository or a worktree of its own.")]
    Nested(String),
    #[error("The worktree stays: it is locked. `git worktree unlock` frees it.")]
    Locked,
    #[error("The worktree stays: it has commits that are not merged into `{0}`.")]
    Unmerged(String),
    #[error(
        "{path} goes through the repository's own filter `{filter}`, and Perch runs no program that a repository \
         names. Use git in a terminal for this."
    )]
    OwnFilter { filter: String, path: String },
    #[error("The worktree stays: its ignored files could not be set aside. {0}")]
    NotSetAside(String),
    #[error("This is larger than 16 MiB, which is too much to show.")]
    TooLarge,
    #[error("git said: {0}")]
    Refused(String),
    #[error(transparent)]
    Host(#[from] HostError),
}

type Result<T> = std::result::Result<T, GitError>;

impl From<GitError> for Problem {
    fn from(error: GitError) -> Self {
        let code = match error {
            GitError::NoRepository(_) | GitError::NoFolder(_) | GitError::BadBranch(_) => ProblemCode::BadRequest,
            GitError::TooLarge => ProblemCode::TooLarge,
            GitError::Host(_) => ProblemCode::Unavailable,
            _ => ProblemCode::Conflict,
        };
        code.because(error)
    }
}
