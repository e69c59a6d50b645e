//! The log of what was typed and answered, by whom, and how that went. It keeps no likely secret.

use std::sync::Arc;
use std::time::Duration;

use perch_panes::PaneError;
use perch_protocol::{Answer, Ask, AskKind, Card, Delivery, Device, Key, PaneId, Problem, Timestamp, Typed, clip};
use perch_screen::redact;
use perch_store::{AuditStore, Claim, Outcome, StoreError, Typing, until_stored};

use crate::backlog::{Backlog, Late};

const PAGE: u32 = 100;
const KEPT: Duration = Duration::from_secs(90 * 86_400);
const AUDITED_CHARS: usize = 1000;
const AUDITED_OPTIONS: usize = 50;

#[derive(Clone)]
pub struct AuditLog {
    store: AuditStore,
    backlog: Arc<Backlog>,
}

/// What the log knows of something that is about to be typed.
pub(crate) enum Entry<Row> {
    New(Row),
    /// Its `client_id` has been seen before, with this outcome and this reason for a failure.
    Repeat(Delivery, Option<String>),
}

impl AuditLog {
    pub fn new(store: AuditStore) -> Self {
        Self { store, backlog: Arc::default() }
    }

    /// Stores the rows that could not be stored in their time, as soon as that works. It never returns.
    pub async fn catch_up(self) {
        self.backlog.keep_storing(&self.store).await;
    }

    /// Records something that has been done already. `target` names the pane, the chat or the script.
    pub async fn record_done(&self, device: &Device, pane: Option<&PaneId>, target: &str, what: &str) {
        let done = Typing { delivery: Delivery::Confirmed, ..Typing::begun(&device.name, pane, target, what) };
        if let Err(error) = self.store.claim_in_haste(&done).await {
            tracing::warn!("the audit log is kept in memory for now: {error}");
            self.backlog.add(Late::Row(done));
        }
    }

    /// Does something that types nothing. Its row is written first, and counts as failed until `deed` has succeeded.
    pub async fn record<T>(
        &self,
        device: &Device,
        target: &str,
        what: &str,
        deed: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let begun = Typing::begun(&device.name, None, target, &describe_text(None, what));
        let reason = Some("It still runs, or Perch was stopped before its end.".to_owned());
        let claim = self.store.claim(&Typing { reason, ..begun }).await?;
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

    /// Adds a row before anything is typed, unless its `client_id` has one already.
    pub(crate) async fn claim(&self, typing: &Typing) -> Result<Entry<i64>, StoreError> {
        if let Some(first) = self.backlog.first_with_id_of(typing) {
            return Ok(Entry::Repeat(first.delivery, first.reason));
        }
        Ok(match self.store.claim(typing).await? {
            Claim::New(row) => Entry::New(row),
            Claim::Repeat(first) => Entry::Repeat(first.delivery, first.reason),
        })
    }

    /// Does the same, but goes on without a row if none can be written: a keystroke may be what stops a disk from
    /// filling.
    pub(crate) async fn claim_if_possible(&self, typing: &Typing) -> Result<Entry<Option<i64>>, StoreError> {
        if let Some(first) = self.backlog.first_with_id_of(typing) {
            return Ok(Entry::Repeat(first.delivery, first.reason));
        }
        let first = match self.store.claim_in_haste(typing).await {
            Ok(Claim::New(row)) => return Ok(Entry::New(Some(row))),
            Ok(Claim::Repeat(first)) => Some(first),
            Err(error) => {
                tracing::warn!("the audit log is kept in memory for now: {error}");
                if typing.client_id.is_some() { self.store.earlier(typing).await? } else { None }
            }
        };
        Ok(first.map_or(Entry::New(None), |first| Entry::Repeat(first.delivery, first.reason)))
    }

    /// Writes down how the typing went, now or as soon as that is possible.
    pub(crate) async fn finish(&self, row: Option<i64>, typing: Typing, result: &Result<Delivery, PaneError>) {
        let outcome = outcome_of(result);
        let typing = typing.ended(&outcome);
        match row {
            Some(row) if self.store.complete(row, &outcome).await.is_ok() => {}
            Some(row) => self.backlog.add(Late::Outcome { row, outcome, typing }),
            None => self.backlog.add(Late::Row(typing)),
        }
    }

    /// Does the same for a held message, for which nobody waits.
    pub(crate) async fn settle(&self, row: i64, result: &Result<Delivery, PaneError>) {
        let outcome = outcome_of(result);
        if let Err(error) = until_stored(|| self.store.complete(row, &outcome)).await {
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

fn outcome_of(result: &Result<Delivery, PaneError>) -> Outcome {
    match result {
        Ok(delivery) => Outcome { delivery: *delivery, reason: None, may_be_repeated: false },
        Err(error) => Outcome {
            delivery: Delivery::Failed,
            reason: Some(redact(&error.to_string(), None)),
            may_be_repeated: !error.may_have_typed(),
        },
    }
}

/// Describes what is about to be typed into a pane.
pub(crate) fn typing_into(card: &Card, device: &Device, what: &str, client_id: Option<String>) -> Typing {
    let target = format!("{} ({})", card.title(), card.place);
    Typing { client_id, ..Typing::begun(&device.name, Some(&card.id), &target, what) }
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
