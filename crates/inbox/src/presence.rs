//! Whether a person is looking at Perch. An open socket proves nothing; only input does.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::stream::BoxStream;
use perch_protocol::Timestamp;
use perch_tasks::ticks;
use tokio::sync::watch;

/// The time of the last input in each visible page, by the page's number.
type LastInputs = watch::Sender<HashMap<u64, Timestamp>>;

#[derive(Clone, Default)]
pub struct Presence {
    last_inputs: LastInputs,
    next_page: Arc<AtomicU64>,
}

impl Presence {
    pub fn new_page(&self) -> Page {
        Page { number: self.next_page.fetch_add(1, Ordering::Relaxed), last_inputs: self.last_inputs.clone() }
    }

    pub(crate) fn last_input(&self) -> Option<Timestamp> {
        self.last_inputs.borrow().values().max().copied()
    }

    pub(crate) fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.last_inputs.subscribe())
    }
}

/// One connected page, which stops counting when it is dropped.
pub struct Page {
    number: u64,
    last_inputs: LastInputs,
}

impl Page {
    pub fn touched(&self) {
        self.last_inputs.send_modify(|inputs| _ = inputs.insert(self.number, Timestamp::now()));
    }

    pub fn hidden(&self) {
        self.last_inputs.send_modify(|inputs| _ = inputs.remove(&self.number));
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.hidden();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_visible_page_with_input_counts() {
        let presence = Presence::default();
        let page = presence.new_page();
        assert_eq!(presence.last_input(), None);

        page.touched();
        presence.new_page().hidden();
        assert!(presence.last_input().is_some());

        drop(page);
        assert_eq!(presence.last_input(), None);
    }
}
