//! Requests about the chat, stored chats, models, memory and schedules.

use perch_agent::new_id;
use perch_config::Model;
use perch_llm::Request as ModelRequest;
use perch_protocol::{
    ChatChange, Entry, EventBody, Origin, Problem, ProblemCode, Reasoning, ScheduleSpec, Task, limits,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Scope, refusal};
use crate::chat::files::temporary_folder_of;
use crate::chat::root_of;
use crate::check_text;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Info,
    McpServers,
    Documents {
        query: perch_config::DocumentQuery,
    },
    Messages {
        id: Option<String>,
    },
    Prompt {
        text: String,
    },
    AddContext {
        text: String,
    },
    Change {
        change: ChatChange,
    },
    Compact {
        focus: Option<String>,
    },
    NewChat,
    Plan {
        tasks: Vec<Task>,
    },
    Get {
        key: String,
    },
    Set {
        key: String,
        #[serde(default)]
        value: Value,
    },
    Chats,
    Resolve {
        id: Option<String>,
    },
    Models,
    CheckModel {
        model: Option<String>,
        reasoning: Option<Reasoning>,
    },
    Complete {
        prompt: String,
        system: Option<String>,
        model: Option<String>,
        reasoning: Option<Reasoning>,
        schema: Option<Value>,
    },
    Notes {
        query: Option<String>,
    },
    SaveNote {
        name: String,
        text: String,
    },
    DeleteNote {
        name: String,
    },
    Schedules,
    AddSchedule {
        name: String,
        spec: ScheduleSpec,
    },
    RemoveSchedule {
        name: String,
    },
}

impl Scope<'_> {
    pub(super) async fn about_the_chat(&self, request: Request) -> Reply {
        let (chats, store, agent) = (&self.chats, &self.chats.0.store, &self.setting.persona.name);
        Ok(match request {
            Request::Info => self.info().await?,
            Request::McpServers => chats.mcp_report(&self.setting.config).await,
            Request::Documents { query } => {
                let found = self.setting.config.documents(self.header().project.as_ref(), &query);
                json!({"items": found.items, "problems": found.problems})
            }
            Request::Messages { id } => self.messages(id).await?,
            Request::Prompt { .. } if self.caller.in_turn => {
                return Err(refusal("A turn cannot wait for another turn of its own chat."));
            }
            Request::Prompt { text } => json!(self.prompt(text).await?),
            Request::AddContext { text } => self.record(EventBody::Context { text }).await?,
            Request::Change { change } => json!(chats.change(self.session()?, change).await?),
            Request::Compact { focus } => json!(
                chats
                    .0
                    .agent
                    .compact(&*chats.setting(self.session()?).await?, &focus.unwrap_or_default())
                    .await?
                    .is_some()
            ),
            Request::NewChat => json!(chats.create_after(&store.chat(self.session()?).await?).await?),
            Request::Plan { tasks } => self.record(EventBody::Plan { tasks }).await?,
            Request::Get { key } => store.state(self.session()?, &key).await?,
            Request::Set { key, value } => self.record(EventBody::State { key, value }).await?,
            Request::Chats => json!(chats.list().await?),
            Request::Resolve { id } => {
                json!(store.chat(&chats.resolve(id.as_deref(), &self.header().cwd).await?).await?.summary)
            }
            Request::Models => {
                let config = &self.setting.config;
                let models: Vec<Value> =
                    config.model_names().iter().filter_map(|name| config.model(name).ok()).map(describe).collect();
                json!({"models": models, "providers": config.providers.keys().collect::<Vec<_>>()})
            }
            Request::CheckModel { model, reasoning } => describe(self.model(model.as_deref(), reasoning).await?),
            Request::Complete { prompt, system, model, reasoning, schema } => {
                let model = self.model(model.as_deref(), reasoning).await?;
                let request =
                    ModelRequest { reasoning, schema, ..ModelRequest::single(system.unwrap_or_default(), prompt) };
                let answer = chats
                    .0
                    .llm
                    .complete(&model, &request)
                    .await
                    .map_err(|error| ProblemCode::Unavailable.because(error))?;
                if self.session().is_ok() {
                    chats.0.agent.spend(self.header(), &model, answer.usage).await?;
                }
                json!({"text": answer.text, "value": answer.json::<Value>().ok()})
            }
            Request::Notes { query: None } => json!(chats.notes(agent).await?),
            Request::Notes { query: Some(query) } => {
                store.recall(agent, &query, 10).await?.into_iter().map(|(note, _)| json!(note)).collect()
            }
            Request::SaveNote { name, text } => json!(chats.save_note(agent, &name, &text).await?),
            Request::DeleteNote { name } => json!(chats.delete_note(agent, &name).await?),
            Request::Schedules => json!(chats.schedules().await?),
            Request::AddSchedule { name, mut spec } => {
                // It may outlive this chat, and must not then run as another agent or in another folder.
                spec.cwd.get_or_insert_with(|| self.header().cwd.clone());
                spec.agent.get_or_insert_with(|| self.header().agent.clone());
                json!(chats.add_schedule(&name, spec, self.session().ok().cloned()).await?)
            }
            Request::RemoveSchedule { name } => json!(chats.remove_schedule(&name).await?),
        })
    }

    pub(super) async fn record(&self, event: EventBody) -> Reply {
        if json!(event).to_string().len() > limits::STATE_BYTES {
            return Err(refusal("This is larger than the 1 MiB that can be kept in a chat at once."));
        }
        self.chats.0.agent.record(self.session()?, &[event]).await?;
        Ok(Value::Null)
    }

    /// The named model or else the chat's, provided that it has the level.
    pub(super) async fn model(&self, name: Option<&str>, level: Option<Reasoning>) -> Result<Model, Problem> {
        let model = match (name.filter(|name| !name.is_empty()), self.session()) {
            (Some(name), _) => self.setting.config.model(name)?,
            (None, Ok(session)) => self.chats.setting(session).await?.models()?.0,
            (None, Err(_)) => self.setting.models()?.0,
        };
        level.map(|level| model.check_level(level)).transpose()?;
        Ok(model)
    }

    async fn info(&self) -> Reply {
        let header = self.header();
        let mut info = json!({"cwd": header.cwd, "project": header.project, "agent": header.agent, "temp": temporary_folder_of(root_of(header))?});
        if let (Ok(session), Some(fields)) = (self.session(), info.as_object_mut()) {
            let status = self.chats.status(session).await?;
            let more = json!({
                "id": session, "short_id": status.short_id, "parent": header.parent, "title": status.chat.title,
                "model": status.model, "reasoning": status.reasoning, "mode": status.mode, "messages": status.totals.messages,
                "usage": status.totals.usage, "cost": status.totals.cost, "context_tokens": status.totals.context_tokens,
                "context_window": status.context_window,
            });
            fields.extend(more.as_object().cloned().unwrap_or_default());
        }
        Ok(info)
    }

    async fn messages(&self, id: Option<String>) -> Reply {
        let session = match id {
            Some(id) => self.chats.resolve(Some(&id), &self.header().cwd).await?,
            None => self.session()?.clone(),
        };
        let events = self.chats.0.store.events(&session, 0, u32::MAX).await?.into_iter();
        let messages = events.filter_map(|event| match event.body {
            EventBody::User(entry) => Some(json!({"role": "user", "text": entry.text})),
            EventBody::Assistant(reply) => Some(json!({"role": "assistant", "text": reply.text, "model": reply.model})),
            EventBody::Tool(result) => {
                Some(json!({"role": "tool", "text": result.text, "name": result.tool, "arguments": result.arguments}))
            }
            EventBody::Context { text } => Some(json!({"role": "context", "text": text})),
            _ => None,
        });
        Ok(messages.collect())
    }

    async fn prompt(&self, text: String) -> Result<String, Problem> {
        check_text(&text)?;
        let (agent, session) = (&self.chats.0.agent, self.session()?);
        let entry = Entry { text, origin: Origin::Command { name: self.caller.name.clone() }, ..Entry::default() };
        let ended = agent.wait(session, &agent.send(session, &new_id(), entry).await?).await?;
        ended.outcome.failure().map_or(Ok(ended.reply.clone()), |reason| Err(refusal(reason)))
    }
}

fn describe(model: Model) -> Value {
    json!({"name": model.name, "id": model.id, "levels": model.levels(), "context_window": model.context_window})
}
