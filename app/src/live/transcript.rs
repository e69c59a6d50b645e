use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{ShownEvent, TranscriptUpdate};

use super::replace;

/// The chat that is on screen.
#[derive(Clone, Copy, Default)]
pub struct Transcript {
    pub loaded: RwSignal<bool>,
    pub missing: RwSignal<bool>,
    pub events: RwSignal<Vec<Arc<ShownEvent>>>,
    /// The reply in progress, as HTML that the server has made safe.
    pub reply: RwSignal<String>,
    pub thinking: RwSignal<String>,
    pub trouble: RwSignal<Option<String>>,
}

impl Transcript {
    /// The last event that is here, from which a new socket resumes.
    pub(super) fn cursor(self) -> u64 {
        self.events.read_untracked().last().map_or(0, |shown| shown.event.seq)
    }

    pub(super) fn clear(self) {
        self.loaded.set(false);
        self.missing.set(false);
        self.events.write().clear();
        self.reply.write().clear();
        self.thinking.write().clear();
        self.trouble.set(None);
    }

    pub(super) fn apply(self, update: TranscriptUpdate) {
        // Only the very next event is taken, so nothing is doubled and no gap can open.
        for shown in update.events {
            if shown.event.seq == self.cursor() + 1 {
                self.events.write().push(Arc::new(shown));
            }
        }
        update.reply.apply(&mut self.reply.write());
        update.thinking.apply(&mut self.thinking.write());
        replace(self.trouble, update.trouble);
        replace(self.loaded, true);
    }
}
