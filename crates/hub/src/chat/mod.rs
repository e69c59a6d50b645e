//! Perch's own agent with its extensions. It works inside a server, and without one for the command line.

mod approval;
mod commands;
mod export;
mod files;
pub(crate) mod follow;
mod host;
mod manage;
pub(crate) mod mcp;
mod memory;
mod messages;
mod once;
mod schedules;
mod toolbox;
mod workshop;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use perch_agent::{Agent, Role, Setting};
use perch_config::Places;
use perch_lua::Wanted;
use perch_protocol::{ChatHeader, Problem, SessionId};
use perch_store::Store;
use tokio::sync::watch;

pub use self::export::Export;
pub(crate) use self::files::prune_temporary_folders;
pub use self::manage::NewChat;
pub(crate) use self::manage::setup;
pub use self::once::Printed;
use crate::{Hub, Parts, StartError};

/// What the command line says about tools, for every chat of this process.
#[derive(Clone, Debug, Default)]
pub struct ToolOptions {
    pub extensions: Wanted,
    /// Patterns for the only tools to offer.
    pub only: Option<Vec<String>>,
    pub disabled: Vec<String>,
}

#[derive(Clone)]
pub struct Chats(Arc<Inner>);

struct Inner {
    places: Places,
    store: Store,
    llm: perch_llm::Client,
    agent: Agent,
    options: ToolOptions,
    workshops: workshop::Workshops,
    mcp: perch_mcp::Pool,
    /// The server, with its inbox and panes, if this runs in one.
    hub: OnceLock<Weak<Parts>>,
    /// The digests of projects that the user has chosen not to trust.
    declined: Mutex<HashSet<String>>,
    /// Two children must not overwrite each other's grants.
    granting: tokio::sync::Mutex<()>,
    controls_changed: watch::Sender<()>,
    schedules_changed: watch::Sender<()>,
    scheduling: tokio::sync::Mutex<()>,
}

impl Chats {
    /// For a command that runs beside any server.
    pub async fn open(places: Places, options: ToolOptions) -> Result<Self, StartError> {
        Ok(Self::new(crate::open_store(&places).await?, places, perch_llm::Client::default(), options, Role::Guest))
    }

    pub(crate) fn new(store: Store, places: Places, llm: perch_llm::Client, options: ToolOptions, role: Role) -> Self {
        Self(Arc::new_cyclic(|inner| Inner {
            agent: Agent::new(
                store.clone(),
                places.clone(),
                llm.clone(),
                Arc::new(toolbox::Toolbox(inner.clone())),
                role,
            ),
            places,
            store,
            llm,
            options,
            workshops: workshop::Workshops::default(),
            mcp: perch_mcp::Pool::default(),
            hub: OnceLock::new(),
            declined: Mutex::default(),
            granting: tokio::sync::Mutex::default(),
            controls_changed: watch::Sender::default(),
            schedules_changed: watch::Sender::default(),
            scheduling: tokio::sync::Mutex::default(),
        }))
    }

    pub(crate) fn serve_in(&self, hub: &Hub) {
        let _ = self.0.hub.set(Arc::downgrade(&hub.0));
    }

    pub fn store_path(&self) -> std::path::PathBuf {
        Store::path(&self.0.places.data)
    }

    pub(crate) fn agent(&self) -> &Agent {
        &self.0.agent
    }

    /// Another process, or an edit of the config, may have changed anything.
    pub fn announce_any_change(&self) {
        self.0.agent.announce_any_change();
        self.0.controls_changed.send_replace(());
        self.0.schedules_changed.send_replace(());
    }

    /// Stores what running turns have so far, and ends the MCP servers.
    pub(crate) async fn shut_down(&self) {
        self.0.agent.shut_down().await;
        self.0.mcp.close().await;
    }

    fn hub(&self) -> Option<Hub> {
        self.0.hub.get()?.upgrade().map(Hub)
    }

    async fn setting(&self, session: &SessionId) -> Result<Arc<Setting>, Problem> {
        Ok(Arc::new(Setting::load(&self.0.places, self.0.store.chat(session).await?)?))
    }
}

/// The chat whose extensions, mode and grants apply: a child has none of its own.
fn root_of(chat: &ChatHeader) -> &SessionId {
    chat.parent.as_ref().unwrap_or(&chat.id)
}
