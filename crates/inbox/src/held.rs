//! Messages that wait until a busy agent is at rest. They are stored whole, so a restart only makes them wait longer.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use parking_lot::Mutex;
use perch_panes::{Action, Board, Message, PaneError, Panes, until_steady};
use perch_protocol::{
    Card, Delivery, Device, DeviceId, Held, PaneId, Problem, ProblemCode, RecordStatus, Timestamp, clip, limits,
};
use perch_screen::redact;
use perch_store::{DeviceStore, HeldStore, Store, StoreError, until_stored};
use perch_tasks::ticks;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::{AuditLog, Notices};

/// No card changes when a host first answers without the pane, so its absence has to be looked for.
const BETWEEN_CHECKS_FOR_CLOSING: Duration = Duration::from_secs(1);
const BETWEEN_TRIES_TO_STORE: Duration = Duration::from_secs(1);
const SHOWN_CHARS: usize = 200;
/// The provider's clock may be behind, and some agents go on by themselves when the limit lifts.
const AFTER_LIMIT: Duration = Duration::from_secs(120);
const BETWEEN_LOOKS_AT_THE_CLOCK: Duration = Duration::from_secs(20);

#[derive(PartialEq, Eq)]
enum Due {
    Now,
    NoLonger,
}

/// This is stored as JSON, so the names of its fields must stay.
#[derive(Serialize, Deserialize)]
struct HeldMessage {
    device: DeviceId,
    pane: PaneId,
    /// This is what the pane was called when the message was sent.
    title: String,
    message: Message,
    /// The message is only for going on after the plan's limit that lifts at this time.
    #[serde(default)]
    after_limit: Option<Timestamp>,
}

impl HeldMessage {
    /// The notice has the whole text, so that the user can send it again.
    fn failure_notice(&self, reason: &str) -> String {
        format!("A held message for {} failed. {reason} It was: {}", self.title, redact(&self.message.text, None))
    }
}

/// Each message is known by its row in the audit log.
#[derive(Clone)]
pub struct HeldMessages {
    store: HeldStore,
    devices: DeviceStore,
    panes: Arc<Panes>,
    audit: AuditLog,
    notices: Notices,
    /// These are in the order in which they will be typed. Whoever takes one out decides what becomes of it.
    queue: watch::Sender<Vec<Held>>,
    /// The last message that was held for each of these was cancelled or has failed.
    unreached: Arc<Mutex<HashSet<PaneId>>>,
}

impl HeldMessages {
    /// Takes up what was held when Perch last ended.
    pub async fn resume(
        store: &Store,
        panes: Arc<Panes>,
        audit: AuditLog,
        notices: Notices,
    ) -> Result<Self, StoreError> {
        let messages = Self {
            store: store.held.clone(),
            devices: store.devices.clone(),
            panes,
            audit,
            notices,
            queue: watch::Sender::default(),
            unreached: Arc::default(),
        };
        store.held.abandon_those_without_text().await?;
        for (row, is_still_held, held) in store.held.list::<HeldMessage>().await? {
            if is_still_held {
                messages.start_waiting(row, held);
            } else {
                let notice = held.failure_notice("Perch was stopped while it typed it. Look at the pane.");
                store.held.release(row, Some(&notice)).await?;
            }
        }
        messages.notices.reload().await?;
        Ok(messages)
    }

    pub fn list(&self) -> Vec<Held> {
        self.queue.borrow().clone()
    }

    pub fn has_failed_to_reach(&self, pane: &PaneId) -> bool {
        self.unreached.lock().contains(pane)
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.queue.subscribe())
    }

    pub(crate) async fn hold(
        &self,
        row: i64,
        device: &Device,
        card: &Card,
        message: Message,
        after_limit: Option<Timestamp>,
    ) -> Result<Delivery, Problem> {
        if self.queue.borrow().len() >= limits::WAITING_ENTRIES {
            let refusal = Err(PaneError::Busy);
            self.audit.settle(row, &refusal).await;
            return Ok(refusal?);
        }
        let held =
            HeldMessage { device: device.id.clone(), pane: card.id.clone(), title: card.title(), message, after_limit };
        self.store.hold(row, &held).await?;
        self.start_waiting(row, held);
        Ok(Delivery::Held)
    }

    pub(crate) async fn cancel(&self, row: i64) -> Result<(), Problem> {
        self.withdraw(row, "Cancelled while it was held.").await
    }

    async fn withdraw(&self, row: i64, why: &'static str) -> Result<(), Problem> {
        if self.take(row).is_none() {
            let gone = "That message is no longer held: it has been typed, or has failed.";
            return Err(ProblemCode::Conflict.because(gone));
        }
        let Err(error) = self.strike_off(row, why).await else { return Ok(()) };
        let messages = self.clone();
        tokio::spawn(async move { until_stored(|| messages.strike_off(row, why)).await });
        let risk = "It will not be typed, unless Perch is restarted before it could store that.";
        Err(ProblemCode::Incomplete.because(format!("{risk} {error}")))
    }

    async fn strike_off(&self, row: i64, why: &str) -> Result<(), StoreError> {
        self.store.release(row, None).await?;
        self.audit.fail(row, why).await
    }

    fn start_waiting(&self, row: i64, held: HeldMessage) {
        let shown = Held {
            id: row,
            pane: held.pane.clone(),
            text: clip(&held.message.text, SHOWN_CHARS),
            until: held.after_limit,
        };
        self.queue.send_modify(|queue| queue.push(shown));
        let messages = self.clone();
        tokio::spawn(async move {
            let result = messages.deliver(row, &held).await;
            if matches!(result, Some(Ok(_))) {
                messages.unreached.lock().remove(&held.pane);
            } else {
                messages.unreached.lock().insert(held.pane.clone());
            }
            let Some(result) = result else { return };
            if let Err(error) = messages.finish(row, &held, result).await {
                tracing::error!("cannot record what became of a held message: {error}");
            }
        });
    }

    /// Tries each time that the pane comes to rest. Gives `None` if the message was cancelled.
    async fn deliver(&self, row: i64, held: &HeldMessage) -> Option<Result<Delivery, PaneError>> {
        loop {
            if self.until_due(row, held).await == Due::NoLonger {
                // This fails only if the user has cancelled it at the same moment.
                let _ = self.withdraw(row, "The agent had gone on by then, so nothing was typed.").await;
                return None;
            }
            let shown = self.take(row)?;
            match self.type_now(row, held).await {
                // It could not be marked as being typed, so it is still held in the store.
                Err(PaneError::Store(error)) if error.may_pass() => {
                    self.queue.send_modify(|queue| queue.insert(0, shown));
                    sleep(BETWEEN_TRIES_TO_STORE).await;
                }
                Err(error) if may_work_later(&error) => {
                    if let Err(error) = until_stored(|| self.store.hold(row, held)).await {
                        return Some(Err(error.into()));
                    }
                    self.queue.send_modify(|queue| queue.insert(0, shown));
                }
                result => return Some(result),
            }
        }
    }

    async fn type_now(&self, row: i64, held: &HeldMessage) -> Result<Delivery, PaneError> {
        let devices = self.devices.list().await?;
        // What an agent sends comes from no device, so there is none that could have been revoked.
        let is_from_a_device = held.device != DeviceId::default();
        if is_from_a_device && devices.iter().all(|known| known.id != held.device) {
            let reason = "The device that sent it has been revoked, so nothing was typed.";
            return Err(PaneError::BadInput(reason.to_owned()));
        }
        self.store.begin_typing(row).await?;
        self.panes.act(&held.pane, Action::Send(held.message.clone())).await
    }

    /// Nobody waits for the result any more, so a failure reaches the user as a notice.
    async fn finish(
        &self,
        row: i64,
        held: &HeldMessage,
        result: Result<Delivery, PaneError>,
    ) -> Result<(), StoreError> {
        let notice = result.as_ref().err().map(|error| held.failure_notice(&error.to_string()));
        until_stored(|| self.store.release(row, notice.as_deref())).await?;
        self.audit.settle(row, &result).await;
        self.notices.reload().await
    }

    async fn until_due(&self, row: i64, held: &HeldMessage) -> Due {
        let Some(lifts_at) = held.after_limit else {
            self.until_turn_of(row, &held.pane).await;
            return Due::Now;
        };
        let has_gone_on = |board: &Board| {
            let card = board.cards.get(&held.pane).filter(|card| card.record != Some(RecordStatus::NotFound));
            card.is_some_and(|card| card.limit_lifts_at != Some(lifts_at))
        };
        let after_limit = async {
            // A timer stands still while a laptop sleeps, so the clock is read again and again.
            while Timestamp::now() < lifts_at + AFTER_LIMIT && self.list().iter().any(|held| held.id == row) {
                sleep((lifts_at + AFTER_LIMIT).since(Timestamp::now()).min(BETWEEN_LOOKS_AT_THE_CLOCK)).await;
            }
            self.until_turn_of(row, &held.pane).await;
        };
        tokio::select! {
            () = until_steady(self.panes.board(), has_gone_on) => Due::NoLonger,
            () = after_limit => if has_gone_on(&self.panes.board().borrow()) { Due::NoLonger } else { Due::Now },
        }
    }

    /// Waits until the message is its pane's first and the pane is at rest, or until either has gone.
    async fn until_turn_of(&self, row: i64, pane: &PaneId) {
        let is_cancelled = |queue: &Vec<Held>| queue.iter().all(|held| held.id != row);
        let is_first =
            |queue: &Vec<Held>| queue.iter().find(|held| held.pane == *pane).map(|held| held.id) == Some(row);
        self.until_queue(|queue| is_first(queue) || is_cancelled(queue)).await;

        let is_at_rest = |board: &Board| board.cards.get(pane).is_some_and(|card| card.is_at_rest());
        tokio::select! {
            () = until_steady(self.panes.board(), is_at_rest) => {}
            () = self.until_closed(pane) => {}
            () = self.until_queue(is_cancelled) => {}
        }
    }

    async fn until_queue(&self, holds: impl FnMut(&Vec<Held>) -> bool) {
        // This cannot fail, since the sender is a field of `self`.
        let _ = self.queue.subscribe().wait_for(holds).await;
    }

    async fn until_closed(&self, pane: &PaneId) {
        while !self.panes.has_closed(pane) {
            sleep(BETWEEN_CHECKS_FOR_CLOSING).await;
        }
    }

    fn take(&self, row: i64) -> Option<Held> {
        let mut taken = None;
        self.queue.send_if_modified(|queue| {
            taken = queue.extract_if(.., |held| held.id == row).next();
            taken.is_some()
        });
        taken
    }
}

/// After each of these nothing has been typed, and the obstacle may pass.
fn may_work_later(error: &PaneError) -> bool {
    use PaneError::{Busy, Dialog, Draft, HostLost, NotReady};
    matches!(error, Dialog(_) | Draft(_) | Busy | NotReady | HostLost(_))
}
