//! A chat's append-only log. This is also the stored and the exported format: add to it, never rename.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ChatChange, ChatHeader, EntryId, Part, SessionId, Task, Timestamp};

/// `seq` counts from 1 without gaps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub seq: u64,
    pub at: Timestamp,
    pub body: EventBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventBody {
    /// Opens each chat in an export, as event 0.
    Created(ChatHeader),
    /// An entry joined the queue, or was edited there.
    Queued(Entry),
    /// Its turn began, or it steered the running one. From here on the model sees it.
    User(Entry),
    Assistant(Reply),
    Tool(ToolResult),
    /// Notes that were put before the model.
    Memory {
        count: usize,
        top_score: f64,
        refs: Vec<String>,
        full_text: String,
    },
    Plan {
        tasks: Vec<Task>,
    },
    /// Text that an extension put before the model.
    Context {
        text: String,
    },
    /// The system prompt or the tools changed, which voids earlier signed thinking.
    Prefix {
        system: String,
        tools: Vec<String>,
        digest: String,
    },
    /// From here on `summary` stands for all events up to `through`.
    Compacted {
        summary: String,
        through: u64,
        tokens_after: u64,
    },
    /// From here on the model does not see what was said between the event `after` and this one.
    SetAside {
        after: u64,
        reason: String,
    },
    /// A model call that is no reply of this chat: a summary, a child's work, an extension's call.
    Spent {
        model: String,
        usage: Usage,
        cost: Option<f64>,
    },
    Changed(ChatChange),
    /// A value that an extension keeps with the chat. Null removes it.
    State {
        key: String,
        value: Value,
    },
    /// For the user alone, such as a command's output.
    Note {
        title: String,
        view: Part,
    },
    Warning {
        text: String,
    },
    /// An entry is over, whether it ran or not.
    TurnEnded {
        entry: EntryId,
        outcome: Outcome,
    },
}

/// One item of a chat's queue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "entry")]
    pub id: EntryId,
    pub text: String,
    #[serde(default)]
    pub origin: Origin,
    /// Whether it joins the running turn at its next step, instead of waiting for its end.
    #[serde(default)]
    pub steer: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// How an extension draws it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<Part>,
}

/// Who queued an entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    #[default]
    User,
    /// The user, by voice.
    Call,
    /// An extension, which prompts the agent on the user's behalf.
    Command {
        name: String,
    },
    /// Another chat's agent, which waits for the answer.
    Question {
        from: SessionId,
        name: String,
    },
    /// A parent's task for its child. The result of one in the `background` is queued in the parent.
    Brief {
        from: SessionId,
        name: String,
        background: bool,
    },
    /// What a child in the background came to.
    Result {
        child: SessionId,
        name: String,
    },
    Schedule {
        name: String,
    },
}

impl Origin {
    /// The chat that waits for this entry.
    pub fn sender(&self) -> Option<&SessionId> {
        match self {
            Self::Question { from, .. } | Self::Brief { from, .. } => Some(from),
            _ => None,
        }
    }

    /// What whoever waits on the entry is told if it is removed before it starts.
    pub fn outcome_of_removal(&self) -> Outcome {
        match self {
            Self::User | Self::Call | Self::Command { .. } | Self::Result { .. } => Outcome::Withdrawn,
            Self::Question { .. } => {
                Outcome::Failed { reason: "The question was removed from the queue before it was answered.".to_owned() }
            }
            Self::Brief { .. } => Outcome::Cancelled,
            Self::Schedule { .. } => Outcome::Skipped,
        }
    }

    /// Its kind and who it is from, in words.
    pub fn label(&self) -> String {
        match self {
            Self::User => "You".to_owned(),
            Self::Call => "You · on a call".to_owned(),
            Self::Command { name } => format!("Command · {name}"),
            Self::Question { name, .. } => format!("Question · {name}"),
            Self::Brief { name, .. } => format!("Brief · {name}"),
            Self::Result { name, .. } => format!("Result · {name}"),
            Self::Schedule { name } => format!("Schedule · {name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Stopped,
    /// Perch itself ended in mid-turn.
    Interrupted,
    Failed {
        reason: String,
    },
    /// A message was taken back before it started.
    Withdrawn,
    /// A brief was taken back before it started.
    Cancelled,
    /// A scheduled fire was taken back before it started.
    Skipped,
}

impl Outcome {
    /// Says why there is no reply to use, or gives `None` if there is one.
    pub fn failure(&self) -> Option<&str> {
        Some(match self {
            Self::Done => return None,
            Self::Stopped => "The turn was stopped.",
            Self::Interrupted => "Perch ended during the turn.",
            Self::Failed { reason } => reason,
            Self::Withdrawn => "It was removed from the queue before it started.",
            Self::Cancelled => "It was cancelled before it started.",
            Self::Skipped => "It was skipped.",
        })
    }
}

/// What a model said in one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    pub thinking: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    pub model: String,
    pub usage: Usage,
    /// The cost in dollars, if the model has prices.
    pub cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

/// A reply as its provider wrote it, with signatures and opaque blocks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Native {
    /// The format, address and model that can read it.
    pub issuer: String,
    pub blocks: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id for the call, which may be empty or repeat.
    pub id: String,
    pub name: String,
    /// This is an object or, if the model wrote no valid one, the text that it wrote.
    pub arguments: Value,
}

/// How one call of the latest reply ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    /// The call's place in the reply.
    pub index: usize,
    pub tool: String,
    pub arguments: Value,
    /// A verb for people, such as `Run`.
    pub title: String,
    pub summary: String,
    /// How it ended, in a word or two.
    pub status: String,
    /// What the model is told.
    pub text: String,
    pub failed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What people are shown in place of `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<Part>,
    /// It failed since it needed an approval, and ran where nobody could be asked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nobody_to_ask: bool,
    /// Whether the view shows even while tools are hidden or collapsed.
    pub prominent: bool,
    /// The child that did the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<SessionId>,
    /// Whether `text` is the turn's result, so that the model is not asked again.
    pub ends_turn: bool,
}

/// A picture that is stored with its chat, in a size that every provider takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub id: String,
    pub media_type: String,
    /// The picture in Base64. It is filled in only in an export, and on the way to a model.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub data: String,
}

impl EventBody {
    pub fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::User(Entry { images, .. }) | Self::Queued(Entry { images, .. }) => images,
            Self::Tool(result) => &mut result.images,
            _ => &mut [],
        }
    }
}

/// Counts of tokens. The first two are totals, and the others are parts of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(more.reasoning_tokens);
    }
}

/// A tool, as a model is told of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// Whether calls of it may run beside others of the same reply.
    #[serde(default)]
    pub parallel: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_without_the_optional_fields_still_read() {
        let read = |json| serde_json::from_str::<EventBody>(json).unwrap();
        assert_eq!(
            read(r#"{"type":"user","entry":"e","text":"hi"}"#),
            EventBody::User(Entry { id: EntryId::new("e"), text: "hi".into(), ..Entry::default() })
        );
        let reply = read(r#"{"type":"assistant","text":"a","thinking":"","model":"m","usage":{"input_tokens":3}}"#);
        assert!(matches!(reply, EventBody::Assistant(reply) if reply.usage.total() == 3));
    }
}
