//! The conversation of an agent that runs in a pane.

use serde::{Deserialize, Serialize};

use crate::Row;

/// The rows follow each other, but their numbers have gaps, and mean something only within one session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConversationPage {
    pub rows: Vec<Row>,
    /// Whether there are rows before these.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConversationUpdate {
    /// This takes the place of all that the client has. It is `None` for a pane without a conversation.
    Whole(Option<ConversationPage>),
    /// The rows from the number `from` on are replaced by these.
    From { from: u64, rows: Vec<Row> },
}

/// Whether Perch reads the files in which an agent records its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordStatus {
    Read,
    /// No session is known to be this pane's for certain, so the card comes from the screen.
    NotFound,
}

/// How an agent's last turn, or a shell's last command, has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkOutcome {
    Done,
    Failed,
    Stopped,
}
