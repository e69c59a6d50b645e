//! Feeds a pane's story from the agent's own record, or from its screen where there is none.

use perch_protocol::{ActivityKind, Timestamp};
use perch_screen::program::Kind;
use perch_screen::shape::{Dialog, Layout};

use super::Tracker;
use super::story::Glimpse;
use crate::reader::Access;

impl Tracker {
    pub(super) fn tell_story(&mut self, has_asked: bool, now: Timestamp) {
        for (kind, text) in self.record.report().map(|report| self.chronicle.take_news(report)).unwrap_or_default() {
            // The screen may have told of a prompt before its record was found.
            if self.chronicle.told_by_screen.take_if(|told| *told == text).is_none() {
                self.story.log(kind, &text, now);
            }
        }
        if let Some(turn) = self.record.take_ended_turn() {
            self.story.note_turn(turn.started_at.min(now));
        }
        if self.shape.program.kind == Kind::Agent {
            self.follow_turn(now);
        } else {
            self.story.drop_turn();
        }
        // A question in prose is in the log as a reply, and a hidden one will be once it shows.
        let is_told = |dialog: &&Dialog| match dialog.layout {
            Layout::Prose => !self.record.is_read(),
            layout => layout != Layout::Hidden,
        };
        if let Some(dialog) = self.verdict.dialog.as_ref().filter(is_told).filter(|_| has_asked) {
            self.story.log_ask(&dialog.prompt, now);
        }
    }

    fn follow_turn(&mut self, now: Timestamp) {
        let findings = self.findings();
        let by_screen = !self.record.is_read();
        // A screen also moves when it is scrolled, or when a menu closes, and neither is a turn.
        let shows_work = self.shape.shows_work || self.look.facts.line_mode();
        let may_be_work = shows_work || !self.motion.announces_work() && self.shape.draft.is_none();
        let glimpse = Glimpse {
            state: self.verdict.state,
            may_begin: if by_screen { may_be_work } else { self.record.is_in_a_turn() },
            is_sure: !by_screen || shows_work,
            headline: &self.headline(&findings),
            details: &findings.details,
            outcome: self.record.outcome(),
        };
        let rest = self.story.follow_turn(&glimpse, now);
        self.unseen = rest.or(self.unseen);
        if !by_screen {
            return;
        }
        if let Some(request) = self.shape.request.as_ref().filter(|_| rest.is_some() || self.story.is_in_a_turn()) {
            let text = format!("You: “{request}”");
            self.story.log_once(ActivityKind::Message, &text, now);
            self.chronicle.told_by_screen = Some(text);
        }
        // With a model, its events say what happened.
        if let Some(message) =
            findings.details.last_message.filter(|_| rest.is_some() && self.access != Access::Allowed)
        {
            self.story.log_once(ActivityKind::Step, &message, now);
        }
    }
}
