//! Every open ask behind one list and one answer path, and the notices beside them.

use std::collections::HashMap;

use parking_lot::Mutex;
use perch_panes::{Action, PaneError};
use perch_protocol::{
    Answer, Ask, AskId, AskKind, AskOption, Delivery, Device, Effect, Problem, ProblemCode, Receipt, Timestamp, limits,
};
use perch_store::{StoreError, Typing};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::typing::describe_answer;
use crate::{Hub, check_text, secret};

/// A script's question. The script makes its id, so that it is the same ask when it is put again after a restart.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    id: AskId,
    opened_at: Timestamp,
    prompt: String,
    options: Vec<String>,
}

impl Question {
    pub fn new(prompt: String, options: Vec<String>) -> Self {
        Self { id: new_ask_id(), opened_at: Timestamp::now(), prompt, options }
    }
}

/// Where the answers go, for all asks but those of panes.
#[derive(Default)]
pub(crate) struct Askers(Mutex<HashMap<AskId, oneshot::Sender<Answer>>>);

/// Takes an ask out of the inbox when its asker stops waiting, for whatever reason.
struct Withdrawal<'a>(&'a Hub, AskId);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.withdraw(&self.1);
    }
}

impl Hub {
    /// Oldest first.
    pub async fn asks(&self) -> Vec<Ask> {
        let mut asks: Vec<Ask> = self.cards().await.into_iter().filter_map(|card| card.ask).collect();
        asks.extend(self.0.inbox.borrow().asks.iter().cloned());
        asks.sort_by_key(|ask| ask.opened_at);
        asks
    }

    pub async fn answer(&self, device: &Device, id: AskId, answer: Answer) -> Result<Receipt, Problem> {
        if let Answer::Text(text) = &answer {
            check_text(text)?;
        }
        let ask = self.asks().await.into_iter().find(|ask| ask.id == id).ok_or(PaneError::Stale)?;
        let what = describe_answer(&ask, &answer);
        match &ask.pane {
            Some(pane) => {
                self.type_into(
                    device,
                    self.card(pane).await.map_err(|_| PaneError::Stale)?,
                    what,
                    Action::Answer { ask: id, answer },
                )
                .await
            }
            None => self.answer_asker(device, &ask, answer, &what).await,
        }
    }

    /// Puts a script's question in the inbox, and returns the chosen label or the typed text.
    pub async fn ask(&self, asked: Question) -> Result<String, Problem> {
        let Question { id, opened_at, prompt, options: labels } = asked;
        check_words("The question", &prompt)?;
        labels.iter().try_for_each(|label| check_words("An option", label))?;
        if labels.len() > limits::OPTIONS {
            return Err(
                ProblemCode::BadRequest.because(format!("A question can have at most {} options.", limits::OPTIONS))
            );
        }
        let options: Vec<AskOption> = labels
            .into_iter()
            .map(|label| AskOption { effect: perch_panes::effect(&label, None), label, ..AskOption::default() })
            .collect();
        let has = |effect| options.iter().any(|option| option.effect == effect);
        let kind = match options.len() {
            0 => AskKind::Question,
            _ if has(Effect::Once) && has(Effect::Refuse) => AskKind::Approval,
            _ => AskKind::Choice,
        };
        let ask =
            Ask { id, opened_at, takes_text: options.is_empty(), options: options.clone(), ..question(kind, prompt) };
        Ok(match self.put(ask).await? {
            Answer::Text(text) => text,
            Answer::Options(chosen) => options[chosen[0]].label.clone(),
        })
    }

    /// Keeps an ask in the inbox until it is answered, with one of its options or with text if it takes that.
    pub(crate) async fn put(&self, ask: Ask) -> Result<Answer, Problem> {
        let id = ask.id.clone();
        let (sender, answer) = oneshot::channel();
        {
            let mut askers = self.0.askers.0.lock();
            if askers.len() >= limits::SCRIPT_ASKS {
                return Err(ProblemCode::TooManyRequests
                    .because(format!("{} questions from scripts and chats are open already.", limits::SCRIPT_ASKS)));
            }
            askers.insert(id.clone(), sender);
        }
        let _withdrawal = Withdrawal(self, id);
        self.0.inbox.send_modify(|inbox| inbox.asks.push(ask));
        answer.await.map_err(|error| ProblemCode::Internal.because(error))
    }

    async fn answer_asker(&self, device: &Device, ask: &Ask, answer: Answer, what: &str) -> Result<Receipt, Problem> {
        let fits = match &answer {
            Answer::Text(_) => ask.takes_text,
            Answer::Options(chosen) => chosen.len() == 1 && chosen[0] < ask.options.len(),
        };
        if !fits {
            let expected = if ask.options.is_empty() { "text" } else { "exactly one of its options" };
            return Err(ProblemCode::BadRequest.because(format!("This question takes {expected}.")));
        }
        self.withdraw(&ask.id).and_then(|asker| asker.send(answer).ok()).ok_or(PaneError::Stale)?;

        let typing = Typing {
            device: &device.name,
            pane: None,
            target: ask.agent.as_ref().map_or("A script", |agent| &agent.name),
            what,
            delivery: Delivery::Confirmed,
            client_id: None,
        };
        if let Err(error) = self.0.store.claim_typing(typing).await {
            tracing::error!("cannot add to the audit log: {error}");
        }
        Ok(Receipt { delivery: Delivery::Confirmed })
    }

    fn withdraw(&self, id: &AskId) -> Option<oneshot::Sender<Answer>> {
        let asker = self.0.askers.0.lock().remove(id)?;
        self.0.inbox.send_modify(|inbox| inbox.asks.retain(|ask| ask.id != *id));
        Some(asker)
    }

    /// For scripts, agents and extensions, which may not fill the inbox without end.
    pub async fn notify(&self, text: &str) -> Result<(), Problem> {
        check_words("The notice", text)?;
        check_room_for_notice(self.0.inbox.borrow().notices.len())?;
        self.add_notice(text).await
    }

    /// For what Perch itself has to say, which is never refused.
    pub(crate) async fn add_notice(&self, text: &str) -> Result<(), Problem> {
        let (hub, text) = (self.clone(), text.to_owned());
        crate::to_the_end(async move {
            hub.0.store.add_notice(&text).await?;
            hub.load_notices().await
        })
        .await
    }

    pub async fn dismiss_notice(&self, id: i64) -> Result<(), Problem> {
        self.0.store.remove_notice(id).await?;
        Ok(self.load_notices().await?)
    }

    /// Notices that have come since this one stay, as the user has not seen them.
    pub async fn dismiss_notices_up_to(&self, id: i64) -> Result<(), Problem> {
        self.0.store.remove_notices_up_to(id).await?;
        Ok(self.load_notices().await?)
    }

    pub(crate) async fn load_notices(&self) -> Result<(), StoreError> {
        // One at a time, so that an older list cannot overwrite a newer.
        let _turn = self.0.loading_notices.lock().await;
        let notices = self.0.store.notices().await?;
        self.0.inbox.send_modify(|inbox| inbox.notices = notices);
        Ok(())
    }
}

/// A new ask, with no way to answer it yet.
pub(crate) fn question(kind: AskKind, prompt: String) -> Ask {
    Ask {
        id: new_ask_id(),
        kind,
        prompt,
        subject: None,
        partial: false,
        options: Vec::new(),
        selected: None,
        takes_text: false,
        pane: None,
        agent: None,
        opened_at: Timestamp::now(),
    }
}

fn new_ask_id() -> AskId {
    AskId::new(secret::token::<12>())
}

pub(crate) fn check_room_for_notice(waiting: usize) -> Result<(), Problem> {
    if waiting >= limits::NOTICES {
        let full = format!("{} notices wait in the inbox already. Dismiss some of them.", limits::NOTICES);
        return Err(ProblemCode::TooManyRequests.because(full));
    }
    Ok(())
}

fn check_words(what: &str, text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() || text.len() > limits::NOTICE_BYTES {
        return Err(
            ProblemCode::BadRequest.because(format!("{what} must have between 1 and {} bytes.", limits::NOTICE_BYTES))
        );
    }
    Ok(())
}
