//! The log of what was typed and answered, by whom, and how that went. It keeps no likely secret.

use std::time::Duration;

use perch_panes::PaneError;
use perch_protocol::{Answer, Ask, AskKind, Card, Delivery, Device, Key, PaneId, Problem, Timestamp, Typed, clip};
use perch_screen::redact;
use perch_store::{AuditStore, Claim, StoreError, Typing};

const PAGE: u32 = 100;
const KEPT: Duration = Duration::from_secs(90 * 86_400);
const AUDITED_CHARS: usize = 1000;
const AUDITED_OPTIONS: usize = 50;

#[derive(Clone)]
pub struct AuditLog {
    store: AuditStore,
}

impl AuditLog {
    pub fn new(store: AuditStore) -> Self {
        Self { store }
    }

    /// Records something that has been done already. `target` names the pane, the chat or the script.
    pub async fn record_done(
        &self,
        device: &Device,
        pane: Option<&PaneId>,
        target: &str,
        what: &str,
    ) -> Result<(), StoreError> {
        let done = Typing { device: &device.name, pane, target, what, delivery: Delivery::Confirmed, client_id: None };
        self.store.claim(done).await?;
        Ok(())
    }

    /// Does something that types nothing. Its row is written first, and counts as failed until `deed` has succeeded.
    pub async fn record<T>(
        &self,
        device: &Device,
        target: &str,
        what: &str,
        deed: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let what = &describe_text(None, what);
        let row =
            Typing { device: &device.name, pane: None, target, what, delivery: Delivery::Failed, client_id: None };
        let claim = self.store.claim(row).await?;
        let result = deed.await;
        if let Claim::New(row) = claim {
            let stored = match &result {
                Ok(_) => self.store.settle(row, Delivery::Confirmed, None).await,
                Err(problem) => self.fail(row, &describe_text(None, &problem.message)).await,
            };
            if let Err(error) = stored {
                tracing::error!("cannot finish an entry of the audit log: {error}");
            }
        }
        result
    }

    /// Adds a row before anything is typed, unless `client_id` has one already.
    pub(crate) async fn claim(
        &self,
        device: &Device,
        card: &Card,
        what: &str,
        client_id: Option<&str>,
    ) -> Result<Claim, StoreError> {
        let target = format!("{} ({})", card.title(), card.place);
        // It counts as failed until it is known to have worked, which is what a crash should leave.
        let delivery = Delivery::Failed;
        let typing = Typing { device: &device.name, pane: Some(&card.id), target: &target, what, delivery, client_id };
        self.store.claim(typing).await
    }

    /// Writes down how a claimed row went. A failure is only logged, since what happened in the pane matters more.
    pub(crate) async fn settle(&self, row: i64, result: &Result<Delivery, PaneError>) {
        let stored = match result {
            Ok(delivery) => self.store.settle(row, *delivery, None).await,
            Err(error) if error.may_have_typed() => self.fail(row, &error.to_string()).await,
            Err(error) => self.store.refuse(row, &redact(&error.to_string(), None)).await,
        };
        if let Err(error) = stored {
            tracing::error!("cannot finish an entry of the audit log: {error}");
        }
    }

    pub(crate) async fn fail(&self, row: i64, reason: &str) -> Result<(), StoreError> {
        self.store.settle(row, Delivery::Failed, Some(reason)).await
    }

    pub(crate) async fn page(&self, before: Option<i64>) -> Result<Vec<Typed>, StoreError> {
        self.store.list(before, PAGE).await
    }

    pub async fn forget_old_rows(&self) -> Result<(), StoreError> {
        self.store.prune(Timestamp::now() - KEPT).await
    }
}

/// `ask` is what the pane was asking when the text was typed.
pub(crate) fn describe_text(ask: Option<&Ask>, text: &str) -> String {
    if ask.is_some_and(|ask| ask.kind == AskKind::Secret) {
        return "(a secret)".to_owned();
    }
    // More is searched than is kept, so that a secret across the cut is still recognised.
    let start = clip(text, 2 * AUDITED_CHARS);
    clip(&redact(&start, None), AUDITED_CHARS)
}

/// Letters that are typed one by one cannot be searched for secrets, so only those for a menu are kept.
pub(crate) fn describe_keys(ask: Option<&Ask>, keys: &[Key]) -> String {
    let is_menu = ask.is_some_and(|ask| !ask.options.is_empty());
    let show = |key: &Key| match key {
        Key::Char(_) if !is_menu => "•".to_owned(),
        _ => key.to_string(),
    };
    format!("Keys: {}", keys.iter().map(show).collect::<Vec<_>>().join(" "))
}

pub(crate) fn describe_answer(ask: &Ask, answer: &Answer) -> String {
    let given = match answer {
        Answer::Text(text) => describe_text(Some(ask), text),
        Answer::Refusal { option, reason } => {
            let label = ask.options.get(*option).map_or("", |option| &option.label);
            format!("{label}: {}", describe_text(None, reason))
        }
        Answer::Options(chosen) => {
            let options = chosen.iter().filter_map(|index| ask.options.get(*index)).take(AUDITED_OPTIONS);
            options.map(|option| option.label.as_str()).collect::<Vec<_>>().join(", ")
        }
    };
    let mut description = format!("{} → {given}", describe_text(None, &ask.prompt));
    if let Some(subject) = &ask.subject {
        description += &format!("\n{}", describe_text(None, subject));
    }
    description
}
