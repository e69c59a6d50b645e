//! Sees to it that a pane which Perch has opened runs where and what it should, whatever the user's start-up files do.

use std::time::Duration;

use perch_protocol::Key;
use perch_screen::program::Kind;

use super::pane::Pane;
use crate::PaneError;
use crate::tmux::{Pasting, Starting, TYPED_CD, TYPED_COMMAND, TYPED_SET_UP};
use crate::tracker::Tracker;

const TAKING_EFFECT: Duration = Duration::from_secs(5);

/// Acts once, at the first empty prompt. A start that went as it should has taken its mark away before then,
/// or is found in the right folder.
pub(super) async fn finish_start(pane: &mut Pane) -> Result<(), PaneError> {
    if !is_starting_at_a_prompt(&pane.tracker) {
        return Ok(());
    }
    // Keys may follow, so the look must be fresh.
    pane.look().await?;
    if !is_starting_at_a_prompt(&pane.tracker) {
        return Ok(());
    }
    let info = pane.tracker.look().info.clone();
    let Some(starting) = &info.starting else { return Ok(()) };
    pane.shared.tmux.windows().mark_started(&info).await?;
    match starting {
        Starting::SetUp => run_line(pane, TYPED_SET_UP, |tracker| tracker.look().info.starting.is_some()).await,
        Starting::SettingUp => Ok(()),
        Starting::ShellIn(folder) if *folder == info.cwd => pane.look().await,
        Starting::ShellIn(folder) => run_line(pane, TYPED_CD, |tracker| tracker.look().info.cwd == *folder).await,
        Starting::Command => run_line(pane, TYPED_COMMAND, |tracker| tracker.shape().program.kind != Kind::Shell).await,
    }
}

async fn run_line(pane: &mut Pane, line: &str, has_worked: impl Fn(&Tracker) -> bool) -> Result<(), PaneError> {
    pane.paste(line, Pasting::AsText).await?;
    pane.press(Key::Enter).await?;
    pane.wait_until(TAKING_EFFECT, has_worked).await.map(drop)
}

fn is_starting_at_a_prompt(tracker: &Tracker) -> bool {
    tracker.look().info.starting.as_ref().is_some_and(|starting| *starting != Starting::SettingUp)
        && tracker.shape().program.kind == Kind::Shell
        && tracker.takes_input()
        && tracker.dialog().is_none()
        && tracker.shape().draft.is_none()
}
