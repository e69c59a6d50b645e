//! Decides when shape's guess that a stopped program waits for the user is believed.

use std::time::Duration;

use perch_protocol::Timestamp;
use perch_screen::program::Kind;
use perch_screen::shape::{Dialog, Shape};

use crate::tmux::Look;

/// A program that starts, or works in bursts, is still for shorter than this.
const STILL: Duration = Duration::from_secs(1);
/// A change that comes this soon after a key of Perch's is that key's doing.
const AFTER_KEY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Touch {
    /// The key moves within a question, as an arrow does.
    Moving,
    /// The key or text may answer, so what shows next is another question.
    Typing,
}

/// What is known of one run of a program.
#[derive(Default)]
pub(super) struct Standstill {
    /// This is the guess, with the time since which the screen has been as it is.
    guess: Option<(Dialog, Timestamp)>,
    /// This is the fingerprint of the screen as it is now. That of the guess stays while Perch's keys move in it.
    screen: u64,
    is_believed: bool,
    /// This is what Perch has done last in the pane, and when.
    touched: Option<(Touch, Timestamp)>,
    /// A full-screen program that has changed without Perch is a dashboard, or somebody is using it.
    is_in_use: bool,
    /// An agent shows no input while it starts.
    has_shown_input: bool,
    /// Its address may have scrolled away since.
    pub serves: bool,
}

impl Standstill {
    pub fn observe(&mut self, shape: &Shape, look: &Look, now: Timestamp) {
        self.has_shown_input |= shape.has_input;
        self.serves |= shape.serves;
        let is_starting = shape.program.kind == Kind::Agent && !self.has_shown_input;
        let Some(mut guess) = shape.guess.clone().filter(|_| !is_starting && !self.is_in_use && !self.serves) else {
            self.guess = None;
            self.is_believed = false;
            return;
        };
        let has_changed = std::mem::replace(&mut self.screen, guess.fingerprint) != guess.fingerprint;
        let touch = self.touched.filter(|(_, at)| now.since(*at) < AFTER_KEY).map(|(touch, _)| touch);
        let has_only_moved = self.is_believed && touch == Some(Touch::Moving);
        let since = match self.guess.take() {
            Some((known, since)) if !has_changed || has_only_moved => {
                guess.fingerprint = known.fingerprint;
                since
            }
            _ => {
                self.is_in_use = self.is_believed && look.facts.alternate_screen && touch.is_none();
                now
            }
        };
        self.guess = (!self.is_in_use).then_some((guess, since));
        self.is_believed = self.guess.is_some() && now.since(since) >= STILL;
    }

    pub fn was_touched(&mut self, touch: Touch, now: Timestamp) {
        self.touched = Some((touch, now));
    }

    pub fn dialog(&self) -> Option<&Dialog> {
        self.guess.as_ref().filter(|_| self.is_believed).map(|(guess, _)| guess)
    }

    pub fn next_change(&self) -> Option<Timestamp> {
        self.guess.as_ref().filter(|_| !self.is_believed).map(|(_, since)| *since + STILL)
    }
}
