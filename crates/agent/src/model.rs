//! One step of a turn: a reply from the model, after any retries, fallbacks and compactions.

use std::time::Duration;

use perch_config::Model;
use perch_llm::{Answer, LlmError, Request, Stop};
use perch_protocol::{ChatChange, ChatHeader, EventBody, Reply, Timestamp, Usage, format_duration};
use tokio::time::sleep;

use crate::turn::{Halt, Turn};
use crate::{Agent, prompt};

/// A request that is still too long after this many fails its turn.
const COMPACTIONS_IN_A_STEP: u8 = 2;
/// Browsers are told this often that a provider is still sending what they do not show.
const HEARTBEAT: Duration = Duration::from_secs(2);

impl Turn<'_> {
    pub async fn ask(&mut self) -> Result<Reply, Halt> {
        let mut retries = 0;
        let mut compactions = 0;
        let mut hops = Vec::new();
        loop {
            let mut answer = Answer::default();
            let error = match self.stop.run_until_cancelled(self.stream(&mut answer)).await {
                Some(Ok(())) => return self.take_whole(answer).await,
                Some(Err(error)) => error,
                None => {
                    self.keep_part(answer).await?;
                    return Err(Halt::Stopped);
                }
            };
            if !answer.is_empty() {
                self.fallbacks.clear();
            }
            if self.make_room(&error, compactions).await? {
                compactions += 1;
                continue;
            }
            let failure = format!("{} failed: {}.", self.model.name, error.to_string().trim_end_matches(['.', '?']));
            let allowed = self.context.config.defaults.retries;
            if let Some(delay) = error.retry_delay(retries).filter(|_| retries < allowed) {
                retries += 1;
                let notice = format!("{failure} Retry {retries} of {allowed} in {}.", format_duration(delay));
                self.prepare_retry(answer, notice).await?;
                self.stop.run_until_cancelled(sleep(delay)).await.ok_or(Halt::Stopped)?;
                continue;
            }
            hops.push(failure);
            if self.fallbacks.is_empty() {
                self.keep_part(answer).await?;
                if !self.is_about_what_was_said(&error).await? {
                    return Err(Halt::Unavailable(hops.join(" ")));
                }
                self.set_aside_since(self.first_unanswered()).await?;
                return Err(Halt::Failed(hops.join(" ")));
            }
            self.model = self.agent.as_last_listed(self.fallbacks.remove(0));
            retries = 0;
            self.warn(format!("Model fallback. {} Answering with {}.", hops.join(" "), self.model.name)).await?;
        }
    }

    /// Returns whether the chat was compacted, so that another try may succeed.
    async fn make_room(&mut self, error: &LlmError, compactions: u8) -> Result<bool, Halt> {
        if matches!(error, LlmError::Overflow(_)) {
            return Ok(compactions < COMPACTIONS_IN_A_STEP && self.compact().await?);
        }
        if compactions > 0 || !error.is_refusal() || !self.may_be_about_size().await? {
            return Ok(false);
        }
        match self.compact().await {
            // That was a guess, so the provider's own words are the ones to report.
            Err(Halt::Failed(_)) => Ok(false),
            other => other,
        }
    }

    /// An empty account and a wrong key are refused with the same statuses as a message is.
    async fn is_about_what_was_said(&self, error: &LlmError) -> Result<bool, Halt> {
        let may_be = error.is_refusal() || matches!(error, LlmError::Status { status: 403, .. });
        Ok(matches!(error, LlmError::Overflow(_)) || may_be && self.takes("Say OK.".to_owned()).await?)
    }

    /// What the user has seen stays in the chat, but the model starts afresh.
    async fn prepare_retry(&mut self, broken: Answer, notice: String) -> Result<(), Halt> {
        if broken.text.is_empty() {
            return self.warn(notice).await;
        }
        let (_, seq) = self.keep(broken).await?;
        self.agent.record_patiently(&self.chat.id, &[EventBody::SetAside { after: seq - 1, reason: notice }]).await?;
        self.catch_up().await.map(drop)
    }

    fn first_unanswered(&self) -> Option<u64> {
        prompt::unanswered(&self.events).first().map(|event| event.seq)
    }

    /// What the provider has refused would otherwise go out again with every later message.
    async fn set_aside_since(&self, first: Option<u64>) -> Result<(), Halt> {
        let Some(first) = first else { return Ok(()) };
        let reason = "What came since the last reply is set aside, so that your next message goes without it.";
        self.agent
            .record_patiently(&self.chat.id, &[EventBody::SetAside { after: first - 1, reason: reason.to_owned() }])
            .await?;
        Ok(())
    }

    async fn stream(&self, answer: &mut Answer) -> Result<(), LlmError> {
        let request = Request { messages: prompt::messages(&self.events), ..self.request.clone() };
        self.chat.live.send_modify(|live| {
            live.settle(self.events.last().map_or(0, |event| event.seq));
            live.heard_at = Some(Timestamp::now());
        });
        let show = |answer: &Answer| {
            self.chat.live.send_if_modified(|live| {
                let text = answer.text.get(live.reply.len()..).unwrap_or_default();
                let thinking = answer.thinking.get(live.thinking.len()..).unwrap_or_default();
                live.reply += text;
                live.thinking += thinking;
                let now = Timestamp::now();
                let is_due = live.heard_at.is_none_or(|at| now.since(at) >= HEARTBEAT);
                if is_due {
                    live.heard_at = Some(now);
                }
                is_due || !text.is_empty() || !thinking.is_empty()
            });
        };
        let result = self.agent.0.llm.stream_with_recovery(&self.model, &request, answer, show).await;
        if result.is_err() {
            self.chat.live.send_modify(|live| live.heard_at = None);
        }
        result
    }

    /// Stores an answer that has come to its end. One that the model has not finished fails the turn.
    async fn take_whole(&mut self, mut answer: Answer) -> Result<Reply, Halt> {
        let stop = answer.stop.clone();
        let asked_from = self.first_unanswered();
        let mut warnings = std::mem::take(&mut answer.warnings);
        warnings.extend(self.warning_of_a_cut_prompt(answer.usage));
        let mut events = self.new_warnings(warnings.into_iter());
        events.extend(answer.voids_signatures.then(|| self.prefix()));
        // The user may have chosen a model meanwhile, which must not be overruled.
        let is_overtaken = self.catch_up().await?;
        answer.native.take_if(|_| is_overtaken);
        events.extend(self.choice_of_model());
        self.agent.record_patiently(&self.chat.id, &events).await?;
        let (reply, _) = self.keep(answer).await?;

        let failure = match stop {
            Some(Stop::Length) => "The reply ends here because the model reached its length limit.".to_owned(),
            Some(ref stop @ Stop::Other(ref reason)) if stop.is_objection() => {
                self.set_aside_since(asked_from).await?;
                format!("The model or its provider has refused to answer ({reason}).")
            }
            Some(Stop::Other(reason)) => {
                format!("The provider ended the reply before the model had finished: {reason}.")
            }
            Some(Stop::Finished) | None => {
                if reply.text.is_empty() && reply.calls.is_empty() {
                    self.warn("The model's reply was empty.".to_owned()).await?;
                }
                return Ok(reply);
            }
        };
        Err(Halt::Failed(failure))
    }

    /// Once the default model has answered in a chat, that chat keeps it when the default changes.
    fn choice_of_model(&self) -> Option<EventBody> {
        let chat = &self.context.chat;
        let follows_default = chat.summary.model.is_none() && self.context.persona.model.is_none();
        let is_default = self.context.models().is_ok_and(|(model, _)| model.name == self.model.name);
        let has_chosen = |body: &EventBody| matches!(body, EventBody::Changed(ChatChange { model: Some(_), .. }));
        let is_open = chat.header.parent.is_none() && !self.events.iter().any(|event| has_chosen(&event.body));
        let change = || ChatChange { model: Some(self.model.name.clone()), ..ChatChange::default() };
        (follows_default && is_default && is_open).then(|| EventBody::Changed(change()))
    }

    async fn keep_part(&mut self, answer: Answer) -> Result<(), Halt> {
        if answer.is_empty() { Ok(()) } else { self.keep(answer).await.map(drop) }
    }

    /// Stores a reply, and gives it with the number of its event.
    async fn keep(&mut self, answer: Answer) -> Result<(Reply, u64), Halt> {
        // If the history has changed meanwhile, the reply's signature would be checked against one that it never saw.
        let overtaken = self.catch_up().await?;
        let Answer { text, thinking, calls, native, usage, .. } = answer;
        let model = self.model.name.clone();
        let cost = self.model.cost(usage);
        let native = if overtaken { None } else { native };
        let reply = Reply { text, thinking, calls, model, usage, cost, native };
        let seq = self.agent.record_patiently(&self.chat.id, &[EventBody::Assistant(reply.clone())]).await?;
        if let Some(parent) = &self.context.chat.header.parent {
            self.agent.record_patiently(parent, &[spent(&self.model, usage)]).await?;
        }
        self.tell_parent(&reply.text);
        Ok((reply, seq))
    }
}

impl Agent {
    /// Counts a call that is no reply, in its chat and in that chat's parent.
    pub async fn spend(&self, chat: &ChatHeader, model: &Model, usage: Usage) -> crate::Result<()> {
        for session in std::iter::once(&chat.id).chain(&chat.parent) {
            self.record_patiently(session, &[spent(model, usage)]).await?;
        }
        Ok(())
    }
}

fn spent(model: &Model, usage: Usage) -> EventBody {
    EventBody::Spent { model: model.name.clone(), usage, cost: model.cost(usage) }
}
