//! The part of a chat that is not stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use perch_protocol::{Row, SessionId, Timestamp};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::{Agent, runner};

/// How much of a running tool's output is shown.
const OUTPUT_TAIL_BYTES: usize = 8 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// Counts up whenever the store may have news about the chat.
    pub changes: u64,
    /// The text in progress belongs after this event. A later reply in the store has overtaken it.
    pub settled: u64,
    pub reply: String,
    pub thinking: String,
    /// Running tools, commands and children, in order of starting.
    pub activities: BTreeMap<u64, Row>,
    /// Why the queue stands still, while it does.
    pub trouble: Option<String>,
    /// Whether it waits for the user's word to go on.
    pub is_paused: bool,
    /// When the provider last sent anything, while the chat waits for it.
    pub heard_at: Option<Timestamp>,
}

impl Live {
    pub(crate) fn settle(&mut self, seq: u64) {
        self.settled = seq;
        self.reply = String::new();
        self.thinking = String::new();
        self.heard_at = None;
    }
}

/// The state of a chat in memory. It exists while the chat is at work or somebody follows it.
pub(crate) struct Chat {
    pub id: SessionId,
    pub live: watch::Sender<Live>,
    pub runner: Mutex<runner::State>,
    /// Each stop cancels this token and replaces it.
    pub stop: Mutex<CancellationToken>,
    /// The limit on how many of its children run at once, and the semaphore that enforces it.
    pub places: Mutex<Option<(u8, Arc<Semaphore>)>>,
}

impl Chat {
    pub fn new(id: SessionId, stop: CancellationToken) -> Self {
        Self {
            id,
            live: watch::Sender::default(),
            runner: Mutex::default(),
            stop: Mutex::new(stop),
            places: Mutex::default(),
        }
    }

    pub fn touch(&self) {
        self.live.send_modify(|live| live.changes += 1);
    }

    pub fn pause(&self, why: &str) {
        self.live.send_modify(|live| {
            live.is_paused = true;
            live.trouble = Some(why.to_owned());
        });
    }

    pub fn go_on(&self) {
        self.live.send_if_modified(|live| std::mem::take(&mut live.is_paused) && live.trouble.take().is_some());
    }

    pub async fn until_it_goes_on(&self) {
        let _ = self.live.subscribe().wait_for(|live| !live.is_paused).await;
    }

    pub fn is_paused(&self) -> bool {
        self.live.borrow().is_paused
    }

    pub fn set_trouble(&self, trouble: Option<String>) {
        self.live.send_modify(|live| live.trouble = trouble);
    }
}

/// Wakes whenever a chat has new events, or more of what is in progress.
pub struct Subscription {
    pub live: watch::Receiver<Live>,
    _chat: Arc<Chat>,
}

/// A row for work in progress, which shows until the last clone is dropped.
#[derive(Clone)]
pub struct Activity(Arc<Shown>);

struct Shown {
    chat: Arc<Chat>,
    key: u64,
}

impl Agent {
    pub fn subscribe(&self, session: &SessionId) -> Subscription {
        let chat = self.chat(session);
        Subscription { live: chat.live.subscribe(), _chat: chat }
    }

    pub fn begin_activity(&self, session: &SessionId, row: Row) -> Activity {
        let chat = self.chat(session);
        let mut key = 0;
        chat.live.send_modify(|live| {
            live.changes += 1;
            key = live.changes;
            live.activities.insert(key, Row { at: Timestamp::now(), ..row });
        });
        Activity(Arc::new(Shown { chat, key }))
    }
}

impl Activity {
    pub fn update(&self, change: impl FnOnce(&mut Row)) {
        self.0.chat.live.send_modify(|live| _ = live.activities.get_mut(&self.0.key).map(change));
    }

    pub fn add_output(&self, text: &str) {
        self.update(|row| {
            row.details += text;
            let excess = row.details.ceil_char_boundary(row.details.len().saturating_sub(OUTPUT_TAIL_BYTES));
            row.truncated |= excess > 0;
            row.details.drain(..excess);
        });
    }

    pub fn row(&self) -> Row {
        self.0.chat.live.borrow().activities.get(&self.0.key).cloned().unwrap_or_default()
    }

    /// Takes the row away now, although clones may linger.
    pub fn finish(&self) {
        self.0.hide();
    }

    /// Returns a token that is cancelled when the chat is next stopped.
    pub fn stop_token(&self) -> CancellationToken {
        self.0.chat.stop.lock().clone()
    }
}

impl Shown {
    fn hide(&self) {
        self.chat.live.send_if_modified(|live| live.activities.remove(&self.key).is_some());
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.hide();
    }
}
