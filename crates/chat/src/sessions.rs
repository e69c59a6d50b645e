//! Creates, finds, changes and deletes chats.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use perch_agent::{Agent, ChatContext, new_session_id};
use perch_api::{NewChat, SessionsApi};
use perch_config::Config;
use perch_git::Repo;
use perch_host::LocalHost;
use perch_protocol::{
    Card, ChatChange, ChatHeader, ChatOptions, ChatStatus, ChatSummary, Event, EventBody, FileToPutBack, Fork, Hit,
    HitPlace, Problem, ProblemCode, SessionId, Timestamp, clip, excerpt, limits,
};
use perch_store::{ChatLog, ChatRecord, Store};
use perch_tasks::to_the_end;

use crate::Server;
use crate::contexts::{Contexts, root_of};
use crate::extensions::LuaStates;
use crate::temporary::{lasting_folder_of, temporary_folder_of};

const LISTED: u32 = 500;
const CANDIDATES_NAMED: u32 = 20;
const FOLDERS_OFFERED: usize = 30;
const HITS: u32 = 50;
const QUERY_BYTES: usize = 1024;
const TITLE_CHARS: usize = 200;
/// A turn has this long to store its end before its chat is deleted under it.
const STOP_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Sessions {
    pub(crate) store: Store,
    pub(crate) agent: Agent,
    pub(crate) contexts: Contexts,
    pub(crate) states: LuaStates,
    pub(crate) server: Option<Server>,
}

impl Sessions {
    /// The store does not know of commands and workers that are running, nor of a queue that is paused.
    pub(crate) fn as_listed(&self, stored: ChatSummary) -> ChatSummary {
        let has_turns = stored.running && !self.agent.is_paused(&stored.id);
        ChatSummary { running: has_turns || self.agent.has_activity(&stored.id), ..stored }
    }

    /// Gives the latest chats first, each with its shortest id. With a folder, it gives only those of its project.
    pub async fn listing(&self, folder: Option<&str>, limit: u32) -> Result<Vec<(String, ChatRecord)>, Problem> {
        let project = match folder {
            Some(_) => Some(self.contexts.header_in(folder).await?.project),
            None => None,
        };
        let chats = self.store.chats.list(project.as_deref(), limit.saturating_add(LISTED)).await?;
        let mut listing = Vec::new();
        for chat in chats.into_iter().filter(is_used).take(limit as usize) {
            listing.push((self.store.chats.short_id(&chat.header.id).await?, chat));
        }
        Ok(listing)
    }

    /// Finds the chat that an id or its start names. Without an id, it finds the latest in the project of `folder`.
    pub async fn resolve(&self, id: Option<&str>, folder: &str) -> Result<SessionId, Problem> {
        let start = id.unwrap_or_default().trim().to_lowercase();
        if !start.is_empty() {
            return self.starting_with(&start).await;
        }
        let project = self.contexts.header_in(Some(folder)).await?.project;
        let chats = self.store.chats.list(Some(&project), LISTED).await?;
        let Some(latest) = chats.into_iter().find(|chat| is_used(chat) && !chat.summary.archived) else {
            let none = "This project has no chat yet. `perch sessions --all` lists the others.";
            return Err(ProblemCode::NotFound.because(none));
        };
        Ok(latest.header.id)
    }

    async fn starting_with(&self, start: &str) -> Result<SessionId, Problem> {
        match self.store.chats.starting_with(start, CANDIDATES_NAMED).await?.as_slice() {
            [only] => Ok(only.header.id.clone()),
            [] => {
                let none = format!("No chat's id starts with {:?}. `perch sessions` lists them.", clip(start, 40));
                Err(ProblemCode::NotFound.because(none))
            }
            several => {
                let mut message = format!("Several chats' ids start with {start:?}. Say which:");
                for chat in several {
                    let short_id = self.store.chats.short_id(&chat.header.id).await?;
                    message += &format!("\n  {short_id}  {}", chat.summary.title);
                }
                Err(ProblemCode::Conflict.because(message))
            }
        }
    }

    /// Makes an empty chat with the folder, the choices and the integrations' state of another.
    pub(crate) async fn create_after(&self, old: &ChatRecord) -> Result<SessionId, Problem> {
        let ChatSummary { model, reasoning, mode, .. } = old.summary.clone();
        let mut events = events_for(ChatChange { model, reasoning, mode, ..ChatChange::default() });
        for (key, value) in self.store.chats.all_state(&old.header.id).await? {
            if key.starts_with("integration:") {
                events.push(EventBody::State { key, value });
            }
        }
        self.insert(ChatHeader { parent: None, result_schema: None, ..old.header.clone() }, events).await
    }

    /// Returns the new worktree's folder.
    pub(crate) async fn add_worktree(&self, cwd: &str, branch: &str) -> Result<String, Problem> {
        let repo = Repo::find(Arc::new(LocalHost), cwd).await?;
        let branch = branch.to_owned();
        let server = self.server.clone();
        to_the_end(async move {
            let folder = repo.add_worktree(&branch).await?;
            if let Some(server) = server {
                server.workshop.set_up(&folder).await?;
            }
            Ok::<_, Problem>(folder)
        })
        .await
    }

    /// Stores a new chat that begins with `events`, and gives it its id.
    pub(crate) async fn insert(&self, header: ChatHeader, events: Vec<EventBody>) -> Result<SessionId, Problem> {
        let id = new_session_id();
        let now = Timestamp::now();
        let log = ChatLog {
            header: ChatHeader { id: id.clone(), ..header },
            created_at: now,
            events: events.into_iter().map(|body| Event { seq: 0, at: now, body }).collect(),
        };
        self.store.log.create_chats(vec![log]).await?;
        self.agent.announce_list_change(&id);
        Ok(id)
    }

    /// Gives the status by the cached config, since a follower asks for it after every event.
    pub(crate) async fn recent_status(&self, session: &SessionId) -> Result<ChatStatus, Problem> {
        let chat = self.store.chats.get(session).await?;
        let config = self.contexts.configs.recent_for(chat.header.project.as_ref()).await;
        self.status_by(chat, config.ok()).await
    }

    /// There is no `config` if it is broken.
    async fn status_by(&self, chat: ChatRecord, config: Option<Arc<Config>>) -> Result<ChatStatus, Problem> {
        let chosen_mode = self.store.chats.get(root_of(&chat.header)).await?.summary.mode;
        let context = config.and_then(|config| ChatContext::new(chat.clone(), config).ok());
        let configured_mode = context.as_ref().map(|context| context.config.permissions.mode);
        let wanted_reasoning = context.as_ref().and_then(ChatContext::reasoning);
        let model =
            context.and_then(|context| context.models().ok()).map(|(model, _)| self.agent.as_last_listed(model));
        Ok(ChatStatus {
            short_id: self.store.chats.short_id(&chat.header.id).await?,
            reasoning: model.as_ref().and_then(|model| model.nearest_level(wanted_reasoning)),
            mode: chosen_mode.or(configured_mode).unwrap_or_default(),
            context_window: model.as_ref().and_then(|model| model.context_window),
            model: model.map(|model| model.name),
            totals: chat.totals,
            chat: chat.summary,
        })
    }

    /// Checks that the model exists and has the level of reasoning. Gives the whole name of a model that is chosen.
    async fn check_model(&self, session: &SessionId, change: &ChatChange) -> Result<Option<String>, Problem> {
        if change.model.is_none() && change.reasoning.is_none() {
            return Ok(None);
        }
        let context = self.contexts.of(session).await?;
        let model = match &change.model {
            Some(name) => {
                limits::check_name("model", name)?;
                context.config.model(name)?
            }
            None => context.models()?.0,
        };
        if let Some(level) = change.reasoning {
            model.check_level(level)?;
        }
        Ok(change.model.is_some().then_some(model.name))
    }

    /// Ends all that runs or waits in a chat. Each removal tells whoever waits for that entry.
    async fn end_its_work(&self, session: &SessionId) -> Result<(), Problem> {
        for open in self.store.queue.open_entries(session).await?.iter().rev() {
            self.agent.remove(session, &open.entry.id).await?;
        }
        self.agent.stop(session).await?;
        for open in self.store.queue.open_entries(session).await? {
            let _ = tokio::time::timeout(STOP_DEADLINE, self.agent.wait(session, &open.entry.id)).await;
        }
        Ok(())
    }

    async fn cards(&self) -> Vec<Card> {
        match &self.server {
            Some(server) => server.panes.cards_for_the_user().await,
            None => Vec::new(),
        }
    }
}

#[async_trait]
impl SessionsApi for Sessions {
    async fn list(&self) -> Result<Vec<ChatSummary>, Problem> {
        let chats = self.store.chats.list(None, LISTED).await?;
        Ok(chats.into_iter().map(|chat| self.as_listed(chat.summary)).collect())
    }

    async fn options(&self, folder: Option<&str>) -> Result<ChatOptions, Problem> {
        let mut used = vec![self.contexts.header_in(None).await?.cwd];
        used.extend(self.list().await?.into_iter().map(|chat| chat.cwd));
        used.extend(self.cards().await.into_iter().filter(|card| card.host.is_none()).map(|card| card.cwd));
        let mut folders = Vec::new();
        for folder in used {
            if folders.len() < FOLDERS_OFFERED && !folder.is_empty() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }

        // The default agent comes first.
        let draft = self.contexts.draft_in(folder).await?;
        let mut agents = vec![draft.persona.name.clone()];
        let profiles = draft.config.profiles().items.into_iter();
        agents.extend(profiles.map(|profile| profile.persona.name).filter(|name| *name != draft.persona.name));
        Ok(ChatOptions { folders, agents })
    }

    async fn create(&self, new: NewChat) -> Result<SessionId, Problem> {
        let mut header = self.contexts.header_in(new.cwd.as_deref()).await?;
        let config = self.contexts.configs.fresh_for(header.cwd.as_ref()).await?;
        header.agent = config.persona(new.agent.as_deref().unwrap_or(&config.defaults.agent))?.name;
        let mut choices = ChatChange::default();
        if let Some(name) = &new.model {
            limits::check_name("model", name)?;
            choices.model = Some(config.model(name)?.name);
        }
        let branch = new.branch.as_deref().unwrap_or_default().trim();
        if !branch.is_empty() {
            header.cwd = self.add_worktree(&header.cwd, branch).await?;
        }
        self.insert(header, events_for(choices)).await
    }

    async fn status(&self, session: &SessionId) -> Result<ChatStatus, Problem> {
        let chat = self.store.chats.get(session).await?;
        let config = self.contexts.configs.fresh_for(chat.header.project.as_ref()).await;
        self.status_by(chat, config.ok()).await
    }

    async fn change(&self, session: &SessionId, mut change: ChatChange) -> Result<(), Problem> {
        change.title = change.title.map(|title| excerpt(&title, TITLE_CHARS));
        change.model = self.check_model(session, &change).await?;
        self.agent.record(session, &events_for(change)).await?;
        Ok(())
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Problem> {
        self.store.chats.get(session).await?;
        self.end_its_work(session).await?;
        let children = self.store.chats.children(session).await?;
        self.store.chats.delete(session).await?;
        self.states.forget(session);
        self.server.iter().for_each(|server| server.people.has_seen(session));

        // The chat is gone, whether or not these leftovers can be removed.
        let locks = self.contexts.configs.places().data.join("locks");
        for id in children.iter().chain([session]) {
            self.agent.forget(id);
            let _ = std::fs::remove_file(locks.join(id.as_str()));
            let _ = std::fs::remove_dir_all(lasting_folder_of(self.contexts.configs.places(), id));
        }
        let _ = temporary_folder_of(session).map(std::fs::remove_dir_all);
        self.agent.announce_any_change();
        Ok(())
    }

    async fn mark_read(&self, session: &SessionId) -> Result<(), Problem> {
        let was_unread = self.store.chats.mark_read(session).await?;
        if was_unread {
            self.server.iter().for_each(|server| server.people.has_seen(session));
            self.agent.announce_change(session);
        }
        Ok(())
    }

    async fn files_to_put_back(&self, session: &SessionId, seq: u64) -> Result<Vec<FileToPutBack>, Problem> {
        self.changed_since(session, seq).await
    }

    async fn fork(&self, session: &SessionId, seq: u64, put_back: Vec<FileToPutBack>) -> Result<Fork, Problem> {
        let sessions = self.clone();
        let session = session.clone();
        to_the_end(async move { sessions.fork_at(&session, seq, &put_back).await }).await
    }

    async fn search(&self, query: &str) -> Result<Vec<Hit>, Problem> {
        let query = &query[..query.floor_char_boundary(QUERY_BYTES)];
        let mut hits = self.store.search.find(query, HITS).await?;
        let cards = self.cards().await;
        for hit in &mut hits {
            if let HitPlace::Pane { pane } = &hit.place {
                let card = cards.iter().find(|card| card.id == *pane);
                hit.title = card.map_or("A closed pane", |card| &card.label).to_owned();
            }
        }
        Ok(hits)
    }
}

/// A chat in which nothing has been said is left out of lists, or a `/help` would make it the latest.
fn is_used(chat: &ChatRecord) -> bool {
    chat.summary.is_used() || chat.totals.messages > 0
}

/// Gives the event that records a change, or none if nothing changes.
pub(crate) fn events_for(change: ChatChange) -> Vec<EventBody> {
    if change == ChatChange::default() { Vec::new() } else { vec![EventBody::Changed(change)] }
}

/// A tool would make a removed worktree's folder again, and its work would then be in no repository.
pub(crate) fn check_worktree_is_there(cwd: &str) -> Result<(), Problem> {
    if cwd.contains(".worktrees/") && !Path::new(cwd).exists() {
        let removed = format!("This chat's worktree, {cwd}, has been removed. Start a new chat.");
        return Err(ProblemCode::Conflict.because(removed));
    }
    Ok(())
}
