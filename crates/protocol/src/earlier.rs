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
}
