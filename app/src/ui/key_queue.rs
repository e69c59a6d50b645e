//! Presses keys in a pane, in the order that they were tapped.

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskId, Key, PaneId, limits};

use super::messages::problem;
use crate::api;

/// A key is meant for a pane, and for the ask that the pane showed when the key was tapped.
type Target = (PaneId, Option<AskId>);

/// It sends one request at a time. After a failure it drops the rest, since Enter must not go without its Down.
#[derive(Clone, Copy, Default)]
pub struct KeyQueue {
    /// This is `Some` while a request is in flight.
    waiting: StoredValue<Option<Vec<(Target, Key)>>>,
    error: RwSignal<Option<String>>,
}

impl KeyQueue {
    pub fn press(self, pane: &PaneId, ask: Option<&AskId>, keys: &[Key]) {
        let was_idle = self.waiting.read_value().is_none();
        let presses = keys.iter().map(|key| ((pane.clone(), ask.cloned()), *key));
        self.waiting.write_value().get_or_insert_default().extend(presses);
        if was_idle {
            spawn_local(self.drain());
        }
    }

    /// Shows why the last keys were not pressed.
    pub fn failure(self) -> impl IntoView {
        move || self.error.get().map(problem)
    }

    async fn drain(self) {
        while let Some(((pane, ask), names)) = self.waiting.try_update_value(next_batch).flatten() {
            let failure = api::panes::keys(pane, names, ask).await.err();
            if failure.is_some() {
                self.waiting.try_set_value(Some(Vec::new()));
            }
            self.error.try_set(failure.map(|failure| failure.message.clone()));
        }
    }
}

/// Takes the first keys that share a target. If none are left, it marks the queue as idle.
fn next_batch(waiting: &mut Option<Vec<(Target, Key)>>) -> Option<(Target, Vec<String>)> {
    waiting.take_if(|keys| keys.is_empty());
    let keys = waiting.as_mut()?;
    let target = keys.first()?.0.clone();
    let count = keys.iter().take_while(|(of, _)| *of == target).take(limits::KEYS).count();
    let names = keys.drain(..count).map(|(_, key)| key.to_string()).collect();
    Some((target, names))
}
