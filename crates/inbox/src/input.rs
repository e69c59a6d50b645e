//! Every way to type into a pane. Each goes into the audit log first.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_api::{PaneInputApi, SendText};
use perch_panes::{Action, Message, Panes, Recipient};
use perch_protocol::{
    AskId, Card, Delivery, Device, Key, ModeKind, PaneId, Problem, ProblemCode, Receipt, Timestamp, Typed, limits,
};
use perch_tasks::to_the_end;

use crate::audit::{Entry, describe_keys, describe_text, typing_into};
use crate::{AuditLog, HeldMessages};

const GO_ON: &str = "Continue";

/// When a message is typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Now,
    AtRest,
    /// It waits for the plan's limit that lifts at this time, and is dropped if the agent goes on without it.
    AfterLimit(Timestamp),
}

#[derive(Clone)]
pub struct PaneInput {
    panes: Arc<Panes>,
    audit: AuditLog,
    held: HeldMessages,
    repeats: Arc<Repeats>,
}

/// One thing to do to a pane, with what the audit log says of it.
struct Order {
    device: Device,
    card: Card,
    what: String,
    client_id: Option<String>,
    step: Step,
}

enum Step {
    Act(Action),
    Hold(Message, Option<Timestamp>),
}

impl PaneInput {
    pub fn new(panes: Arc<Panes>, audit: AuditLog, held: HeldMessages) -> Self {
        Self { panes, audit, held, repeats: Arc::default() }
    }

    /// Does something to a pane now. `what` describes it for the audit log.
    pub async fn act(&self, device: &Device, card: Card, what: String, action: Action) -> Result<Receipt, Problem> {
        self.carry_out(Order { device: device.clone(), card, what, client_id: None, step: Step::Act(action) }).await
    }

    /// A repeat of `client_id` types nothing, and gets the outcome of the first.
    pub async fn send_message(
        &self,
        device: &Device,
        card: Card,
        message: Message,
        client_id: Option<String>,
        timing: Timing,
    ) -> Result<Receipt, Problem> {
        let mut what = describe_text(card.ask.as_ref(), &message.text);
        if message.submit {
            what += " ⏎";
        }
        let step = match timing {
            Timing::Now => Step::Act(Action::Send(message)),
            Timing::AtRest => Step::Hold(message, None),
            Timing::AfterLimit(lifts_at) => Step::Hold(message, Some(lifts_at)),
        };
        self.carry_out(Order { device: device.clone(), card, what, client_id, step }).await
    }

    async fn carry_out(&self, order: Order) -> Result<Receipt, Problem> {
        let input = self.clone();
        let delivery = to_the_end(async move { input.log_and_type(order).await }).await?;
        Ok(Receipt { delivery })
    }

    async fn log_and_type(&self, order: Order) -> Result<Delivery, Problem> {
        let Order { device, card, what, client_id, step } = order;
        let lock = client_id.as_deref().map(|id| self.repeats.lock_for(id)).unwrap_or_default();
        let _turn = lock.lock().await;
        let typing = typing_into(&card, &device, &what, client_id);
        match step {
            Step::Hold(message, after_limit) => match self.audit.claim(&typing).await? {
                Entry::Repeat(delivery, reason) => outcome_of_first(delivery, reason),
                Entry::New(row) => self.held.hold(row, &device, &card, message, after_limit).await,
            },
            Step::Act(action) => match self.audit.claim_if_possible(&typing).await? {
                Entry::Repeat(delivery, reason) => outcome_of_first(delivery, reason),
                Entry::New(row) => {
                    let result = self.panes.act(&card.id, action).await;
                    self.audit.finish(row, typing, &result).await;
                    Ok(result?)
                }
            },
        }
    }
}

#[async_trait]
impl PaneInputApi for PaneInput {
    async fn send_text(&self, device: &Device, send: SendText) -> Result<Receipt, Problem> {
        check_send(&send)?;
        let SendText { pane, text, submit, client_id, program, add_to_draft, despite_ask, hold } = send;
        let card = self.panes.card(&pane).await?;
        let timing = if hold { Timing::AtRest } else { Timing::Now };
        let recipient = match program {
            _ if hold => self.panes.recipient_at_rest(&pane, program.unwrap_or_else(|| card.program.clone()))?,
            Some(program) => Recipient::Program(program),
            None => Recipient::Any,
        };
        let message = Message { text, submit, add_to_draft, despite_ask, recipient };
        self.send_message(device, card, message, client_id, timing).await
    }

    async fn press_keys(
        &self,
        device: &Device,
        pane: &PaneId,
        names: &[String],
        ask: Option<AskId>,
    ) -> Result<Receipt, Problem> {
        let keys = parse_keys(names)?;
        let card = self.panes.card(pane).await?;
        let what = describe_keys(card.ask.as_ref(), &keys);
        self.act(device, card, what, Action::Keys { keys, ask }).await
    }

    async fn continue_after_limit(&self, device: &Device, pane: &PaneId) -> Result<Receipt, Problem> {
        let lock = self.repeats.lock_for(pane.as_str());
        let _turn = lock.lock().await;
        let card = self.panes.card(pane).await?;
        let no_limit = || ProblemCode::Conflict.because("This agent's last turn has not ended on a limit.");
        let lifts_at = card.limit_lifts_at.ok_or_else(no_limit)?;
        if self.held.list().iter().any(|held| held.pane == *pane && held.until == Some(lifts_at)) {
            return Ok(Receipt { delivery: Delivery::Held });
        }
        let recipient = Recipient::Program(card.program.clone());
        let message = Message { text: GO_ON.to_owned(), submit: true, recipient, ..Message::default() };
        self.send_message(device, card, message, None, Timing::AfterLimit(lifts_at)).await
    }

    async fn switch_mode(&self, device: &Device, pane: &PaneId, mode: ModeKind) -> Result<Receipt, Problem> {
        let card = self.panes.card(pane).await?;
        let action = Action::SwitchMode { mode, recipient: Recipient::Program(card.program.clone()) };
        self.act(device, card, format!("Switched the mode to {mode:?}"), action).await
    }

    async fn cancel_held(&self, id: i64) -> Result<(), Problem> {
        self.held.cancel(id).await
    }

    async fn audit(&self, before: Option<i64>) -> Result<Vec<Typed>, Problem> {
        Ok(self.audit.page(before).await?)
    }
}

/// Makes a repeated request wait for the first, so that it can give the same answer.
#[derive(Default)]
struct Repeats(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Repeats {
    fn lock_for(&self, client_id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(client_id).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(client_id.to_owned(), Arc::downgrade(&lock));
        lock
    }
}

fn outcome_of_first(delivery: Delivery, reason: Option<String>) -> Result<Delivery, Problem> {
    if delivery != Delivery::Failed {
        return Ok(delivery);
    }
    let reason = reason.as_deref().unwrap_or("Perch was stopped while it typed this. Look at the pane.");
    Err(ProblemCode::Incomplete.because(reason))
}

fn check_send(send: &SendText) -> Result<(), Problem> {
    limits::check_text(&send.text)?;
    if let Some(client_id) = &send.client_id {
        limits::check_name("client_id", client_id)?;
    }
    if let Some(program) = &send.program {
        limits::check_name("program", program)?;
    }
    if send.text.is_empty() && !send.submit {
        return Err(ProblemCode::BadRequest.because("There is nothing to type: `text` is empty and `submit` is false."));
    }
    Ok(())
}

fn parse_keys(names: &[String]) -> Result<Vec<Key>, Problem> {
    if names.is_empty() || names.len() > limits::KEYS {
        return Err(ProblemCode::BadRequest.because(format!("`keys` must name 1 to {} keys.", limits::KEYS)));
    }
    names.iter().map(|name| name.parse().map_err(|error| ProblemCode::BadRequest.because(error))).collect()
}
