//! What a card needs in order to keep its age and its headline through a restart of Perch.

use perch_protocol::{PaneState, Timestamp};
use perch_screen::digest;
use perch_screen::program::Kind;
use perch_screen::shape::Shape;
use serde::{Deserialize, Serialize};

use crate::tmux::Look;

/// A time during which one program has been in one state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Spell {
    pub program: String,
    pub state: PaneState,
    pub since: Timestamp,
    pub mark: u64,
    /// This is the user's last message, without likely secrets.
    pub request: Option<String>,
}

/// Gives a number that differs if a resting pane has done something and has come to rest again. It is stored whenever
/// it changes, so it leaves out what changes with each key or each frame.
pub(super) fn mark(look: &Look, shape: &Shape) -> u64 {
    match shape.program.kind {
        _ if shape.state != PaneState::Idle => 0,
        Kind::Agent => digest([shape.details.last_message.as_deref().unwrap_or_default()]),
        Kind::Shell => {
            let row = look.facts.scrolled + look.facts.cursor.as_ref().map_or(0, |cursor| cursor.row);
            digest([row.to_string().as_str(), &look.info.exit_report])
        }
        _ => 0,
    }
}
