//! Requests about children, and questions to other chats.

use futures::future::select_all;
use perch_agent::{Ended, new_id};
use perch_permit::Action;
use perch_protocol::{ChatChange, ChatHeader, Entry, EntryId, Origin, Outcome, Persona, Problem, Reasoning, SessionId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Scope, refusal};
use crate::chat::manage::changed;
use crate::check_text;
use crate::worktrees::add_worktree;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Profiles,
    Spawn(Box<Spawn>),
    Await { job: Job },
    First { jobs: Vec<Job> },
    Cancel { job: Job },
    AskChat { id: String, text: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spawn {
    prompt: String,
    agent: Option<String>,
    profile: Option<Persona>,
    id: Option<SessionId>,
    model: Option<String>,
    reasoning: Option<Reasoning>,
    schema: Option<Value>,
    branch: Option<String>,
    #[serde(default)]
    background: bool,
}

#[derive(Deserialize)]
pub(super) struct Job {
    id: SessionId,
    entry: EntryId,
}

impl Scope<'_> {
    pub(super) async fn about_agents(&self, request: Request) -> Reply {
        let agent = &self.chats.0.agent;
        Ok(match request {
            Request::Profiles => {
                self.setting.config.profiles().items.into_iter().map(|profile| json!(profile.persona)).collect()
            }
            Request::Spawn(spawn) => self.spawn(*spawn).await?,
            Request::Await { job } => self.result_of(&job).await?,
            Request::First { jobs } if jobs.is_empty() => return Err(refusal("There is no job to wait for.")),
            Request::First { jobs } => {
                json!(select_all(jobs.iter().map(|job| Box::pin(self.result_of(job)))).await.1 + 1)
            }
            Request::Cancel { job } => {
                self.child(&job.id).await?;
                agent.remove(self.session()?, &job.entry).await.map(|_| Value::Null)?
            }
            Request::AskChat { id, text } => {
                check_text(&text)?;
                let target = self.chats.resolve(Some(&id), &self.header().cwd).await?;
                let origin = Origin::Question { from: self.session()?.clone(), name: self.title().await? };
                let entry = agent.send(&target, &new_id(), Entry { text, origin, ..Entry::default() }).await?;
                let Ended { outcome, reply } = agent.wait(&target, &entry).await?;
                json!(
                    outcome
                        .failure()
                        .map_or(Ok(reply), |reason| Err(refusal(&format!("The question failed. {reason}"))))?
                )
            }
        })
    }

    async fn title(&self) -> Result<String, Problem> {
        Ok(self.chats.0.store.chat(self.session()?).await?.summary.title)
    }

    async fn child(&self, id: &SessionId) -> Result<ChatHeader, Problem> {
        let own = self
            .chats
            .0
            .store
            .chat(id)
            .await
            .ok()
            .filter(|chat| chat.header.parent.as_ref() == Some(&self.header().id));
        own.map(|chat| chat.header).ok_or_else(|| refusal("This chat has no child with that id."))
    }

    async fn spawn(&self, spawn: Spawn) -> Reply {
        if self.header().parent.is_some() {
            return Err(refusal("A child cannot start children."));
        }
        check_text(&spawn.prompt)?;
        let id = match &spawn.id {
            Some(_) if spawn.agent.is_some() || spawn.profile.is_some() => {
                return Err(refusal("Give `id` or `agent`, not both."));
            }
            Some(_) if spawn.branch.is_some() => return Err(refusal("Only a new child can take a `branch`.")),
            Some(id) if self.child(id).await?.result_schema.is_some() => {
                return Err(refusal("A worker has only one turn."));
            }
            Some(id) if self.child(id).await?.persona.is_some() && !self.caller.children.lock().contains(id) => {
                return Err(refusal("That child's profile was written for one call, which has ended."));
            }
            Some(id) => {
                self.chats
                    .change(
                        id,
                        ChatChange { model: spawn.model.clone(), reasoning: spawn.reasoning, ..ChatChange::default() },
                    )
                    .await?;
                id.clone()
            }
            None => self.create_child(&spawn).await?,
        };
        self.caller.children.lock().insert(id.clone());
        // Without a server, nothing would be left to run it.
        let background = spawn.background && self.chats.hub().is_some();
        let ChatHeader { agent: name, cwd, .. } = self.child(&id).await?;
        let origin = Origin::Brief { from: self.session()?.clone(), name, background };
        let entry =
            self.chats.0.agent.send(&id, &new_id(), Entry { text: spawn.prompt, origin, ..Entry::default() }).await?;
        self.show(|row| row.child = Some(id.clone()));
        Ok(json!({"id": id, "entry": entry, "background": background, "cwd": cwd}))
    }

    /// Model and reasoning come from the call, else from the profile, else from the parent.
    async fn create_child(&self, spawn: &Spawn) -> Result<SessionId, Problem> {
        if spawn.schema.as_ref().is_some_and(|schema| schema["type"] != "object") {
            return Err(refusal("A worker's `schema` must be for an object."));
        }
        let inline = spawn.profile.clone().map(|profile| Persona {
            name: Some(profile.name.clone()).filter(|name| !name.is_empty()).unwrap_or_else(|| "worker".to_owned()),
            ..profile
        });
        let persona = inline
            .clone()
            .map_or_else(|| self.setting.config.persona(spawn.agent.as_deref().unwrap_or("general")), Ok)?;
        crate::check_name("name", &persona.name)?;
        let model = self.model(spawn.model.as_deref().or(persona.model.as_deref()), spawn.reasoning).await?;
        let reasoning =
            spawn.reasoning.or(persona.reasoning).or(self.chats.setting(self.session()?).await?.reasoning());
        let parent = Some(self.session()?.clone());
        let mut cwd = self.header().cwd.clone();
        if let Some(branch) = &spawn.branch {
            let prompt =
                format!("Make a git worktree for a child, on the new branch {}?", perch_protocol::excerpt(branch, 200));
            self.chats.permit(&self.setting, Action::Tool("worktree"), prompt, None).await?;
            cwd = add_worktree(&cwd, branch).await?;
        }
        let header = ChatHeader {
            cwd,
            agent: persona.name,
            parent,
            persona: inline,
            result_schema: spawn.schema.clone(),
            ..self.header().clone()
        };
        self.chats
            .insert(header, changed(ChatChange { model: Some(model.name), reasoning, ..ChatChange::default() }))
            .await
    }

    async fn result_of(&self, job: &Job) -> Reply {
        let is_worker = self.child(&job.id).await?.result_schema.is_some();
        let Ended { mut outcome, reply } = self.chats.0.agent.wait(&job.id, &job.entry).await?;
        let mut value = None;
        if is_worker && outcome == Outcome::Done {
            // Only what `submit` took has been validated: a reply that merely reads like JSON has not.
            let events = self.chats.0.store.events(&job.id, 0, u32::MAX).await?.into_iter();
            value = events.rev().find_map(|event| match event.body {
                perch_protocol::EventBody::Tool(result) if result.ends_turn => Some(result.arguments),
                _ => None,
            });
            if value.is_none() {
                outcome = Outcome::Failed { reason: "The worker handed in no result.".to_owned() };
            }
        }
        let status = json!(outcome)["status"].clone();
        Ok(
            json!({"id": job.id, "ok": outcome == Outcome::Done, "status": status, "text": reply, "value": value, "error": outcome.failure()}),
        )
    }
}
