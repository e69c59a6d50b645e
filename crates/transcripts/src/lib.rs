//! What an agent says of itself in its own files: its conversation, what it waits for, and how its turns ended.
//!
//! Those files are only ever read, and only the ones named here, so never a credential. A record is untrusted text, as
//! a screen is. Each vendor's format lives in a module of its own, and is turned into the events of Perch's own chats.

mod claude;
mod codex;
mod conversation;
mod files;
mod follower;
mod log;
mod process;
mod report;
mod subject;
mod tail;

pub use conversation::{Conversation, Page};
pub use files::ReadError;
pub use follower::{Follower, Sighting};
pub use log::PendingCall;
pub use report::{Activity, Report, Turn};
pub use subject::Subject;

/// The agents whose records can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Claude,
    Codex,
}

impl Vendor {
    /// `program` is the name of the agent's process.
    pub fn of(program: &str) -> Option<Self> {
        match program {
            "claude" => Some(Self::Claude),
            "codex" => Some(Self::Codex),
            _ => None,
        }
    }

    /// Whether its session is found by the text of a [`Sighting`], which is otherwise not needed.
    pub fn is_matched_by_its_words(self) -> bool {
        self == Self::Codex
    }

    fn parser(self) -> Box<dyn tail::Parser> {
        match self {
            Self::Claude => Box::new(claude::Records::default()),
            Self::Codex => Box::new(codex::Records),
        }
    }
}
