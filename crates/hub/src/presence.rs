//! Whether a person is looking at Perch. An open socket proves nothing; only input does.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use perch_protocol::Timestamp;
use tokio::sync::watch;

/// The last input in each visible page.
#[derive(Default)]
pub(crate) struct Presence {
    pub pages: watch::Sender<HashMap<u64, Timestamp>>,
    count: AtomicU64,
}

impl Presence {
    pub fn new_page(&self) -> Page {
        Page { id: self.count.fetch_add(1, Ordering::Relaxed), pages: self.pages.clone() }
    }

    pub fn last_input(&self) -> Option<Timestamp> {
        self.pages.borrow().values().max().copied()
    }
}

/// One connected page, which stops counting when it is dropped.
pub(crate) struct Page {
    id: u64,
    pages: watch::Sender<HashMap<u64, Timestamp>>,
}

impl Page {
    pub fn touched(&self) {
        self.pages.send_modify(|pages| _ = pages.insert(self.id, Timestamp::now()));
    }

    pub fn hidden(&self) {
        self.pages.send_modify(|pages| _ = pages.remove(&self.id));
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.hidden();
    }
}
