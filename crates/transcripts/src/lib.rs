//! What an agent says of itself in its own files: its conversation, what it waits for, and how its turns ended.
//!
//! Records are only ever read, and only the ones named here, so never a credential. A record is untrusted text, as
//! a screen is. Each vendor's format lives in a module of its own, and is turned into the events of Perch's own chats.

mod archive;
mod claude;
mod codex;
mod conversation;
mod digest;
mod fields;
mod files;
mod follower;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gemini;
mod lineage;
mod log;
mod matching;
mod opencode;
mod opening;
mod pi;
mod process;
mod report;
mod session;
mod subject;
mod tail;
mod vendor;
mod words;

pub use archive::{Archive, PastSession};
pub use claude::{StatusLine, StatusLineError};
pub use codex::{Answered, Daemon, Decision};
pub use conversation::{Conversation, Page};
pub use digest::{Bookmark, Digest, Spending, Transcript};
pub use files::ReadError;
pub use follower::Follower;
pub use log::PendingCall;
pub use matching::Sighting;
pub use report::{Activity, Report, Turn, closing_question, names_a_task};
pub use subject::Subject;
pub use vendor::Vendor;
