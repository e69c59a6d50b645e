//! Whether a screen is changing by itself.

use std::time::Duration;

use perch_protocol::Timestamp;
use perch_screen::shape::Shape;

const LASTS: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(super) struct Motion {
    until: Option<Timestamp>,
    /// This program says when it is busy, so its other changes are notices, not work.
    announces_work: bool,
}

impl Motion {
    pub fn is_moving(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| now < until)
    }

    pub fn announces_work(&self) -> bool {
        self.announces_work
    }

    pub fn ends_at(&self) -> Option<Timestamp> {
        self.until
    }

    pub fn observe(&mut self, before: Option<&Shape>, shape: &Shape, now: Timestamp) {
        let Some(before) = before.filter(|before| before.program == shape.program) else {
            *self = Self { until: None, announces_work: shape.shows_work && shape.has_input };
            return;
        };
        self.announces_work |= shape.shows_work && shape.has_input;
        let by_user = before.draft != shape.draft || before.dialog.is_some() && shape.has_input;
        if self.announces_work && shape.has_input || !self.is_moving(now) {
            self.until = None;
        }
        if before.content != shape.content && !by_user && !(self.announces_work && shape.has_input) {
            self.until = Some(now + LASTS);
        }
    }
}
