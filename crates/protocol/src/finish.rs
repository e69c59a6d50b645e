//! Taking a task to its end: its check, its commits, and what becomes of its branch.

use serde::{Deserialize, Serialize};

use crate::{Against, PaneId, Problem, Undoable};

/// Where the work in a repository stands. It is asked for every few seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// This changes whenever the branch, its last commit or any file that git does not ignore does.
    pub version: String,
    pub base: Option<String>,
    pub ahead: u32,
    pub behind: u32,
    pub is_committed: bool,
    /// Names the start of the agent's last turn, if the files can be compared with that.
    pub turn: Option<String>,
    pub check: CheckState,
    /// Whether the project has a command that runs it.
    pub can_run: bool,
    /// The latest comes first.
    pub reverted: Vec<Undoable>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum CheckState {
    /// The project has no check, or none that the user has agreed to.
    #[default]
    Unset,
    NotRun,
    /// The files or the command have changed since it ran.
    Outdated,
    Running,
    Passed,
    Failed {
        output: String,
    },
}

/// What each way of finishing would do now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishPlan {
    pub version: String,
    pub branch: Option<String>,
    pub is_worktree: bool,
    /// The repository's own folder, as people write it.
    pub project_folder: String,
    /// The number of files that are not committed.
    pub uncommitted: usize,
    /// This is offered as a commit's message.
    pub message: String,
    /// This is the local branch that the work can be merged into.
    pub merges_into: Option<String>,
    pub is_merged: bool,
    /// The files in which the work conflicts with its base. This is `None` if git is too old to tell.
    pub conflicts: Option<Vec<String>>,
    pub remote: Option<String>,
    pub unseen: Vec<UnseenScript>,
    /// An action that names this says that the user has seen `unseen`.
    pub scripts: String,
}

/// A hook, a part of git's config or the check's own definition, which the user has not seen as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnseenScript {
    pub name: String,
    /// This is false if it may have been there all along.
    pub has_changed: bool,
    /// Its diff, as HTML that the server has made safe.
    pub html: String,
}

/// What the user had before their eyes when they chose an action. A program may leave out either.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub version: Option<String>,
    pub scripts: Option<String>,
}

/// Where there is a `message`, it is for committing first whatever is not committed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkAction {
    Check,
    Commit { message: String },
    Update { message: Option<String> },
    Merge { squash: bool, message: Option<String> },
    Push { message: Option<String> },
    PullRequest { message: Option<String> },
    Revert { path: String, against: Against },
    Discard,
    Undo { id: String },
}

/// What an action has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub text: String,
    /// This is what git and its hooks have printed.
    pub output: String,
    /// This is the pull request, or the page that opens one.
    pub link: Option<String>,
    /// This is the `id` for `changes/undo`.
    pub undo: Option<String>,
}

/// The action that runs in a worktree, or has just ended there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub title: String,
    /// It runs in this pane, where it may ask for a passphrase.
    pub pane: Option<PaneId>,
    /// This is what it has printed, for as long as it runs.
    pub output: String,
    pub done: Option<Finished>,
    /// The message has a sentence, and may go on after an empty line with what was printed.
    pub failure: Option<Problem>,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.done.is_none() && self.failure.is_none()
    }
}

/// The first words of the messages that Perch writes to an agent about its task. By them, such a message is not taken for
/// a new task.
pub mod follow_up {
    pub const CHECK: &str = "The project's check fails:";
    pub const CONFLICT: &str = "This work conflicts with";
    pub const FAILURE: &str = "I tried this:";
    pub const REVIEW: &str = "Review comments on your changes:";
    pub const ALL: [&str; 4] = [CHECK, CONFLICT, FAILURE, REVIEW];
}

/// A failure that starts so is about the user's own work in another folder, which no agent should be told to mend.
pub const DIRTY_BASE: &str = "Nothing was merged, since your own work is in the way:";

/// What can be handed to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Check,
    Conflict,
    /// This is the failure of the last action, such as a hook's.
    Failure,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
    /// This is `open`, `merged` or `closed`, and empty if it could not be asked for.
    pub state: String,
    pub checks: Vec<RemoteCheck>,
    /// This says why its state and checks are not known.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteCheck {
    pub name: String,
    pub state: crate::StepState,
}
