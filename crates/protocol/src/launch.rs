//! Hosts, and starting work on them.

use serde::{Deserialize, Serialize};

use crate::{PaneId, TmuxStatus};

/// A tmux server from `[hosts]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostInfo {
    pub name: String,
    pub tmux: TmuxStatus,
}

/// What a new pane can be on one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchOptions {
    /// The latest folder comes first.
    pub folders: Vec<String>,
    pub launchers: Vec<Launcher>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launcher {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The path as people write it.
    pub path: String,
    /// The names of the folders in it.
    pub children: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreatedPane {
    pub id: PaneId,
}

/// Whether a new pane gets a worktree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeChoice {
    /// It gets one, on a new branch, if it is given that branch's name.
    #[default]
    IfNamed,
    /// Without a name, the new branch is named after the prompt.
    New,
    /// The branch that is named exists already.
    Existing,
}
