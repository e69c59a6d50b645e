//! What the user should know rather than answer. A notice stays until it is dismissed.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use perch_api::NoticesApi;
use perch_protocol::{Notice, Problem, ProblemCode, SessionId, limits};
use perch_store::{NoticeStore, StoreError};
use perch_tasks::{ticks, to_the_end};
use tokio::sync::{Mutex, watch};

#[derive(Clone)]
pub struct Notices {
    store: NoticeStore,
    current: watch::Sender<Vec<Notice>>,
    /// The list is read by one caller at a time, so that an older list cannot replace a newer one.
    reloading: Arc<Mutex<()>>,
}

impl Notices {
    pub async fn load(store: NoticeStore) -> Result<Self, StoreError> {
        Ok(Self { current: watch::Sender::new(store.list().await?), store, reloading: Arc::default() })
    }

    pub fn list(&self) -> Vec<Notice> {
        self.current.borrow().clone()
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.current.subscribe())
    }

    /// Adds the notice of a script, an agent or an extension, which may not fill the inbox without end.
    pub async fn notify(&self, text: &str) -> Result<(), Problem> {
        check_words("The notice", text)?;
        limits::check_room_for_notice(self.current.borrow().len())?;
        self.report(text).await
    }

    /// Adds what Perch itself has to say, which is never refused.
    pub async fn report(&self, text: &str) -> Result<(), Problem> {
        let notices = self.clone();
        let text = text.to_owned();
        to_the_end(async move {
            notices.store.add(&text).await?;
            notices.reload().await
        })
        .await
    }

    /// Tells of work that has failed while nobody was watching. `chat` has the details.
    pub async fn report_failure(&self, text: &str, chat: Option<&SessionId>) -> Result<(), Problem> {
        // Work that fails in the same way each hour is reported once, until that is dismissed.
        if self.current.borrow().iter().any(|notice| notice.text == text) {
            return Ok(());
        }
        self.store.add_failure(text, chat).await?;
        Ok(self.reload().await?)
    }

    /// Reads the list again, after somebody has changed it in the store.
    pub async fn reload(&self) -> Result<(), StoreError> {
        let _turn = self.reloading.lock().await;
        let stored = self.store.list().await?;
        self.current.send_if_modified(|current| {
            let has_changed = *current != stored;
            *current = stored;
            has_changed
        });
        Ok(())
    }
}

#[async_trait]
impl NoticesApi for Notices {
    async fn dismiss(&self, id: i64) -> Result<(), Problem> {
        self.store.remove(id).await?;
        Ok(self.reload().await?)
    }

    async fn dismiss_up_to(&self, id: i64) -> Result<(), Problem> {
        self.store.remove_up_to(id).await?;
        Ok(self.reload().await?)
    }
}

/// Checks a text that a script wants to put in the inbox. `what` names it in the refusal.
pub(crate) fn check_words(what: &str, text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() || text.len() > limits::NOTICE_BYTES {
        let refusal = format!("{what} must have between 1 and {} bytes.", limits::NOTICE_BYTES);
        return Err(ProblemCode::BadRequest.because(refusal));
    }
    Ok(())
}
