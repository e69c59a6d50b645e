use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{ChatStatus, Controls, Row, Rows, TranscriptUpdate, Work};

use super::replace;

/// The chat that is on screen.
#[derive(Clone, Copy, Default)]
pub struct Transcript {
    /// The events that `rows` come from: those after the first number, up to the second. `None` until it has loaded.
    pub span: RwSignal<Option<(u64, u64)>>,
    pub missing: RwSignal<bool>,
    pub rows: RwSignal<Vec<Arc<Row>>>,
    /// The reply in progress, as HTML that the server has made safe.
    pub reply: RwSignal<String>,
    pub thinking: RwSignal<String>,
    pub thinking_tokens: RwSignal<u64>,
    pub activities: RwSignal<Vec<Row>>,
    pub status: RwSignal<Option<ChatStatus>>,
    pub work: RwSignal<Work>,
    pub trouble: RwSignal<Option<String>>,
    pub controls: RwSignal<Controls>,
}

impl Transcript {
    /// The last event that is here, from which a new socket resumes.
    pub fn cursor(self) -> Option<u64> {
        self.span.get_untracked().map(|(_, to)| to)
    }

    /// The controls stay until the next chat's come, so that keys work meanwhile.
    pub(super) fn clear(self) {
        self.span.set(None);
        self.missing.set(false);
        self.rows.write().clear();
        self.reply.write().clear();
        self.thinking.write().clear();
        self.thinking_tokens.set(0);
        self.activities.write().clear();
        self.status.set(None);
        self.work.set(Work::default());
        self.trouble.set(None);
    }

    pub(super) fn apply(self, update: TranscriptUpdate) {
        let Rows { from, to, rows } = update.stored;
        let (first, last) = self.span.get_untracked().unwrap_or((from, from));
        // Only what joins on is taken, so nothing is doubled and no gap can open.
        if from <= last {
            replace(self.span, Some((first, last.max(to))));
            let new: Vec<_> = rows.into_iter().filter(|row| row.seq > last).map(Arc::new).collect();
            if !new.is_empty() {
                self.rows.write().extend(new);
            }
        }
        update.reply.apply(&mut self.reply.write());
        replace(self.thinking, update.thinking);
        replace(self.thinking_tokens, update.thinking_tokens);
        replace(self.trouble, update.trouble);
        if let Some(activities) = update.activities {
            replace(self.activities, activities);
        }
        if let Some((status, work)) = update.state {
            replace(self.status, Some(status));
            replace(self.work, work);
        }
    }

    pub fn prepend(self, earlier: Rows) {
        if let Some((_, last)) = self.span.get_untracked().filter(|(first, _)| *first == earlier.to) {
            self.span.set(Some((earlier.from, last)));
            self.rows.write().splice(..0, earlier.rows.into_iter().map(Arc::new));
        }
    }
}
