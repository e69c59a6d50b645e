//! One turn: ask the model, run its calls, and again, until it has none.

use std::sync::Arc;

use perch_config::Model;
use perch_llm::Request;
use perch_protocol::{Entry, Event, EventBody, Origin, Outcome, Row, RowKind, SessionId, excerpt};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::live::Chat;
use crate::{Activity, Agent, AgentError, ChatContext, Ended, prompt};

/// Why a turn ends before the model is done.
pub(crate) enum Halt {
    Stopped,
    Failed(String),
    /// The config or the provider has failed, as it would for any other message.
    Unavailable(String),
    /// The store failed, so not even the failure can be recorded.
    Broken(AgentError),
}

impl<E: Into<AgentError>> From<E> for Halt {
    fn from(error: E) -> Self {
        match error.into() {
            error @ AgentError::Store(_) => Self::Broken(error),
            error => Self::Failed(error.to_string()),
        }
    }
}

pub(crate) struct Turn<'a> {
    pub agent: &'a Agent,
    pub chat: &'a Chat,
    pub stop: &'a CancellationToken,
    pub context: Arc<ChatContext>,
    pub model: Model,
    /// The models to try if `model` fails. The list is emptied once the turn has produced anything.
    pub fallbacks: Vec<Model>,
    /// The request that each step sends, without its messages.
    pub request: Request,
    /// The chat's events from the latest summary on.
    pub events: Vec<Event>,
    /// A child's row in its parent's chat.
    pub in_parent: Option<Activity>,
}

/// Runs one turn. `entries` holds the entry that starts it, and receives those that steer it.
/// Also returns whether the next turn would fail in the same way.
pub(crate) async fn run(
    agent: &Agent,
    chat: &Chat,
    entries: &mut Vec<Entry>,
    stop: &CancellationToken,
) -> crate::Result<(Ended, bool)> {
    let result = async {
        let begun = stop.run_until_cancelled(Turn::begin(agent, chat, &entries[0], stop)).await;
        match begun.ok_or(Halt::Stopped)? {
            Err(Halt::Failed(reason)) => Err(Halt::Unavailable(reason)),
            turn => turn?.steps(entries).await,
        }
    };
    let result = result.await;
    let would_fail_again = matches!(result, Err(Halt::Unavailable(_)));
    let (outcome, reply) = match result {
        Ok(reply) => (Outcome::Done, reply),
        Err(Halt::Stopped) => (Outcome::Stopped, String::new()),
        Err(Halt::Failed(reason) | Halt::Unavailable(reason)) => (Outcome::Failed { reason }, String::new()),
        Err(Halt::Broken(error)) => return Err(error),
    };
    Ok((Ended { outcome, reply }, would_fail_again))
}

impl<'a> Turn<'a> {
    async fn begin(agent: &'a Agent, chat: &'a Chat, entry: &Entry, stop: &'a CancellationToken) -> Result<Self, Halt> {
        let store = &agent.0.store;
        let tools = agent.tools();
        let record = store.chats.get(&chat.id).await?;
        tools.admit(&record.header).await;
        let config = agent.0.configs.fresh_for(record.header.project.as_ref()).await?;
        let context = Arc::new(ChatContext::new(record, config)?);
        let (model, fallbacks) = context.models()?;
        let (model, equipment) = futures::join!(agent.0.llm.as_listed(model), tools.equip(&context, entry));
        let equipment = equipment.map_err(Halt::Failed)?;

        let parent = match &context.chat.header.parent {
            Some(parent) => context.config.persona(&store.chats.get(parent).await?.header.agent).ok(),
            None => None,
        };
        let (system, unread) = context.system_prompt(parent.as_ref());
        let request = Request {
            system: std::iter::once(system).chain(equipment.instructions).collect::<Vec<_>>().join("\n\n"),
            tools: equipment.tools,
            reasoning: context.reasoning(),
            cache_key: Some(chat.id.to_string()),
            ..Request::default()
        };
        let in_parent = match &entry.origin {
            Origin::Brief { from, .. } => Some(agent.begin_activity(from, child_row(&chat.id, &context, entry))),
            _ => None,
        };
        let events = agent.0.histories.take(&chat.id, context.chat.totals.compacted_through);
        let mut turn = Self { agent, chat, stop, context, model, fallbacks, request, events, in_parent };
        turn.catch_up().await?;
        let warnings = turn.context.config.warnings().into_iter().chain(unread).chain(equipment.warnings);
        let mut opening = turn.new_warnings(warnings.chain(turn.warning_of_a_small_window()));
        let prefix = turn.prefix();
        let latest = turn.events.iter().rfind(|event| matches!(event.body, EventBody::Prefix { .. }));
        opening.extend(latest.is_none_or(|latest| latest.body != prefix).then_some(prefix));
        opening.extend(tools.companions(&turn.context, entry).await);
        opening.extend(agent.recall(&turn.context, &entry.text, prompt::visible(&turn.events).1).await?);
        agent.record_patiently(&chat.id, &opening).await?;
        Ok(turn)
    }

    /// Asks the model and runs its calls until it is done. Returns the turn's result.
    async fn steps(mut self, entries: &mut Vec<Entry>) -> Result<String, Halt> {
        let max_steps = self.context.config.defaults.max_steps;
        for _ in 0..max_steps {
            self.catch_up().await?;
            self.compact_if_near_the_window().await?;
            let reply = self.ask().await?;
            self.fallbacks.clear();
            if let Some(result) = self.run_calls(&reply.calls).await? {
                return Ok(result);
            }
            if !self.take_steering(entries).await? && reply.calls.is_empty() {
                return Ok(reply.text);
            }
        }
        Err(Halt::Failed(format!(
            "The turn reached its limit of {max_steps} steps (`defaults.max_steps`). Send a message to go on."
        )))
    }

    /// Reads the events that have been stored since. Returns whether one of them changes what the model sees.
    pub async fn catch_up(&mut self) -> Result<bool, Halt> {
        let after = self.events.last().map_or(self.context.chat.totals.compacted_through, |event| event.seq);
        let new = self.agent.0.store.log.events_with_images(&self.chat.id, after).await?;
        let matters =
            new.iter().any(|event| matches!(event.body, EventBody::Context { .. } | EventBody::Compacted { .. }));
        self.events.extend(new);
        Ok(matters)
    }

    /// Returns whether any message has joined the turn.
    async fn take_steering(&self, entries: &mut Vec<Entry>) -> Result<bool, Halt> {
        let store = &self.agent.0.store;
        let before = entries.len();
        // After a stop they stay in the queue, and get turns of their own.
        if self.stop.is_cancelled() {
            return Ok(false);
        }
        for open in
            store.queue.open_entries(&self.chat.id).await?.into_iter().filter(|open| !open.started && open.entry.steer)
        {
            if store.queue.start_entry(&self.chat.id, &open.entry).await? {
                self.agent.queue_changed(&self.chat.id, &open.entry.origin);
                let tools = self.agent.tools();
                let companions = self.stop.run_until_cancelled(tools.companions(&self.context, &open.entry)).await;
                entries.push(open.entry);
                self.agent.record_patiently(&self.chat.id, &companions.unwrap_or_default()).await?;
            }
        }
        Ok(entries.len() > before)
    }

    pub async fn warn(&self, text: String) -> Result<(), Halt> {
        self.agent.record_patiently(&self.chat.id, &[EventBody::Warning { text }]).await?;
        Ok(())
    }

    pub fn tell_parent(&self, doing: &str) {
        if let Some(activity) = &self.in_parent
            && !doing.trim().is_empty()
        {
            let step = excerpt(doing, 120);
            activity.add_output(&format!("{step}\n"));
            activity.update(|row| row.summary = step);
        }
    }

    pub fn new_warnings(&self, warnings: impl Iterator<Item = String>) -> Vec<EventBody> {
        let warnings = warnings.map(|text| EventBody::Warning { text });
        warnings.filter(|warning| self.events.iter().all(|event| event.body != *warning)).collect()
    }

    pub fn prefix(&self) -> EventBody {
        let Request { system, tools, .. } = &self.request;
        let hash = Sha256::new().chain_update(system).chain_update(serde_json::to_vec(tools).unwrap_or_default());
        let names = tools.iter().map(|tool| tool.name.clone()).collect();
        EventBody::Prefix { system: system.clone(), tools: names, digest: format!("{:x}", hash.finalize()) }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.agent.0.histories.keep(&self.chat.id, std::mem::take(&mut self.events));
    }
}

fn child_row(child: &SessionId, context: &ChatContext, brief: &Entry) -> Row {
    let title = context.persona.name.clone();
    let summary = excerpt(&brief.text, 120);
    Row { kind: RowKind::Child, title, summary, child: Some(child.clone()), ..Row::default() }
}
