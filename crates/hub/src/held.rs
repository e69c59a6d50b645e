//! Messages that wait until a busy agent rests.

use std::time::Duration;

use perch_panes::{Action, Message, PaneError};
use perch_protocol::{Card, Delivery, DeviceId, Held, PaneId, PaneState, Problem, ProblemCode, Receipt, clip, limits};
use tokio::time::timeout;

use crate::Hub;

/// Agents blink idle between two tools.
const STEADY_REST: Duration = Duration::from_secs(1);
const SHOWN_CHARS: usize = 200;

impl Hub {
    /// `row` is the message's entry in the audit log.
    pub(crate) async fn hold(
        &self,
        row: i64,
        device: DeviceId,
        card: &Card,
        message: Message,
    ) -> Result<Receipt, Problem> {
        if self.0.inbox.borrow().held.len() >= limits::WAITING_ENTRIES {
            return self.settle(row, Err(PaneError::Busy)).await;
        }
        let receipt = self.settle(row, Ok(Delivery::Held)).await?;
        self.0.inbox.send_modify(|inbox| {
            inbox.held.push(Held { id: row, pane: card.id.clone(), text: clip(&message.text, SHOWN_CHARS) })
        });
        let (hub, pane, label) = (self.clone(), card.id.clone(), card.title());
        tokio::spawn(async move {
            if let Some(result) = hub.deliver(row, &device, &pane, &message).await
                && let Err(problem) = hub.settle(row, result).await
            {
                let notice = format!(
                    "A held message for {label} failed. {problem} It was: {}",
                    perch_panes::redact(&message.text, None)
                );
                if let Err(error) = hub.notify(&notice[..notice.floor_char_boundary(limits::NOTICE_BYTES)]).await {
                    tracing::error!("cannot report a held message: {error}");
                }
            }
        });
        Ok(receipt)
    }

    pub async fn cancel_held(&self, id: i64) -> Result<(), Problem> {
        self.take_held(id).ok_or_else(|| {
            ProblemCode::Conflict.because("That message is no longer held: it has been typed, or has failed.")
        })?;
        Ok(self.0.store.settle_typing(id, Delivery::Failed, Some("Cancelled while it was held.")).await?)
    }

    /// `None` if it was cancelled.
    async fn deliver(
        &self,
        row: i64,
        device: &DeviceId,
        pane: &PaneId,
        message: &Message,
    ) -> Option<Result<Delivery, PaneError>> {
        let tool =
            self.0.panes.board().borrow().cards.get(pane).filter(|card| card.is_agent()).map(|card| card.tool.clone());
        loop {
            self.until_turn_of(row, pane).await;
            let held = self.take_held(row)?;
            if !self.0.devices.list().await.is_ok_and(|devices| devices.iter().any(|known| known.id == *device)) {
                return Some(Err(PaneError::BadInput(
                    "The device that sent it has been revoked, so nothing was typed.".to_owned(),
                )));
            }
            // Words for an agent must not run as a command in the shell that it has left behind.
            if tool.is_some() && self.card(pane).await.is_ok_and(|card| Some(card.tool) != tool) {
                return Some(Err(PaneError::BadInput("The agent has ended, so nothing was typed.".to_owned())));
            }
            match self.0.panes.act(pane, Action::Send(message.clone())).await {
                Err(
                    PaneError::Dialog(_)
                    | PaneError::Draft(_)
                    | PaneError::Busy
                    | PaneError::NotReady
                    | PaneError::HostLost(_),
                ) => self.0.inbox.send_modify(|inbox| inbox.held.insert(0, held)),
                result => return Some(result),
            }
        }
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
        let is_ready =
            |board: &perch_panes::Board| board.cards.get(pane).is_none_or(|card| is_at_rest(card) && !card.lost);
        let rested = async {
            while board.wait_for(is_ready).await.is_ok()
                && timeout(STEADY_REST, board.wait_for(|board| !is_ready(board))).await.is_ok()
            {}
        };
        tokio::select! {
            () = rested => {}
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

/// An agent that ends its turn with a question in prose rests too.
pub(crate) fn is_at_rest(card: &Card) -> bool {
    card.state == PaneState::Idle
        || card.is_agent() && card.ask.as_ref().is_some_and(|ask| ask.takes_text && ask.options.is_empty())
}
