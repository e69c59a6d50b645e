//! The browser's copy of the chat that is on screen.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{ChatStatus, Controls, Row, Rows, Timestamp, TranscriptUpdate, Work};

use super::reply::Reply;
use super::signal::set_if_changed;

#[derive(Clone, Copy, Default)]
pub struct Transcript {
    /// `rows` come from the events after the first number, up to the second. It is `None` until the chat has loaded.
    pub span: RwSignal<Option<(u64, u64)>>,
    pub missing: RwSignal<bool>,
    pub rows: RwSignal<Vec<Arc<Row>>>,
    pub reply: RwSignal<Reply>,
    pub thinking: RwSignal<String>,
    pub thinking_tokens: RwSignal<u64>,
    pub activities: RwSignal<Vec<Row>>,
    pub status: RwSignal<Option<ChatStatus>>,
    pub work: RwSignal<Work>,
    pub heard_at: RwSignal<Option<Timestamp>>,
    pub trouble: RwSignal<Option<String>>,
    pub controls: RwSignal<Controls>,
}

impl Transcript {
    /// Returns the number of the last event that is here, so that a new socket can resume from it.
    pub fn cursor(self) -> Option<u64> {
        self.span.get_untracked().map(|(_, to)| to)
    }

    /// The controls stay until the next chat's come, so that keys work meanwhile.
    pub(super) fn clear(self) {
        self.span.set(None);
        self.missing.set(false);
        self.rows.write().clear();
        self.reply.set(Reply::default());
        self.thinking.write().clear();
        self.thinking_tokens.set(0);
        self.activities.write().clear();
        self.status.set(None);
        self.work.set(Work::default());
        self.heard_at.set(None);
        self.trouble.set(None);
    }

    pub(super) fn apply(self, update: TranscriptUpdate) {
        let Rows { from, to, rows } = update.stored;
        let (first, last) = self.span.get_untracked().unwrap_or((from, from));
        // Only what joins on is taken, so nothing is doubled and no gap can open.
        if from <= last {
            set_if_changed(self.span, Some((first, last.max(to))));
            let new: Vec<_> = rows.into_iter().filter(|row| row.seq > last).map(Arc::new).collect();
            if !new.is_empty() {
                self.rows.write().extend(new);
            }
        }
        self.reply.write().apply(&update.reply);
        set_if_changed(self.thinking, update.thinking);
        set_if_changed(self.thinking_tokens, update.thinking_tokens);
        set_if_changed(self.heard_at, update.heard_at);
        set_if_changed(self.trouble, update.trouble);
        if let Some(activities) = update.activities {
            set_if_changed(self.activities, activities);
        }
        if let Some((status, work)) = update.state {
            set_if_changed(self.status, Some(status));
            set_if_changed(self.work, work);
        }
    }

    /// Earlier rows are taken only if they end where the present ones begin, so that no gap can open.
    pub fn prepend(self, earlier: Rows) {
        let Some((first, last)) = self.span.get_untracked() else { return };
        if first != earlier.to {
            return;
        }
        self.span.set(Some((earlier.from, last)));
        self.rows.write().splice(..0, earlier.rows.into_iter().map(Arc::new));
    }
}
