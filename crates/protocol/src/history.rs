use serde::{Deserialize, Serialize};

use crate::{Timestamp, WorkOutcome};

/// One entry in the stored narrative of a pane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub body: NoteBody,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteBody {
    Activity {
        kind: ActivityKind,
        text: String,
    },
    /// Folds the `count` activity entries between `from` and `to`.
    Summary {
        from: Timestamp,
        to: Timestamp,
        text: String,
        count: usize,
    },
    Turn {
        text: String,
        verb: Option<String>,
        secs: u64,
        tokens: Option<String>,
        #[serde(default)]
        outcome: Option<WorkOutcome>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    Step,
    Message,
    Asked,
    Command,
    Failure,
}
