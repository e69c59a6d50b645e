//! The steps from which messages, answers and keys are made. Each is taken on a fresh look at the pane.

use std::time::Duration;

use perch_protocol::{Key, Timestamp};
use perch_screen::Facts;
use perch_screen::program::Kind;
use tokio::time::{Instant, sleep, timeout};

use super::pane::Pane;
use crate::tmux::Pasting;
use crate::tracker::{Touch, Tracker};
use crate::{PaneError, TmuxError};

/// Agents take an Enter for part of a paste if they read it soon after. So this counts from the echo.
const AFTER_ECHO: Duration = Duration::from_millis(120);
pub(super) const ECHO: Duration = Duration::from_secs(1);
/// An agent shows a picture or a long text only once it has read it, which on a busy machine takes seconds.
pub(super) const AGENTS_ECHO: Duration = Duration::from_secs(8);
/// Each look starts a process, so a longer wait looks less often, unless output is heard.
const FIRST_POLL: Duration = Duration::from_millis(25);
const LONGEST_POLL: Duration = Duration::from_millis(200);
const FRAME: Duration = Duration::from_millis(6);
/// In line mode the kernel drops the rest of a longer line without a word.
const LINUX_LINE_BYTES: usize = 4095;
const OTHER_LINE_BYTES: usize = 1023;

impl Pane {
    pub(super) fn check_input(&self) -> Result<(), PaneError> {
        match self.tracker.look() {
            look if look.facts.dead => Err(PaneError::Dead),
            look if look.info.input_off => Err(PaneError::InputOff),
            _ => Ok(()),
        }
    }

    pub(super) fn check_text(&self, text: &str) -> Result<(), PaneError> {
        // An escape could end the paste early, and turn the rest of the text into keys.
        if let Some(control) = text.chars().find(|ch| ch.is_control() && !matches!(ch, '\n' | '\r' | '\t')) {
            let code = u32::from(control);
            return Err(PaneError::BadInput(format!(
                "The text holds the control character U+{code:04X}. Remove it, or send it as a key."
            )));
        }
        let longest = if self.shared.tmux.host().machine().is_linux { LINUX_LINE_BYTES } else { OTHER_LINE_BYTES };
        if self.tracker.look().facts.line_mode() && text.split(['\n', '\r']).any(|line| line.len() > longest) {
            return Err(PaneError::BadInput(format!(
                "This pane reads whole lines of at most {longest} bytes, and would lose the rest. Nothing was typed."
            )));
        }
        Ok(())
    }

    /// Returns whether the text showed. By then an Enter is safe to press, and the look is fresh.
    pub(super) async fn paste(&mut self, text: &str, pasting: Pasting) -> Result<bool, PaneError> {
        let before = self.tracker.look().clone();
        let shape = self.tracker.shape();
        let draft = shape.draft.clone();
        let is_for_an_input = shape.program.kind == Kind::Agent && shape.has_input && !text.trim().is_empty();
        self.tracker.was_touched(Touch::Typing, Timestamp::now());
        self.shared.tmux.keyboard().paste(&before.info, text, pasting).await.map_err(while_typing)?;

        let has_changed = |tracker: &Tracker| tracker.look().capture != before.capture;
        // A spinner changes an agent's screen too, so there only its input counts.
        let is_in_input = |tracker: &Tracker| {
            let column = |facts: &Facts| facts.visible_cursor().map(|cursor| cursor.col);
            let columns = column(&before.facts).zip(column(&tracker.look().facts));
            tracker.shape().draft != draft
                || columns.is_some_and(|(then, now)| then != now)
                || !tracker.shape().has_input && has_changed(tracker)
        };
        let echoed = if is_for_an_input {
            self.wait_until(AGENTS_ECHO, is_in_input).await?
        } else {
            self.wait_until(if before.facts.hides_input() { Duration::ZERO } else { ECHO }, has_changed).await?
        };
        if !before.facts.line_mode() && self.tracker.shape().program.kind != Kind::Shell {
            sleep(AFTER_ECHO).await;
            self.look_again().await?;
        }
        Ok(echoed)
    }

    pub(super) async fn press(&mut self, key: Key) -> Result<(), PaneError> {
        let moves = matches!(
            key,
            Key::Up | Key::Down | Key::Left | Key::Right | Key::PageUp | Key::PageDown | Key::Tab | Key::ShiftTab
        );
        self.tracker.was_touched(if moves { Touch::Moving } else { Touch::Typing }, Timestamp::now());
        self.shared.tmux.keyboard().press(&self.tracker.look().info, key).await.map_err(while_typing)
    }

    /// Looks until `done`, at least once. Returns false if `patience` ran out first.
    pub(super) async fn wait_until(
        &mut self,
        patience: Duration,
        done: impl Fn(&Tracker) -> bool,
    ) -> Result<bool, PaneError> {
        let began = Instant::now();
        loop {
            let poll = (began.elapsed() / 4).clamp(FIRST_POLL, LONGEST_POLL);
            let _ = timeout(poll.min(patience), self.signals.output.notified()).await;
            sleep(FRAME.min(patience)).await;
            self.look_again().await?;
            if done(&self.tracker) || began.elapsed() >= patience {
                return Ok(done(&self.tracker));
            }
        }
    }

    /// Looks after something has been typed. A failure here must not claim that nothing was.
    async fn look_again(&mut self) -> Result<(), PaneError> {
        self.expect_output();
        self.look().await.map_err(|error| match error {
            PaneError::Tmux(error) => PaneError::Interrupted(error),
            _ => PaneError::Interrupted(TmuxError::PaneGone),
        })
    }
}

fn while_typing(error: TmuxError) -> PaneError {
    match error {
        TmuxError::PaneGone => PaneError::Dead,
        other => PaneError::Interrupted(other),
    }
}
