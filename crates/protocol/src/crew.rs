//! What an agent can do with other agents in panes. Lua and `perch mcp` both ask in these words.

use serde::{Deserialize, Serialize};

use crate::Recipe;

/// Wherever a pane is named, that is by any of its [names](crate::Card::names).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
pub enum CrewRequest {
    /// Gives the commands of a folder's project, and whether the user has agreed to them.
    ProjectCommands {
        folder: String,
        host: Option<String>,
    },
    /// Fails if the host has no such launcher.
    CheckLauncher {
        launcher: String,
        host: Option<String>,
    },
    StartTask(NewTask),
    /// Waits for one of the panes to end its work, or for all.
    WaitForPanes {
        panes: Vec<String>,
        #[serde(default)]
        all: bool,
        timeout: Option<f64>,
    },
    PaneResult {
        pane: String,
    },
    RunCheck {
        pane: String,
    },
    /// This always asks the user.
    FinishTask {
        pane: String,
        how: Finishing,
        message: Option<String>,
    },
    ClosePane {
        pane: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub folder: String,
    pub launcher: String,
    pub prompt: String,
    /// The prompt is held until an agent runs in the pane, whatever the launcher starts.
    #[serde(default)]
    pub agent_only: bool,
    pub host: Option<String>,
    /// It gets a worktree unless this is false.
    pub worktree: Option<bool>,
    /// Without this, the new branch is named after the prompt.
    pub branch: Option<String>,
    /// The user has just agreed to these commands for the project.
    pub commands: Option<Recipe>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finishing {
    Commit,
    Merge,
    Squash,
    Push,
    PullRequest,
    Discard,
}
