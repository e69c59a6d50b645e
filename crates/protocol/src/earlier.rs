//! The sessions that agents have left on a host.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierSession {
    /// This names its host too.
    pub id: String,
    pub tool: String,
    pub tool_name: String,
    pub tool_mark: String,
    pub title: String,
    pub cwd: String,
    /// This is `cwd` as it is shown.
    pub folder: String,
    /// This is when it was last written to.
    pub at: Timestamp,
    /// Whether an agent has it open.
    pub live: bool,
    /// After a search, this is a piece of the message in which its words were found.
    pub excerpt: Option<String>,
}

impl EarlierSession {
    /// `key` tells a session from the others of its host.
    pub fn id_of(host: Option<&str>, key: &str) -> String {
        host.map_or_else(|| key.to_owned(), |host| format!("{host}:{key}"))
    }
}

/// An agent that was running when its tmux server ended. This is stored, so the names of its fields must stay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InterruptedAgent {
    /// This is the id of its session.
    pub id: String,
    pub host: Option<String>,
    pub tool_name: String,
    pub tool_mark: String,
    pub task: String,
    pub folder: String,
}
