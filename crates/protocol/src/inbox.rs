use serde::{Deserialize, Serialize};

use crate::{Ask, InterruptedAgent, PaneId, ReaderOffer, SessionId, Timestamp};

/// What the inbox holds beside the cards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inbox {
    /// These come from scripts, chats and extensions. A pane's ask is on its card.
    pub asks: Vec<Ask>,
    pub notices: Vec<Notice>,
    pub held: Vec<Held>,
    /// Whether to point at the first-run checklist.
    pub suggest_setup: bool,
    /// This is a model that could read screens, until the user has said yes or no.
    pub suggest_reader: Option<ReaderOffer>,
    pub interrupted: Vec<InterruptedAgent>,
}

/// Something to know rather than to answer. It stays until it is dismissed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub id: i64,
    pub at: Timestamp,
    pub text: String,
    /// Whether it tells of work that has failed.
    pub is_failure: bool,
    /// This is the chat that has the details.
    pub chat: Option<SessionId>,
}

impl Notice {
    /// Names its notification.
    pub fn tag(&self) -> String {
        format!("notice-{}", self.id)
    }
}

/// A message that waits for its pane to rest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub id: i64,
    pub pane: PaneId,
    /// The start of the message.
    pub text: String,
    /// It also waits for a plan's limit, which lifts at this time.
    pub until: Option<Timestamp>,
}

/// How a file reached a pane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attached {
    pub path: String,
    pub by_clipboard: bool,
    /// Says in words how the file reached the pane.
    pub message: String,
}
