//! Keeps an agent's name through the moments in which its screen does not show what it is.

use std::time::Duration;

use perch_protocol::Timestamp;
use perch_screen::program::{Kind, Program};
use perch_screen::shape::Shape;

use crate::tmux::Look;

/// How long an agent keeps its name when nothing shows whether it is still there.
const BRIDGE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(super) struct LastAgent(Option<Seen>);

struct Seen {
    program: Program,
    command_line: Vec<String>,
    /// Neither the screen nor the processes have shown the agent since this time.
    in_doubt_since: Option<Timestamp>,
}

impl LastAgent {
    /// Returns the pane's program. An agent stays while its process is the same, or briefly while that cannot be seen.
    pub fn observe(&mut self, shape: &Shape, look: &Look, now: Timestamp) -> Program {
        let command_line = &look.facts.process.foreground;
        if shape.program.kind == Kind::Agent {
            self.0 =
                Some(Seen { program: shape.program.clone(), command_line: command_line.clone(), in_doubt_since: None });
            return shape.program.clone();
        }
        let cannot_tell = command_line.is_empty() || shape.program.kind == Kind::Relay;
        self.0.take_if(|seen| {
            let is_there = if cannot_tell {
                let in_doubt_for = now.since(*seen.in_doubt_since.get_or_insert(now));
                // An input that is no agent's is the prompt of the shell which it has left behind.
                !shape.has_input && in_doubt_for < BRIDGE || shape.dialog.is_some()
            } else {
                seen.command_line == *command_line && shape.program.kind != Kind::Shell
            };
            look.facts.dead || !is_there
        });
        self.0.as_ref().map_or(&shape.program, |seen| &seen.program).clone()
    }

    pub fn next_change(&self) -> Option<Timestamp> {
        Some(self.0.as_ref()?.in_doubt_since? + BRIDGE)
    }
}
