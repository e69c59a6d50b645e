//! The conversation of the one pane whose Conversation tab is open.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{ConversationPage, ConversationUpdate, PaneId, Row};

use super::signal::set_if_changed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShownConversation {
    #[default]
    Loading,
    Missing,
    Present {
        more: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub struct PaneConversation {
    /// The server sends the conversation of this pane alone.
    pub(super) pane: RwSignal<Option<PaneId>>,
    pub shown: RwSignal<ShownConversation>,
    /// Each row has a key that is new whenever its content is, since a row changes when its call ends.
    pub rows: RwSignal<Vec<(u64, Arc<Row>)>>,
    last_key: StoredValue<u64>,
}

impl PaneConversation {
    /// Has the server send this pane's conversation for as long as the calling component is on the page.
    pub fn read_while_mounted(self, pane: PaneId) {
        Effect::new(move || {
            self.rows.set(Vec::new());
            self.shown.set(ShownConversation::Loading);
            self.pane.set(Some(pane.clone()));
            let own = pane.clone();
            // The tab of the next pane may be there before this one has gone.
            on_cleanup(move || _ = self.pane.try_update(|read| read.take_if(|read| *read == own)));
        });
    }

    pub fn first_row(self) -> Option<u64> {
        self.rows.read_untracked().first().map(|(_, row)| row.seq)
    }

    /// Adds the page that was asked for when `before` was the first row, unless that has changed since.
    pub fn prepend(self, before: Option<u64>, page: ConversationPage) {
        if self.first_row() == before {
            crate::device::keep_place();
            let earlier = self.keyed(page.rows);
            self.rows.write().splice(..0, earlier);
            set_if_changed(self.shown, ShownConversation::Present { more: page.more });
        }
    }

    pub(super) fn apply(self, update: ConversationUpdate) {
        let (from, rows) = match update {
            ConversationUpdate::From { from, rows } => (from, rows),
            ConversationUpdate::Whole(Some(page)) => {
                set_if_changed(self.shown, ShownConversation::Present { more: page.more });
                (0, page.rows)
            }
            ConversationUpdate::Whole(None) => {
                set_if_changed(self.shown, ShownConversation::Missing);
                (0, Vec::new())
            }
        };
        let fresh = self.keyed(rows);
        let mut all = self.rows.write();
        all.retain(|(_, row)| row.seq < from);
        all.extend(fresh);
    }

    /// A row that is here already keeps its key, and so stays as the reader has opened or closed it.
    fn keyed(self, rows: Vec<Row>) -> Vec<(u64, Arc<Row>)> {
        let known = self.rows.read_untracked();
        let keyed = |row: Row| match known.iter().rev().find(|(_, own)| own.seq == row.seq && **own == row) {
            Some(same) => same.clone(),
            None => {
                self.last_key.update_value(|key| *key += 1);
                (self.last_key.get_value(), Arc::new(row))
            }
        };
        rows.into_iter().map(keyed).collect()
    }
}
