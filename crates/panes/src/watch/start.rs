//! Sees to it that a pane which Perch has opened runs where and what it should, whatever the user's start-up files do.

use std::time::Duration;

use perch_protocol::Key;

use super::pane::Pane;
use crate::PaneError;
use crate::program::Kind;
use crate::tmux::{Pasting, Starting, TYPED_CD, TYPED_COMMAND};
use crate::tracker::Tracker;

const TAKING_EFFECT: Duration = Duration::from_secs(5);

impl Pane {
    /// Acts once, at the first empty prompt. A start that went as it should has taken its mark away before then,
    /// or is found in the right folder.
    pub(super) async fn finish_start(&mut self) -> Result<(), PaneError> {
        if !is_starting_at_a_prompt(&self.tracker) {
            return Ok(());
        }
        // Keys may follow, so the look must be fresh.
        self.look().await?;
        let info = self.tracker.look().info.clone();
        let Some(starting) = info.starting.as_ref().filter(|_| is_starting_at_a_prompt(&self.tracker)) else {
            return Ok(());
        };
        self.shared.tmux.mark_started(&info).await?;
        match starting {
            Starting::ShellIn(folder) if *folder == info.cwd => self.look().await,
            Starting::ShellIn(folder) => self.run_line(TYPED_CD, |tracker| tracker.look().info.cwd == *folder).await,
            Starting::Command => {
                self.run_line(TYPED_COMMAND, |tracker| tracker.shape().program.kind != Kind::Shell).await
            }
        }
    }

    async fn run_line(&mut self, line: &str, has_worked: impl Fn(&Tracker) -> bool) -> Result<(), PaneError> {
        self.paste(line, Pasting::AsText).await?;
        self.press(Key::Enter).await?;
        self.wait_until(TAKING_EFFECT, has_worked).await.map(drop)
    }
}

fn is_starting_at_a_prompt(tracker: &Tracker) -> bool {
    tracker.look().info.starting.is_some()
        && tracker.shape().program.kind == Kind::Shell
        && tracker.takes_input()
        && tracker.dialog().is_none()
        && tracker.shape().draft.is_none()
}
