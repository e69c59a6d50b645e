//! What the user does to a repository on purpose. Here git runs as it would in their own terminal, with the
//! repository's hooks, filters and signing, and may ask for a passphrase. So the caller runs these in one.

use crate::history::branch_name;
use crate::repo::STAGE;
use crate::{Forge, Present, Remote, Repo, Result, short_name};

/// Where the branch has an upstream already, that stays. A push that is not a step forward is refused.
const PUSH: &str = r#"
tracking=--set-upstream
! git config "branch.$2.remote" >/dev/null || tracking=
git push $tracking -- "$1" "refs/heads/$2:refs/heads/$2""#;

/// A script for `sh`, to be run at the top of the worktree.
pub struct UserCommand {
    /// No outside text is part of this. That comes as `$1` and so on.
    pub script: String,
    pub arguments: Vec<String>,
}

/// What the status of a [`UserCommand`] means. The scripts have these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// The files or the base have changed at the last moment.
    Overtaken,
    NothingToDo,
    Conflict,
    /// The folder in which the base is checked out has uncommitted work in the way.
    BaseInTheWay,
    GitTooOld,
    /// The commit was made, but the index still lags behind it.
    IndexLocked,
    NotInstalled,
    /// The config forbids a merge commit, and one would be needed.
    NotAStepForward,
    Failed,
}

impl Exit {
    pub fn of(status: i32) -> Self {
        match status {
            0 => Self::Done,
            70 => Self::Overtaken,
            71 => Self::NothingToDo,
            72 => Self::Conflict,
            73 => Self::BaseInTheWay,
            74 => Self::GitTooOld,
            75 => Self::IndexLocked,
            76 => Self::NotInstalled,
            77 => Self::NotAStepForward,
            _ => Self::Failed,
        }
    }
}

impl UserCommand {
    pub fn new(script: &'static str, arguments: &[&str]) -> Self {
        Self { script: script.to_owned(), arguments: arguments.iter().map(|word| (*word).to_owned()).collect() }
    }

    fn staging(script: &'static str, arguments: &[&str]) -> Self {
        Self { script: format!("{STAGE}\n{script}"), ..Self::new(script, arguments) }
    }

    /// `base` is a full name.
    pub fn update(base: &str) -> Self {
        Self::new(include_str!("scripts/update.sh"), &[base, &short_name(base)])
    }

    /// Gives `None` for a base that is not on a remote.
    pub fn fetch(base: &str) -> Option<Self> {
        let remote = base.strip_prefix("refs/remotes/")?.split('/').next()?;
        Some(Self::new(r#"git fetch -- "$1""#, &[remote]))
    }

    pub fn push(remote: &Remote, branch: &str) -> Self {
        Self::new(PUSH, &[&remote.name, branch])
    }

    /// The first line of `message` is the title.
    pub fn pull_request(forge: Forge, branch: &str, base: &str, message: &str) -> Self {
        let (title, body) = message.split_once('\n').unwrap_or((message, ""));
        let arguments = [forge.program(), branch, &branch_name(base), title, body.trim()];
        Self::new(include_str!("scripts/pull_request.sh"), &arguments)
    }
}

impl Repo {
    /// Commits all files, provided that they are still as `shown`.
    pub fn commit_command(&self, message: &str, shown: &Present) -> UserCommand {
        // With its own filters the repository arrives at another tree than Perch does without them.
        let tree = if self.disarmed.filters.is_empty() { &shown.tree } else { "" };
        UserCommand::staging(include_str!("scripts/commit.sh"), &[message, tree])
    }

    /// Merges `commit` into the local branch whose full name is `into`.
    pub async fn merge_command(&self, commit: &str, into: &str, message: &str, squash: bool) -> Result<UserCommand> {
        let checkout = self.checkout_of(&short_name(into)).await?.unwrap_or_default();
        let arguments = [commit, into, message, if squash { "squash" } else { "" }, &checkout];
        Ok(UserCommand::staging(include_str!("scripts/merge.sh"), &arguments))
    }
}
