//! The topics that `perch-inbox` answers for.

use async_trait::async_trait;
use perch_protocol::{Answer, Ask, AskId, Device, ModeKind, PaneId, PushSubscription, Receipt, Typed};

use crate::Result;

#[async_trait]
pub trait AsksApi: Send + Sync {
    /// Lists every open ask, oldest first.
    async fn list(&self) -> Vec<Ask>;

    /// Gives the plan that an ask is about, as safe HTML.
    async fn plan(&self, ask: &AskId) -> Result<String>;

    async fn answer(&self, device: &Device, ask: AskId, answer: Answer) -> Result<Receipt>;
}

#[async_trait]
pub trait NoticesApi: Send + Sync {
    async fn dismiss(&self, id: i64) -> Result<()>;

    /// Notices that have come since this one stay, as the user has not seen them.
    async fn dismiss_up_to(&self, id: i64) -> Result<()>;
}

/// The body of `panes/send`.
#[derive(Default)]
pub struct SendText {
    pub pane: PaneId,
    pub text: String,
    pub submit: bool,
    pub client_id: Option<String>,
    /// This is the card's `program`, as the sender saw it.
    pub program: Option<String>,
    pub add_to_draft: bool,
    pub despite_ask: Option<AskId>,
    /// Whether the text waits until the pane is at rest.
    pub hold: bool,
}

#[async_trait]
pub trait PaneInputApi: Send + Sync {
    async fn send_text(&self, device: &Device, send: SendText) -> Result<Receipt>;

    /// Presses the named keys, provided that the pane's open ask is still `ask`.
    async fn press_keys(&self, device: &Device, pane: &PaneId, names: &[String], ask: Option<AskId>)
    -> Result<Receipt>;

    /// Tells an agent to go on once the limit on which its turn has ended has lifted.
    async fn continue_after_limit(&self, device: &Device, pane: &PaneId) -> Result<Receipt>;

    /// Succeeds only if the agent then shows that mode.
    async fn switch_mode(&self, device: &Device, pane: &PaneId, mode: ModeKind) -> Result<Receipt>;

    async fn cancel_held(&self, id: i64) -> Result<()>;

    /// Gives a page of the audit log, newest first, from below the row `before`.
    async fn audit(&self, before: Option<i64>) -> Result<Vec<Typed>>;
}

#[async_trait]
pub trait PushApi: Send + Sync {
    /// `None` ends the device's subscription. `origin` is where the device opens Perch.
    async fn subscribe(&self, device: &Device, subscription: Option<PushSubscription>, origin: &str) -> Result<()>;

    async fn test(&self, device: &Device) -> Result<()>;

    /// Answers through a notification, which can only do what it offered.
    async fn reply(&self, device: &Device, token: &str, action: &str, text: Option<String>) -> Result<Receipt>;
}
