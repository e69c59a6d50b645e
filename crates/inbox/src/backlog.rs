//! Writes to the audit log that wait in memory, while the disk is full or the database is locked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_store::{AuditStore, Outcome, StoreError, Typing};
use tokio::sync::Notify;
use tokio::time::sleep;

/// This is days of typing. Beyond it, the oldest is lost.
const MOST_WRITES: usize = 10_000;
const BETWEEN_TRIES: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Backlog {
    waiting: Mutex<VecDeque<Arc<Late>>>,
    added: Notify,
}

pub(crate) enum Late {
    Row(Typing),
    /// The row is there, and lacks its outcome. `typing` is what it will then be.
    Outcome {
        row: i64,
        outcome: Outcome,
        typing: Typing,
    },
}

impl Backlog {
    pub fn add(&self, late: Late) {
        let mut waiting = self.waiting.lock();
        if waiting.len() == MOST_WRITES {
            waiting.pop_front();
        }
        waiting.push_back(Arc::new(late));
        self.added.notify_one();
    }

    pub fn first_with_id_of(&self, typing: &Typing) -> Option<Typing> {
        typing.client_id.as_ref()?;
        let has_its_id = |first: &&Typing| first.pane == typing.pane && first.client_id == typing.client_id;
        self.waiting.lock().iter().map(|late| late.typing()).find(has_its_id).cloned()
    }

    /// Each stays here until it is stored, so that a repeat always finds it in one of the two places.
    pub async fn keep_storing(&self, store: &AuditStore) {
        loop {
            let oldest = self.waiting.lock().front().cloned();
            match oldest {
                None => self.added.notified().await,
                Some(late) if late.store_in(store).await.is_ok() => {
                    self.waiting.lock().pop_front_if(|first| Arc::ptr_eq(first, &late));
                }
                Some(_) => sleep(BETWEEN_TRIES).await,
            }
        }
    }
}

impl Late {
    fn typing(&self) -> &Typing {
        let (Self::Row(typing) | Self::Outcome { typing, .. }) = self;
        typing
    }

    async fn store_in(&self, store: &AuditStore) -> Result<(), StoreError> {
        match self {
            Self::Row(typing) => store.claim(typing).await.map(drop),
            Self::Outcome { row, outcome, .. } => store.complete(*row, outcome).await,
        }
    }
}
