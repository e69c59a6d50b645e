//! Messages that wait until a busy agent rests. They are stored whole, so a restart only makes them wait longer.

use std::time::Duration;

use perch_panes::{Action, Board, Message, PaneError, redact};
use perch_protocol::{Card, Delivery, DeviceId, Held, PaneId, PaneState, Problem, ProblemCode, Receipt, clip, limits};
use perch_store::StoreError;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::Hub;

/// Agents blink idle between two tools.
const STEADY_REST: Duration = Duration::from_secs(1);
const SHOWN_CHARS: usize = 200;

#[derive(Serialize, Deserialize)]
pub(crate) struct HeldMessage {
    pub device: DeviceId,
    pub pane: PaneId,
    /// What the pane was called then.
    pub title: String,
    pub message: Message,
}

impl Hub {
    /// `row` is the message's entry in the audit log.
    pub(crate) async fn hold(&self, row: i64, held: HeldMessage) -> Result<Receipt, Problem> {
        if self.0.inbox.borrow().held.len() >= limits::WAITING_ENTRIES {
            return self.settle(row, Err(PaneError::Busy)).await;
        }
        self.0.store.hold_message(row, &held).await?;
        self.start_waiting(row, held);
        Ok(Receipt { delivery: Delivery::Held })
    }

    /// Takes up what was held when Perch last ended.
    pub(crate) async fn resume_held(&self) -> Result<(), StoreError> {
        self.0.store.abandon_held_without_text().await?;
        for (row, is_held, held) in self.0.store.held_messages::<HeldMessage>().await? {
            if is_held {
                self.start_waiting(row, held);
            } else {
                let notice = held.notice("Perch was stopped while it typed it. Look at the pane.");
                self.0.store.release_held(row, Some(&notice)).await?;
            }
        }
        self.load_notices().await
    }

    pub async fn cancel_held(&self, id: i64) -> Result<(), Problem> {
        self.take_held(id).ok_or_else(|| {
            ProblemCode::Conflict.because("That message is no longer held: it has been typed, or has failed.")
        })?;
        self.0.store.release_held(id, None).await?;
        Ok(self.0.store.settle_typing(id, Delivery::Failed, Some("Cancelled while it was held.")).await?)
    }

    fn start_waiting(&self, row: i64, held: HeldMessage) {
        let shown = Held { id: row, pane: held.pane.clone(), text: clip(&held.message.text, SHOWN_CHARS) };
        self.0.inbox.send_modify(|inbox| inbox.held.push(shown));
        let hub = self.clone();
        tokio::spawn(async move {
            if let Some(result) = hub.deliver(row, &held).await
                && let Err(error) = hub.finish_held(row, &held, result).await
            {
                tracing::error!("cannot record what became of a held message: {error}");
            }
        });
    }

    async fn finish_held(
        &self,
        row: i64,
        held: &HeldMessage,
        result: Result<Delivery, PaneError>,
    ) -> Result<(), StoreError> {
        let notice = result.as_ref().err().map(|error| held.notice(&error.to_string()));
        self.0.store.release_held(row, notice.as_deref()).await?;
        // A failure reaches the user as that notice.
        let _ = self.settle(row, result).await;
        self.load_notices().await
    }

    /// `None` if it was cancelled.
    async fn deliver(&self, row: i64, held: &HeldMessage) -> Option<Result<Delivery, PaneError>> {
        loop {
            self.until_turn_of(row, &held.pane).await;
            let shown = self.take_held(row)?;
            match self.type_held(row, held).await {
                Err(
                    PaneError::Dialog(_)
                    | PaneError::Draft(_)
                    | PaneError::Busy
                    | PaneError::NotReady
                    | PaneError::HostLost(_),
                ) => {
                    if let Err(error) = self.0.store.hold_message(row, held).await {
                        return Some(Err(error.into()));
                    }
                    self.0.inbox.send_modify(|inbox| inbox.held.insert(0, shown));
                }
                result => return Some(result),
            }
        }
    }

    async fn type_held(&self, row: i64, held: &HeldMessage) -> Result<Delivery, PaneError> {
        if !self.0.devices.list().await.is_ok_and(|devices| devices.iter().any(|known| known.id == held.device)) {
            let reason = "The device that sent it has been revoked, so nothing was typed.";
            return Err(PaneError::BadInput(reason.to_owned()));
        }
        self.0.store.begin_typing_held(row).await?;
        self.0.panes.act(&held.pane, Action::Send(held.message.clone())).await
    }

    /// Waits until the message is its pane's first and the pane has rested, or either has gone.
    async fn until_turn_of(&self, row: i64, pane: &PaneId) {
        let (mut board, mut inbox) = (self.0.panes.board(), self.0.inbox.subscribe());
        let _ = inbox
            .wait_for(|inbox| {
                inbox.held.iter().all(|held| held.id != row)
                    || inbox.held.iter().find(|held| held.pane == *pane).is_some_and(|first| first.id == row)
            })
            .await;
        let is_ready = |board: &Board| board.cards.get(pane).is_some_and(|card| is_at_rest(card) && !card.lost);
        let rested = async {
            while board.wait_for(is_ready).await.is_ok()
                && timeout(STEADY_REST, board.wait_for(|board| !is_ready(board))).await.is_ok()
            {}
        };
        let closed = async {
            while !self.0.panes.has_closed(pane) {
                sleep(STEADY_REST).await;
            }
        };
        tokio::select! {
            () = rested => {}
            () = closed => {}
            _ = async { inbox.wait_for(|inbox| inbox.held.iter().all(|held| held.id != row)).await.is_ok() } => {}
        }
    }

    fn take_held(&self, id: i64) -> Option<Held> {
        let mut taken = None;
        self.0.inbox.send_if_modified(|inbox| {
            taken = inbox.held.extract_if(.., |held| held.id == id).next();
            taken.is_some()
        });
        taken
    }
}

impl HeldMessage {
    /// It has the whole text, so that the user can send that again.
    fn notice(&self, reason: &str) -> String {
        format!("A held message for {} failed. {reason} It was: {}", self.title, redact(&self.message.text, None))
    }
}

/// An agent that ends its turn with a question in prose rests too.
pub(crate) fn is_at_rest(card: &Card) -> bool {
    card.state == PaneState::Idle
        || card.is_agent() && card.ask.as_ref().is_some_and(|ask| ask.takes_text && ask.options.is_empty())
}
