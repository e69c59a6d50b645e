//! The messages that were sent from this device, which Up and Down bring back.

use leptos::prelude::*;

use crate::browser;

const KEY: &str = "history";
const KEPT: usize = 100;
const KEPT_BYTES: usize = 1 << 20;

/// While the user walks through the history, this holds how far back they are and the draft that was there before.
#[derive(Clone, Copy, Default)]
pub struct History(StoredValue<Option<(usize, String)>>);

impl History {
    pub fn add(self, text: &str) {
        self.0.set_value(None);
        let earlier = browser::load_json::<Vec<String>>(KEY);
        let mut room = KEPT_BYTES;
        let fits = |entry: &&str| room.checked_sub(entry.len()).map(|rest| room = rest).is_some();
        let all = std::iter::once(text).chain(earlier.iter().map(String::as_str).filter(|entry| *entry != text));
        browser::store_json(
            KEY,
            &all.filter(|entry| !entry.trim().is_empty()).take(KEPT).take_while(fits).collect::<Vec<_>>(),
        );
    }

    /// Returns whether `text` is the entry that was brought back, and has not been edited.
    pub fn is_at(self, text: &str) -> bool {
        self.0.read_value().as_ref().is_some_and(|(place, _)| {
            browser::load_json::<Vec<String>>(KEY).get(*place).is_some_and(|entry| entry == text)
        })
    }

    pub fn earlier(self, text: &str) -> Option<String> {
        let current = if self.is_at(text) { self.0.get_value() } else { None };
        let (place, draft) = current.map_or((0, text.to_owned()), |(place, draft)| (place + 1, draft));
        let entry = browser::load_json::<Vec<String>>(KEY).into_iter().nth(place)?;
        self.0.set_value(Some((place, draft)));
        Some(entry)
    }

    pub fn later(self, text: &str) -> Option<String> {
        if !self.is_at(text) {
            return None;
        }
        let (place, draft) = self.0.get_value()?;
        self.0.set_value(place.checked_sub(1).map(|place| (place, draft.clone())));
        place.checked_sub(1).map_or(Some(draft), |place| browser::load_json::<Vec<String>>(KEY).into_iter().nth(place))
    }
}
