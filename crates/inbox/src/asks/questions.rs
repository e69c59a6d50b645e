//! The asks of scripts, chats and extensions. Each has a caller in this process, who waits for its answer.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use perch_access::secret;
use perch_panes::PaneError;
use perch_protocol::{
    Answer, Ask, AskId, AskKind, AskOption, Delivery, Device, Effect, Problem, ProblemCode, Receipt, Timestamp, limits,
};
use perch_tasks::ticks;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use super::{AskSource, OpenAsk};
use crate::AuditLog;
use crate::audit::describe_answer;
use crate::notices::check_words;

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
        Self { id: AskId::new(secret::token::<12>()), opened_at: Timestamp::now(), prompt, options }
    }

    fn check(&self) -> Result<(), Problem> {
        check_words("The question", &self.prompt)?;
        for label in &self.options {
            check_words("An option", label)?;
        }
        if self.options.len() > limits::OPTIONS {
            let too_many = format!("A question can have at most {} options.", limits::OPTIONS);
            return Err(ProblemCode::BadRequest.because(too_many));
        }
        Ok(())
    }

    fn to_ask(&self) -> Ask {
        let option = |label: &String| AskOption {
            effect: perch_screen::effect(label, None),
            label: label.clone(),
            ..AskOption::default()
        };
        let options: Vec<AskOption> = self.options.iter().map(option).collect();
        let has = |effect| options.iter().any(|option| option.effect == effect);
        let kind = if options.is_empty() {
            AskKind::Question
        } else if has(Effect::Once) && has(Effect::Refuse) {
            AskKind::Approval
        } else {
            AskKind::Choice
        };
        let ask = Ask::new(self.id.clone(), kind, self.prompt.clone(), self.opened_at);
        Ask { takes_text: options.is_empty(), options, ..ask }
    }
}

#[derive(Clone)]
pub struct Questions {
    waiting: Arc<watch::Sender<Vec<Waiting>>>,
    audit: AuditLog,
}

struct Waiting {
    ask: Ask,
    answer_to: oneshot::Sender<Answer>,
}

/// Takes an ask out of the inbox when its caller stops waiting, for whatever reason.
struct Withdrawal<'a> {
    questions: &'a Questions,
    ask: AskId,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.questions.take(&self.ask);
    }
}

impl Questions {
    pub fn new(audit: AuditLog) -> Self {
        Self { waiting: Arc::default(), audit }
    }

    /// Puts a script's question in the inbox, and returns the chosen label or the typed text.
    pub async fn ask(&self, question: Question) -> Result<String, Problem> {
        question.check()?;
        Ok(match self.put(question.to_ask()).await? {
            Answer::Text(text) => text,
            chosen => question.options[chosen.options()[0]].clone(),
        })
    }

    /// Fails unless the user approves.
    pub async fn approve(&self, asker: &str, prompt: String, subject: String) -> Result<(), Problem> {
        let question = Question::new(prompt, vec!["Allow".to_owned(), "Deny".to_owned()]);
        let agent = Some(Box::new(perch_protocol::AgentAsk { name: asker.to_owned(), ..Default::default() }));
        let answer = self.put(Ask { subject: Some(subject), agent, ..question.to_ask() }).await?;
        (answer.options() == [0]).then_some(()).ok_or_else(|| ProblemCode::Forbidden.because("The user denied this."))
    }

    /// Replaces the view that an open ask shows.
    pub fn redraw(&self, id: &AskId, html: String) {
        self.waiting.send_if_modified(|waiting| {
            let about = waiting.iter_mut().find(|one| one.ask.id == *id).and_then(|one| one.ask.agent.as_mut());
            about.is_some_and(|about| about.html.replace(html) != about.html)
        });
    }

    /// Keeps an ask in the inbox until it is answered, with exactly one of its options or with text if it takes that.
    pub async fn put(&self, ask: Ask) -> Result<Answer, Problem> {
        let id = ask.id.clone();
        let (answer_to, answer) = oneshot::channel();
        let is_added = self.waiting.send_if_modified(|waiting| {
            let has_room = waiting.len() < limits::SCRIPT_ASKS;
            if has_room {
                waiting.push(Waiting { ask, answer_to });
            }
            has_room
        });
        if !is_added {
            let full = format!("{} questions from scripts and chats are open already.", limits::SCRIPT_ASKS);
            return Err(ProblemCode::TooManyRequests.because(full));
        }
        let _withdrawal = Withdrawal { questions: self, ask: id };
        answer.await.map_err(|error| ProblemCode::Internal.because(error))
    }

    /// Only one caller gets it, which is what makes an id good for one answer.
    fn take(&self, id: &AskId) -> Option<Waiting> {
        let mut taken = None;
        self.waiting.send_if_modified(|waiting| {
            taken = waiting.extract_if(.., |one| one.ask.id == *id).next();
            taken.is_some()
        });
        taken
    }
}

#[async_trait]
impl AskSource for Questions {
    fn open(&self) -> Vec<OpenAsk> {
        let open = |one: &Waiting| OpenAsk { ask: one.ask.clone(), asker: asker(&one.ask).to_owned(), may_push: true };
        self.waiting.borrow().iter().map(open).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.waiting.subscribe())
    }

    async fn answer(&self, device: &Device, ask: Ask, answer: Answer) -> Result<Receipt, Problem> {
        check_fit(&ask, &answer)?;
        let what = describe_answer(&ask, &answer);
        let waiting = self.take(&ask.id).ok_or(PaneError::Stale)?;
        waiting.answer_to.send(answer).map_err(|_| PaneError::Stale)?;
        self.audit.record_done(device, None, asker(&ask), &what).await;
        Ok(Receipt { delivery: Delivery::Confirmed })
    }
}

fn asker(ask: &Ask) -> &str {
    ask.agent.as_ref().map_or("A script", |agent| &agent.name)
}

fn check_fit(ask: &Ask, answer: &Answer) -> Result<(), Problem> {
    let fits = match answer {
        Answer::Text(_) => ask.takes_text,
        chosen => matches!(chosen.options(), [index] if *index < ask.options.len()),
    };
    if matches!(answer, Answer::Text(text) if text.trim().is_empty()) && ask.agent.is_none() {
        return Err(ProblemCode::BadRequest.because("The answer is empty."));
    }
    if !fits {
        let expected = if ask.options.is_empty() { "text" } else { "exactly one of its options" };
        return Err(ProblemCode::BadRequest.because(format!("This question takes {expected}.")));
    }
    Ok(())
}
