//! One step of a turn: a reply from the model, after any retries, fallbacks and compactions.

use perch_config::Model;
use perch_llm::{Answer, LlmError, Request, Stop};
use perch_protocol::{ChatHeader, EventBody, Reply, Usage, format_duration};
use tokio::time::sleep;

use crate::turn::{Halt, Turn};
use crate::{Agent, prompt};

const COMPACTIONS_IN_A_STEP: u8 = 2;

impl Turn<'_> {
    pub async fn ask(&mut self) -> Result<Reply, Halt> {
        let mut retries = 0;
        let mut compactions = 0;
        let mut hops = Vec::new();
        loop {
            let mut answer = Answer::default();
            let error = match self.stop.run_until_cancelled(self.stream(&mut answer)).await {
                Some(Ok(())) => return self.keep(answer).await,
                Some(Err(error)) if answer.text.is_empty() => error,
                // What the user has seen stays, and is not said a second time by another try.
                cut_short => {
                    if !answer.is_empty() {
                        self.keep(answer).await?;
                    }
                    return Err(cut_short
                        .and_then(Result::err)
                        .map_or(Halt::Stopped, |error| Halt::Failed(error.to_string())));
                }
            };
            if !answer.is_empty() {
                self.fallbacks.clear();
            }
            if matches!(error, LlmError::Overflow(_)) && compactions < COMPACTIONS_IN_A_STEP && self.compact().await? {
                compactions += 1;
                continue;
            }
            let name = &self.model.name;
            let allowed = self.context.config.defaults.retries;
            let reason = error.to_string().trim_end_matches(['.', '?']).to_owned();
            if let Some(delay) = error.retry_delay(retries)
                && retries < allowed
            {
                retries += 1;
                self.warn(format!(
                    "{name} failed: {reason}. Retry {retries} of {allowed} in {}.",
                    format_duration(delay)
                ))
                .await?;
                self.stop.run_until_cancelled(sleep(delay)).await.ok_or(Halt::Stopped)?;
                continue;
            }
            hops.push(format!("{name} failed: {reason}."));
            if self.fallbacks.is_empty() {
                return Err(Halt::Failed(hops.join(" ")));
            }
            self.model = self.fallbacks.remove(0);
            retries = 0;
            self.warn(format!("Model fallback. {} Answering with {}.", hops.join(" "), self.model.name)).await?;
        }
    }

    async fn stream(&self, answer: &mut Answer) -> Result<(), LlmError> {
        let request = Request { messages: prompt::messages(&self.events), ..self.request.clone() };
        self.chat.live.send_modify(|live| live.settle(self.events.last().map_or(0, |event| event.seq)));
        let show = |answer: &Answer| {
            self.chat.live.send_if_modified(|live| {
                let text = answer.text.get(live.reply.len()..).unwrap_or_default();
                let thinking = answer.thinking.get(live.thinking.len()..).unwrap_or_default();
                live.reply += text;
                live.thinking += thinking;
                !text.is_empty() || !thinking.is_empty()
            });
        };
        self.agent.0.llm.stream(&self.model, &request, answer, show).await
    }

    async fn keep(&mut self, answer: Answer) -> Result<Reply, Halt> {
        let warning = match &answer.stop {
            Some(Stop::Length) => Some("The reply ends here because the model reached its length limit.".to_owned()),
            Some(Stop::Other(reason)) => Some(format!("The provider ended the reply: {reason}.")),
            Some(Stop::Finished) if answer.text.is_empty() && answer.calls.is_empty() => {
                Some("The model's reply was empty.".to_owned())
            }
            Some(Stop::Finished) | None => None,
        };
        // If the history has changed meanwhile, the reply's signature would be checked against one that it never saw.
        let overtaken = self.catch_up().await?;
        let Answer { text, thinking, calls, native, usage, .. } = answer;
        let model = self.model.name.clone();
        let cost = self.model.cost(usage);
        let native = if overtaken { None } else { native };
        let reply = Reply { text, thinking, calls, model, usage, cost, native };
        let events: Vec<EventBody> = std::iter::once(EventBody::Assistant(reply.clone()))
            .chain(warning.map(|text| EventBody::Warning { text }))
            .collect();
        self.agent.record(&self.chat.id, &events).await?;
        if let Some(parent) = &self.context.chat.header.parent {
            self.agent.record(parent, &[spent(&self.model, usage)]).await?;
        }
        self.tell_parent(&reply.text);
        Ok(reply)
    }
}

impl Agent {
    /// Counts a call that is no reply, in its chat and in that chat's parent.
    pub async fn spend(&self, chat: &ChatHeader, model: &Model, usage: Usage) -> crate::Result<()> {
        for session in std::iter::once(&chat.id).chain(&chat.parent) {
            self.record(session, &[spent(model, usage)]).await?;
        }
        Ok(())
    }
}

fn spent(model: &Model, usage: Usage) -> EventBody {
    EventBody::Spent { model: model.name.clone(), usage, cost: model.cost(usage) }
}
