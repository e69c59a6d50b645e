//! Creating, finding, changing and deleting chats.

use std::path::Path;

use perch_agent::{Setting, new_session_id};
use perch_config::{Config, ConfigError, Places, Project, expand_home};
use perch_protocol::{
    ChatChange, ChatHeader, ChatOptions, ChatSetup, ChatStatus, ChatSummary, Event, EventBody, Hit, HitPlace, Problem,
    ProblemCode, SessionId, Timestamp, clip, excerpt,
};
use perch_store::{ChatLog, ChatRecord};

use super::{Chats, root_of};
use crate::check_name;
use crate::worktrees::add_worktree;

const LISTED: u32 = 500;
const HITS: u32 = 50;

#[derive(Clone, Debug, Default)]
pub struct NewChat {
    pub agent: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    /// Works in a new worktree, on a new branch of this name. The project, and so the config, stays that of `cwd`.
    pub branch: Option<String>,
}

impl Chats {
    pub async fn list(&self) -> Result<Vec<ChatSummary>, Problem> {
        Ok(self.0.store.chats(None, LISTED).await?.into_iter().map(|chat| chat.summary).collect())
    }

    /// Latest first, each with its shortest id. With a folder, only those of its project. One in which nothing
    /// has been said is left out, or a `/help` would make it the latest.
    pub async fn listing(&self, folder: Option<&str>, limit: u32) -> Result<Vec<(String, ChatRecord)>, Problem> {
        let project = folder.map(|folder| self.header_in(Some(folder))).transpose()?.map(|header| header.project);
        let mut listing = Vec::new();
        for chat in self.0.store.chats(project.as_deref(), limit.saturating_add(LISTED)).await? {
            if listing.len() == limit as usize {
                break;
            }
            if chat.summary.title.is_empty() && chat.totals.messages == 0 {
                continue;
            }
            listing.push((self.0.store.short_id(&chat.header.id).await?, chat));
        }
        Ok(listing)
    }

    /// The chat that an id or its start names; without one, the last modified in the project of `folder`.
    pub async fn resolve(&self, id: Option<&str>, folder: &str) -> Result<SessionId, Problem> {
        let Some(id) = id.map(|id| id.trim().to_lowercase()).filter(|id| !id.is_empty()) else {
            let latest = self.listing(Some(folder), 1).await?.pop().map(|(_, chat)| chat.header.id);
            return latest.ok_or_else(|| {
                ProblemCode::NotFound.because("This project has no chat yet. `perch sessions --all` lists the others.")
            });
        };
        match self.0.store.chats_starting_with(&id, 20).await?.as_slice() {
            [] => Err(ProblemCode::NotFound
                .because(format!("No chat's id starts with {:?}. `perch sessions` lists them.", clip(&id, 40)))),
            [only] => Ok(only.header.id.clone()),
            several => {
                let mut message = format!("Several chats' ids start with {id:?}. Say which:");
                for chat in several {
                    message +=
                        &format!("\n  {}  {}", self.0.store.short_id(&chat.header.id).await?, chat.summary.title);
                }
                Err(ProblemCode::Conflict.because(message))
            }
        }
    }

    pub async fn create(&self, new: NewChat) -> Result<SessionId, Problem> {
        let mut header = self.header_in(new.cwd.as_deref())?;
        let config = Config::for_folder(&self.0.places, header.cwd.as_ref())?;
        let agent = config.persona(new.agent.as_deref().unwrap_or(&config.defaults.agent))?.name;
        new.model.as_deref().map(|model| check_name("model", model)).transpose()?;
        let model = new.model.map(|model| config.model(&model)).transpose()?.map(|model| model.name);
        if let Some(branch) = new.branch.as_deref().map(str::trim).filter(|branch| !branch.is_empty()) {
            header.cwd = add_worktree(&header.cwd, branch).await?;
        }
        self.insert(ChatHeader { agent, ..header }, changed(ChatChange { model, ..ChatChange::default() })).await
    }

    /// An empty chat with the folder, the choices and the integrations' state of another.
    pub(super) async fn create_after(&self, old: &ChatRecord) -> Result<SessionId, Problem> {
        let ChatSummary { model, reasoning, mode, .. } = old.summary.clone();
        let mut events = changed(ChatChange { model, reasoning, mode, ..ChatChange::default() });
        let state = self.0.store.chat_state(&old.header.id).await?.into_iter();
        events.extend(
            state
                .filter(|(key, _)| key.starts_with("integration:"))
                .map(|(key, value)| EventBody::State { key, value }),
        );
        self.insert(ChatHeader { parent: None, result_schema: None, ..old.header.clone() }, events).await
    }

    /// Gives the chat its id.
    pub(super) async fn insert(&self, header: ChatHeader, events: Vec<EventBody>) -> Result<SessionId, Problem> {
        let (id, at) = (new_session_id(), Timestamp::now());
        let events = events.into_iter().map(|body| Event { seq: 0, at, body }).collect();
        self.0
            .store
            .create_chats(vec![ChatLog { header: ChatHeader { id: id.clone(), ..header }, created_at: at, events }])
            .await?;
        self.0.agent.announce_list_change();
        Ok(id)
    }

    pub(super) fn header_in(&self, folder: Option<&str>) -> Result<ChatHeader, Problem> {
        let path = expand_home(folder.map(str::trim).filter(|folder| !folder.is_empty()).unwrap_or("."));
        let cwd = path.canonicalize().ok().filter(|cwd| cwd.is_dir());
        let cwd = cwd.ok_or_else(|| {
            ProblemCode::BadRequest.because(format!("`cwd` is not a folder: {}", clip(&path.to_string_lossy(), 200)))
        })?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Ok(ChatHeader {
            project: text(Project::root_of(&self.0.places, &cwd)),
            cwd: text(&cwd),
            ..ChatHeader::default()
        })
    }

    /// What a chat in `folder` would have, for one that does not exist yet. Its id is empty.
    pub(super) fn setting_in(&self, folder: Option<&str>) -> Result<Setting, Problem> {
        let header = self.header_in(folder)?;
        let config = Config::for_folder(&self.0.places, header.cwd.as_ref())?;
        let persona = config.persona(&config.defaults.agent)?;
        let header = ChatHeader { agent: persona.name.clone(), ..header };
        let chat = ChatRecord {
            header,
            summary: ChatSummary::default(),
            totals: Default::default(),
            created_at: Timestamp::now(),
            last_seq: 0,
        };
        Ok(Setting { chat, config, persona })
    }

    pub async fn options(&self, folder: Option<&str>) -> Result<ChatOptions, Problem> {
        let of_chats = self.list().await?.into_iter().map(|chat| chat.cwd);
        let cards = if let Some(hub) = self.hub() { hub.cards().await } else { Vec::new() };
        let mut folders = Vec::new();
        for folder in [self.header_in(None)?.cwd]
            .into_iter()
            .chain(of_chats)
            .chain(cards.into_iter().filter(|card| card.host.is_none()).map(|card| card.cwd))
        {
            if !folder.is_empty() && !folders.contains(&folder) && folders.len() < 30 {
                folders.push(folder);
            }
        }
        let Setting { config, persona, .. } = self.setting_in(folder)?;
        let others = config
            .profiles()
            .items
            .into_iter()
            .map(|profile| profile.persona.name)
            .filter(|name| *name != persona.name);
        Ok(ChatOptions { folders, agents: std::iter::once(persona.name.clone()).chain(others).collect() })
    }

    pub async fn change(&self, session: &SessionId, mut change: ChatChange) -> Result<(), Problem> {
        change.title = change.title.map(|title| excerpt(&title, 200));
        if change.model.is_some() || change.reasoning.is_some() {
            let setting = self.setting(session).await?;
            change.model.as_deref().map(|model| check_name("model", model)).transpose()?;
            let model =
                change.model.as_deref().map_or_else(|| Ok(setting.models()?.0), |name| setting.config.model(name))?;
            change.reasoning.map(|level| model.check_level(level)).transpose()?;
            change.model = change.model.and(Some(model.name));
        }
        self.0.agent.record(session, &changed(change)).await?;
        Ok(())
    }

    pub async fn delete(&self, session: &SessionId) -> Result<(), Problem> {
        let (store, agent) = (&self.0.store, &self.0.agent);
        store.chat(session).await?;
        // Each removal tells whoever waits on the entry.
        for open in store.open_entries(session).await?.iter().rev() {
            agent.remove(session, &open.entry.id).await?;
        }
        agent.stop(session).await?;
        for open in store.open_entries(session).await? {
            let _ = tokio::time::timeout(std::time::Duration::from_secs(5), agent.wait(session, &open.entry.id)).await;
        }
        let all = [store.children(session).await?, vec![session.clone()]].concat();
        store.delete_chat(session).await?;
        self.0.workshops.forget(session);
        for id in all {
            let _ = std::fs::remove_file(self.0.places.data.join("locks").join(id.as_str()));
        }
        let _ = super::files::temporary_folder_of(session).map(std::fs::remove_dir_all);
        agent.announce_any_change();
        Ok(())
    }

    pub async fn mark_read(&self, session: &SessionId) -> Result<(), Problem> {
        if self.0.store.mark_read(session).await? {
            self.0.agent.announce_any_change();
        }
        Ok(())
    }

    /// With a broken config, it says what the chat itself knows.
    pub async fn status(&self, session: &SessionId) -> Result<ChatStatus, Problem> {
        let chat = self.0.store.chat(session).await?;
        let mode = self.0.store.chat(root_of(&chat.header)).await?.summary.mode;
        let setting = Setting::load(&self.0.places, chat.clone()).ok();
        let model = setting.as_ref().and_then(|setting| setting.models().ok()).map(|(model, _)| model);
        Ok(ChatStatus {
            short_id: self.0.store.short_id(session).await?,
            reasoning: model
                .as_ref()
                .zip(setting.as_ref())
                .and_then(|(model, setting)| model.nearest_level(setting.reasoning())),
            mode: mode.or(setting.map(|setting| setting.config.permissions.mode)).unwrap_or_default(),
            context_window: model.as_ref().and_then(|model| model.context_window),
            model: model.map(|model| model.name),
            totals: chat.totals,
            chat: chat.summary,
        })
    }

    pub async fn search(&self, query: &str) -> Result<Vec<Hit>, Problem> {
        let mut hits = self.0.store.search(&query[..query.floor_char_boundary(1024)], HITS).await?;
        let cards = if let Some(hub) = self.hub() { hub.cards().await } else { Vec::new() };
        for hit in &mut hits {
            if let HitPlace::Pane { pane } = &hit.place {
                hit.title =
                    cards.iter().find(|card| card.id == *pane).map_or("A closed pane", |card| &card.label).to_owned();
            }
        }
        Ok(hits)
    }
}

/// No event, if nothing changes.
pub(super) fn changed(change: ChatChange) -> Vec<EventBody> {
    Vec::from_iter((change != ChatChange::default()).then_some(EventBody::Changed(change)))
}

pub(crate) fn setup(config: &Config, places: &Places) -> ChatSetup {
    match config.chat_models(None) {
        Ok((model, _)) => ChatSetup::Ready { model: model.name },
        Err(ConfigError::NoModel(_)) => ChatSetup::NoModel { config_file: places.config_file().display().to_string() },
        Err(error) => ChatSetup::Broken { reason: error.to_string() },
    }
}
