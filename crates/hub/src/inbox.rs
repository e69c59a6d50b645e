//! Every open ask behind one list and one answer path, and the notices beside them.

use std::collections::HashMap;

use parking_lot::Mutex;
use perch_panes::{Action, PaneError};
use perch_protocol::{
    Answer, Ask, AskId, AskKind, AskOption, Delivery, Device, Effect, Problem, ProblemCode, Receipt, Timestamp, limits,
};
use perch_store::Typing;
use tokio::sync::oneshot;

use crate::typing::describe_answer;
use crate::{Hub, check_text, secret};

/// Where the answers to scripts' asks go.
#[derive(Default)]
pub(crate) struct Askers(Mutex<HashMap<AskId, oneshot::Sender<String>>>);

/// Takes an ask out of the inbox when its script stops waiting, for whatever reason.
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
            None => self.answer_script(device, &ask, answer, &what).await,
        }
    }

    /// Puts a script's question in the inbox, and returns the chosen label or the typed text.
    pub async fn ask(&self, prompt: String, labels: Vec<String>) -> Result<String, Problem> {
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
        let id = AskId::new(secret::token::<12>());
        let ask = Ask {
            id: id.clone(),
            kind,
            prompt,
            subject: None,
            takes_text: options.is_empty(),
            options,
            selected: None,
            pane: None,
            opened_at: Timestamp::now(),
        };

        let (sender, answer) = oneshot::channel();
        {
            let mut askers = self.0.askers.0.lock();
            if askers.len() >= limits::SCRIPT_ASKS {
                return Err(ProblemCode::TooManyRequests
                    .because(format!("{} questions from scripts are open already.", limits::SCRIPT_ASKS)));
            }
            askers.insert(id.clone(), sender);
        }
        let _withdrawal = Withdrawal(self, id);
        self.0.inbox.send_modify(|inbox| inbox.asks.push(ask));
        answer.await.map_err(|error| ProblemCode::Internal.because(error))
    }

    async fn answer_script(&self, device: &Device, ask: &Ask, answer: Answer, what: &str) -> Result<Receipt, Problem> {
        let text = match answer {
            Answer::Text(text) if ask.takes_text => Some(text),
            Answer::Options(chosen) if chosen.len() == 1 => {
                ask.options.get(chosen[0]).map(|option| option.label.clone())
            }
            _ => None,
        };
        let expected = if ask.takes_text {
            "This question takes text."
        } else {
            "This question takes exactly one of its options."
        };
        let text = text.ok_or_else(|| ProblemCode::BadRequest.because(expected))?;
        self.withdraw(&ask.id).and_then(|asker| asker.send(text).ok()).ok_or(PaneError::Stale)?;

        let typing = Typing {
            device: &device.name,
            pane: None,
            target: "A script",
            what,
            delivery: Delivery::Confirmed,
            client_id: None,
        };
        if let Err(error) = self.0.store.claim_typing(typing).await {
            tracing::error!("cannot add to the audit log: {error}");
        }
        Ok(Receipt { delivery: Delivery::Confirmed })
    }

    fn withdraw(&self, id: &AskId) -> Option<oneshot::Sender<String>> {
        let asker = self.0.askers.0.lock().remove(id)?;
        self.0.inbox.send_modify(|inbox| inbox.asks.retain(|ask| ask.id != *id));
        Some(asker)
    }

    pub async fn notify(&self, text: &str) -> Result<(), Problem> {
        check_words("The notice", text)?;
        self.0.store.add_notice(text).await?;
        self.load_notices().await
    }

    pub async fn dismiss_notice(&self, id: i64) -> Result<(), Problem> {
        self.0.store.remove_notice(id).await?;
        self.load_notices().await
    }

    pub(crate) async fn load_notices(&self) -> Result<(), Problem> {
        // One at a time, so that an older list cannot overwrite a newer.
        let _turn = self.0.loading_notices.lock().await;
        let notices = self.0.store.notices().await?;
        self.0.inbox.send_modify(|inbox| inbox.notices = notices);
        Ok(())
    }
}

fn check_words(what: &str, text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() || text.len() > limits::NOTICE_BYTES {
        return Err(
            ProblemCode::BadRequest.because(format!("{what} must have between 1 and {} bytes.", limits::NOTICE_BYTES))
        );
    }
    Ok(())
}
