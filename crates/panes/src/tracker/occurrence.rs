//! Gives each occurrence of a question its own id, good for one answer.

use std::time::Duration;

use perch_protocol::{AskId, Timestamp};
use serde::{Deserialize, Serialize};

/// A dialog that outlives its answer is probably about to close. Only then is it offered again.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Occurrence {
    pub id: AskId,
    pub fingerprint: u64,
    pub opened_at: Timestamp,
}

#[derive(Default)]
pub(super) struct Occurrences {
    /// Differs for each pane and each run of Perch.
    salt: String,
    count: u64,
    open: Option<Occurrence>,
    /// What was open before a restart. The model may need a moment to see it again.
    restored: Option<Occurrence>,
    answered: Option<Answered>,
}

struct Answered {
    fingerprint: u64,
    /// This is `None` while the answer is being typed.
    until: Option<Timestamp>,
}

impl Occurrences {
    pub fn new(salt: String, restored: Option<Occurrence>) -> Self {
        Self { salt, restored, ..Self::default() }
    }

    pub fn open(&self) -> Option<&Occurrence> {
        self.open.as_ref()
    }

    pub fn to_save(&self) -> Option<Occurrence> {
        self.open.clone().or_else(|| self.restored.clone())
    }

    /// Returns whether a new question was asked.
    pub fn observe(&mut self, fingerprint: Option<u64>, now: Timestamp) -> bool {
        self.answered.take_if(|answered| {
            answered.until.is_some_and(|until| until <= now || Some(answered.fingerprint) != fingerprint)
        });
        self.open.take_if(|open| Some(open.fingerprint) != fingerprint);
        if self.open.is_some() || self.answered.is_some() {
            return false;
        }
        let Some(fingerprint) = fingerprint else { return false };
        self.open = self.restored.take().filter(|restored| restored.fingerprint == fingerprint);
        if self.open.is_some() {
            return false;
        }
        self.count += 1;
        self.open =
            Some(Occurrence { id: AskId::new(format!("{}-{}", self.salt, self.count)), fingerprint, opened_at: now });
        true
    }

    /// The screen has moved on, so whatever was open before the restart is over.
    pub fn forget_restored(&mut self) {
        self.restored = None;
    }

    /// Spends the open id. Nothing opens until [`Self::finish_answer`].
    pub fn begin_answer(&mut self) {
        self.answered = self.open.take().map(|open| Answered { fingerprint: open.fingerprint, until: None });
    }

    /// `lingering` says that the last key was pressed, but the dialog has not been seen to go.
    pub fn finish_answer(&mut self, lingering: bool, now: Timestamp) {
        if !lingering {
            self.answered = None;
        } else if let Some(answered) = &mut self.answered {
            answered.until = Some(now + LINGER);
        }
    }

    pub fn next_change(&self) -> Option<Timestamp> {
        self.answered.as_ref()?.until
    }
}
