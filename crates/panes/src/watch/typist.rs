//! Types messages and presses keys. Every step is taken on a fresh look at the pane.

use std::time::Duration;

use perch_protocol::{AskId, Delivery, Key, Timestamp, clip};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::pane::Pane;
use super::{Message, Recipient};
use crate::program::Kind;
use crate::shape::{Dialog, Layout};
use crate::tracker::Tracker;
use crate::{Blocked, PaneError, TmuxError};

/// Agents take an Enter that follows a paste more closely for part of the paste.
const AFTER_PASTE: Duration = Duration::from_millis(160);
pub(super) const ECHO: Duration = Duration::from_secs(1);
const READING_AN_IMAGE: Duration = Duration::from_secs(3);
const BETWEEN_KEYS: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(25);
const FRAME: Duration = Duration::from_millis(6);
/// In line mode the kernel drops the rest of a longer line without a word.
const LINUX_LINE_BYTES: usize = 4095;
const OTHER_LINE_BYTES: usize = 1023;

impl Pane {
    pub(super) async fn send(&mut self, message: Message) -> Result<Delivery, PaneError> {
        self.check_input()?;
        self.check_recipient(message.recipient)?;
        self.check_text(&message.text)?;
        let waived = message.despite_ask.is_some();
        if waived && message.despite_ask.as_ref() != self.tracker.open_ask() {
            return Err(PaneError::Stale);
        }
        let tolerated = blocking_dialog(&self.tracker).cloned();
        if let Some(dialog) = blocking_dialog(&self.tracker).filter(|_| !waived) {
            return Err(PaneError::Dialog(clip(&dialog.prompt, 200)));
        }
        self.check_draft(message.add_to_draft || message.text.is_empty())?;

        self.tracker.mark_seen();
        let program = self.tracker.shape().program.clone();
        let mut echoed = true;
        if !message.text.is_empty() {
            self.tracker.typed(&message.text);
            echoed = self.paste(&message.text).await?;
            self.own_draft = self.tracker.shape().draft.clone();
        }
        if !message.submit {
            return Ok(if echoed { Delivery::Confirmed } else { Delivery::Sent });
        }

        let is_safe = match (&tolerated, blocking_dialog(&self.tracker)) {
            (Some(before), Some(now)) => before.is_continued_by(now),
            // If the text itself has answered a menu, an Enter would answer what comes next.
            (Some(before), None) => before.choices.is_empty(),
            (None, now) => now.is_none(),
        };
        if !is_safe {
            return Err(PaneError::Incomplete(
                "The text was typed, but the pane's question changed just then, so Enter was not pressed.",
            ));
        }
        if program.kind == Kind::Agent && self.tracker.shape().program != program {
            return Err(PaneError::Incomplete(
                "The text was typed, but the agent ended just then, so Enter was not pressed.",
            ));
        }
        self.submit().await
    }

    pub(super) async fn paste_clipboard(&mut self, add_to_draft: bool) -> Result<Delivery, PaneError> {
        self.check_input()?;
        if let Some(dialog) = blocking_dialog(&self.tracker) {
            return Err(PaneError::Dialog(clip(&dialog.prompt, 200)));
        }
        self.check_draft(add_to_draft)?;
        self.tracker.mark_seen();
        let before = self.tracker.shape().draft.clone();
        self.press(Key::Control('v')).await?;
        // Agents show an image as a placeholder in the draft, once they have read the clipboard.
        let patience = if self.tracker.shape().has_input { READING_AN_IMAGE } else { Duration::ZERO };
        let shown = self.wait_until(patience, |tracker| tracker.shape().draft != before).await?;
        self.own_draft = self.tracker.shape().draft.clone();
        Ok(if shown { Delivery::Confirmed } else { Delivery::Sent })
    }

    fn check_recipient(&self, recipient: Recipient) -> Result<(), PaneError> {
        let (shape, look) = (self.tracker.shape(), self.tracker.look());
        // A program that is still starting looks idle too, and would lose the text or take it for keys.
        let kind = shape.program.kind;
        let is_ready = match kind {
            _ if look.capture.trim().is_empty() => false,
            Kind::Agent => shape.has_input || self.tracker.dialog().is_some(),
            _ => {
                look.facts.process.tty.is_some_and(|tty| !tty.line_mode)
                    || look.facts.process.blocked == Blocked::ReadingTerminal
            }
        };
        match recipient {
            Recipient::Any => Ok(()),
            Recipient::Agent if kind == Kind::Agent => Ok(()),
            Recipient::Agent => Err(PaneError::NoAgent),
            _ if !is_ready => Err(PaneError::NotReady),
            // A start-up file may have put another shell in the place of the one that was to start it.
            Recipient::NewAgent | Recipient::NewProgram if kind == Kind::Shell => Err(PaneError::NoAgent),
            Recipient::NewAgent if kind != Kind::Agent => Err(PaneError::NotReady),
            _ => Ok(()),
        }
    }

    /// Perch may add to what it has typed itself, but not unasked to what somebody else has.
    fn check_draft(&self, add_to_draft: bool) -> Result<(), PaneError> {
        match &self.tracker.shape().draft {
            Some(draft) if !add_to_draft && Some(draft) != self.own_draft.as_ref() => {
                Err(PaneError::Draft(clip(draft, 200)))
            }
            _ => Ok(()),
        }
    }

    async fn submit(&mut self) -> Result<Delivery, PaneError> {
        let (before, draft) = (self.tracker.look().clone(), self.tracker.shape().draft.clone());
        self.press(Key::Enter).await?;
        self.tracker.typed("\n");
        self.own_draft = None;
        let still_there = |tracker: &Tracker| draft.is_some() && tracker.shape().draft == draft;
        let went = |tracker: &Tracker| {
            !still_there(tracker)
                && (tracker.look().capture != before.capture || tracker.look().facts.cursor != before.facts.cursor)
        };
        Ok(match self.wait_until(ECHO, went).await {
            Ok(true) => Delivery::Confirmed,
            Ok(false) if still_there(&self.tracker) && self.tracker.shape().program.kind == Kind::Agent => {
                return Err(PaneError::Incomplete(
                    "The text was typed and Enter was pressed, but it still stands in the agent's input.",
                ));
            }
            // Enter may well have ended the pane.
            Ok(false) | Err(_) => Delivery::Sent,
        })
    }

    pub(super) async fn keys(&mut self, keys: &[Key], ask: Option<&AskId>) -> Result<Delivery, PaneError> {
        self.check_input()?;
        if self.tracker.open_ask() != ask || ask.is_none() && self.tracker.dialog().is_some() {
            return Err(PaneError::Stale);
        }
        self.tracker.mark_seen();
        let expected = self.tracker.dialog().map(|dialog| dialog.fingerprint);
        for (index, key) in keys.iter().enumerate() {
            if self.tracker.dialog().map(|dialog| dialog.fingerprint) != expected {
                return Err(PaneError::Incomplete(
                    "The pane's question changed after the first keys, so the rest were not pressed.",
                ));
            }
            // These may answer, and then the id must not be good again, however slowly the pane redraws.
            let is_menu = self
                .tracker
                .dialog()
                .is_some_and(|dialog| !dialog.choices.is_empty() && dialog.layout != Layout::Column { editing: true });
            let may_answer = *key == Key::Enter
                || is_menu && !self.tracker.look().facts.line_mode() && matches!(key, Key::Char(ch) if *ch != ' ');
            let spends = may_answer && ask.is_some();
            if spends {
                self.tracker.begin_answer();
            }
            let before = self.tracker.look().capture.clone();
            let mut pressed = self.press(*key).await;
            let is_plain_text = ask.is_none() && matches!(key, Key::Char(_) | Key::Backspace);
            if pressed.is_ok() && (ask.is_some() || index + 1 < keys.len()) {
                let patience = if spends {
                    ECHO
                } else if is_plain_text {
                    Duration::ZERO
                } else {
                    BETWEEN_KEYS
                };
                let looked = self.wait_until(patience, |tracker| tracker.look().capture != before).await;
                pressed = if index + 1 < keys.len() { looked.map(drop) } else { Ok(()) };
            }
            if spends {
                self.tracker.finish_answer(false, Timestamp::now());
            }
            pressed?;
        }
        self.wake.notify_one();
        Ok(Delivery::Sent)
    }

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
    pub(super) async fn paste(&mut self, text: &str) -> Result<bool, PaneError> {
        let before = self.tracker.look().clone();
        self.shared.tmux.paste(&before.info, text).await.map_err(while_typing)?;
        let pasted_at = Instant::now();
        let patience = if before.facts.hides_input() { Duration::ZERO } else { ECHO };
        let echoed = self.wait_until(patience, |tracker| tracker.look().capture != before.capture).await?;
        if !before.facts.line_mode() && self.tracker.shape().program.kind != Kind::Shell {
            sleep_until(pasted_at + AFTER_PASTE).await;
            self.look_again().await?;
        }
        Ok(echoed)
    }

    pub(super) async fn press(&mut self, key: Key) -> Result<(), PaneError> {
        self.shared.tmux.press(&self.tracker.look().info, key).await.map_err(while_typing)
    }

    /// Looks until `done`, at least once. Returns false if `patience` ran out first.
    pub(super) async fn wait_until(
        &mut self,
        patience: Duration,
        done: impl Fn(&Tracker) -> bool,
    ) -> Result<bool, PaneError> {
        let deadline = Instant::now() + patience;
        loop {
            let _ = timeout(POLL.min(patience), self.wake.notified()).await;
            sleep(FRAME.min(patience)).await;
            self.look_again().await?;
            if done(&self.tracker) || Instant::now() >= deadline {
                return Ok(done(&self.tracker));
            }
        }
    }

    /// A look after something has been typed, so that its failure cannot claim that nothing was.
    async fn look_again(&mut self) -> Result<(), PaneError> {
        self.look_after_output().await.map_err(|error| match error {
            PaneError::Tmux(error) => PaneError::Interrupted(error),
            _ => PaneError::Interrupted(TmuxError::PaneGone),
        })
    }
}

/// A dialog that would swallow a message.
fn blocking_dialog(tracker: &Tracker) -> Option<&Dialog> {
    tracker.dialog().filter(|dialog| dialog.layout != Layout::Prose)
}

fn while_typing(error: TmuxError) -> PaneError {
    match error {
        TmuxError::PaneGone => PaneError::Dead,
        other => PaneError::Interrupted(other),
    }
}
