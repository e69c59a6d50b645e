//! Builds the parts of `perch-inbox`.

use std::sync::Arc;

use perch_inbox::{
    Asks, AuditLog, HeldMessages, Interrupted, Notices, Notifier, PaneAsks, PaneInput, Presence, Pusher, Questions,
    Waits,
};

use crate::{Base, StartError};

pub(crate) struct InboxParts {
    pub audit: AuditLog,
    pub notices: Notices,
    pub held: HeldMessages,
    pub interrupted: Interrupted,
    pub input: PaneInput,
    pub questions: Questions,
    pub asks: Asks,
    pub notifier: Notifier,
    pub push_key: String,
}

impl InboxParts {
    pub async fn build(base: &Base) -> Result<Self, StartError> {
        let Base { configs, store, panes, .. } = base;
        let sender = perch_push::Sender::open(configs.places())?;
        let push_key = sender.public_key();
        let audit = AuditLog::new(store.audit.clone());
        let notices = Notices::load(store.notices.clone()).await?;
        let held = HeldMessages::resume(store, panes.clone(), audit.clone(), notices.clone()).await?;
        let interrupted = Interrupted::load(store.running.clone(), panes.clone()).await?;
        let input = PaneInput::new(panes.clone(), audit.clone(), held.clone());

        // A new source of asks is added to this list, and to nothing else.
        let questions = Questions::new(audit.clone());
        let of_panes = PaneAsks { panes: panes.clone(), input: input.clone() };
        let asks = Asks::new(vec![Arc::new(questions.clone()), Arc::new(of_panes)]);

        let waits = Waits {
            asks: asks.clone(),
            notices: notices.clone(),
            panes: panes.clone(),
            configs: configs.clone(),
            chats: Default::default(),
        };
        let pusher = Pusher::new(store.push.clone(), sender, waits.clone());
        let notifier = Notifier { store: store.push.clone(), waits, presence: Presence::default(), pusher };
        Ok(Self { audit, notices, held, interrupted, input, questions, asks, notifier, push_key })
    }
}
