//! What the transcript shows. The server formats; clients only choose.

use serde::{Deserialize, Serialize};

use crate::{PaneId, SessionId, Task, Timestamp};

/// A tree of themed parts, which is all that an extension can draw with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Part {
    Text {
        text: String,
        tone: Option<Tone>,
    },
    Markdown {
        text: String,
    },
    Code {
        text: String,
        language: Option<String>,
    },
    /// A diff in the unified format.
    Diff {
        text: String,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    List {
        items: Vec<Part>,
        ordered: Option<bool>,
    },
    /// Steps in stages: those of one stage stand side by side.
    Steps {
        stages: Vec<Vec<Step>>,
    },
    Stack {
        parts: Vec<Part>,
    },
    /// These stand side by side where there is room.
    Columns {
        parts: Vec<Part>,
    },
    Form {
        fields: Vec<FormField>,
        submit: Option<String>,
        action: Option<String>,
    },
    Button {
        label: String,
        action: String,
    },
}

impl Part {
    pub fn has_controls(&self) -> bool {
        match self {
            Self::Form { .. } | Self::Button { .. } => true,
            Self::List { items: parts, .. } | Self::Stack { parts } | Self::Columns { parts } => {
                parts.iter().any(Self::has_controls)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Heading,
    Dim,
    Good,
    Bad,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub state: StepState,
    pub note: Option<String>,
    /// It leads to this chat, or else to the pane.
    pub child: Option<SessionId>,
    pub pane: Option<PaneId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Waiting,
    Running,
    Done,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormField {
    pub name: String,
    pub label: String,
    pub value: String,
    pub multiline: bool,
    /// With any options, the field is a choice among them.
    pub options: Vec<String>,
}

/// One item of a transcript, made from an event or from work in progress.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// The number of the row's event, or 0 while it is in progress.
    pub seq: u64,
    pub at: Timestamp,
    pub kind: RowKind,
    pub title: String,
    pub summary: String,
    /// How it ended, in a word or two.
    pub status: String,
    pub failed: bool,
    /// The details are plain text.
    pub details: String,
    /// A tool's arguments.
    pub input: String,
    /// What the server has made safe, to show in place of `details`.
    pub html: String,
    /// Whether `details` was cut.
    pub truncated: bool,
    /// Whether it shows even while tools are hidden or collapsed.
    pub prominent: bool,
    /// The ids of its pictures.
    pub images: Vec<String>,
    pub tasks: Vec<Task>,
    /// A chat that it links to.
    pub child: Option<SessionId>,
    /// A pane that it links to.
    pub pane: Option<PaneId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    /// A message of the user's own.
    Message,
    /// A message from another agent, a schedule or a command.
    Incoming,
    Reply,
    Thinking,
    Tool,
    Plan,
    Memory,
    /// A summary, or what an extension told the model.
    Context,
    /// A child at work.
    Child,
    #[default]
    Note,
    Warning,
    Stopped,
    Failure,
}

/// Rows of the events after `from`, up to and with `to`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub from: u64,
    pub to: u64,
    pub rows: Vec<Row>,
}
