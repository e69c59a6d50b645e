//! A message for a pane, and whom it is meant for.

use perch_protocol::AskId;
use perch_screen::program::Kind;
use serde::{Deserialize, Serialize};

use crate::PaneError;
use crate::tracker::Tracker;

/// Held messages are stored in this form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub submit: bool,
    /// The sender has seen that a draft stands there, and wants the text added to it.
    pub add_to_draft: bool,
    /// The sender has seen this ask, and wants the text typed even so.
    pub despite_ask: Option<AskId>,
    pub recipient: Recipient,
}

/// Who must be in the pane, at the look just before typing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    #[default]
    Any,
    /// The card's `program`, as the sender saw it.
    Program(String),
    /// The recipient is that program, or the shell to which it returns.
    ProgramOrShell(String),
    /// This and the next two must also have finished starting.
    NewAgent,
    NewShell,
    /// The recipient is anything but a shell.
    NewProgram,
}

impl Recipient {
    pub(super) fn check(&self, tracker: &Tracker) -> Result<(), PaneError> {
        let program = &tracker.shape().program;
        // A program that is still starting looks idle too, and would lose the text or take it for keys.
        let is_ready = tracker.look().info.starting.is_none() && tracker.takes_input();
        match self {
            Self::Any => Ok(()),
            Self::Program(seen) | Self::ProgramOrShell(seen) if *seen == tracker.program_id() => Ok(()),
            Self::ProgramOrShell(_) if program.kind == Kind::Shell => Ok(()),
            Self::Program(_) | Self::ProgramOrShell(_) => Err(PaneError::OtherProgram(program.display_name())),
            _ if !is_ready => Err(PaneError::NotReady),
            // The launcher's program has ended, and has left a shell behind.
            Self::NewAgent | Self::NewProgram if program.kind == Kind::Shell => Err(PaneError::NoAgent),
            Self::NewAgent if program.kind != Kind::Agent => Err(PaneError::NotReady),
            Self::NewAgent | Self::NewShell | Self::NewProgram => Ok(()),
        }
    }
}
