//! Gathers all that waits for a person, carries their answers back, and decides when to reach their phone.
//!
//! | Part | Job |
//! |---|---|
//! | [`Asks`] | the one list of open asks, fed by each [`AskSource`] |
//! | [`Notices`] | what the user should know, until they dismiss it |
//! | [`PaneInput`] | every way to type into a pane, each through the [`AuditLog`] |
//! | [`HeldMessages`] | messages that wait until a pane is at rest |
//! | [`Interrupted`] | the agents that were running when tmux ended |
//! | [`Notifier`] | pushes what has waited, unless [`Presence`] says that somebody is looking |

mod asks;
mod audit;
mod backlog;
mod held;
mod input;
mod interrupted;
mod notices;
mod presence;
mod push;

pub use asks::{AskSource, Asks, OpenAsk, PaneAsks, Question, Questions};
pub use audit::AuditLog;
pub use held::HeldMessages;
pub use input::{PaneInput, Timing};
pub use interrupted::Interrupted;
pub use notices::Notices;
pub use presence::{Page, Presence};
pub use push::{EndedChats, Notifier, Pusher, Waits};
