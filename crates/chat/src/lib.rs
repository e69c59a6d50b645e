//! Perch's own agent with its extensions. It works inside a server, and without one for the command line.
//!
//! `perch-agent` runs the turns and `perch-lua` runs the extensions. This crate gives the one its tools and answers
//! the requests of the other. It knows the inbox and the panes only through the two traits of a [`Server`].

mod announcer;
mod approvals;
mod attachments;
mod commands;
mod contexts;
mod export;
mod extensions;
mod forks;
mod list;
mod mcp;
mod memory;
mod mentions;
mod messages;
mod once;
mod requests;
mod schedules;
mod server;
mod sessions;
mod temporary;
mod tools;
mod transcripts;
mod trust;
mod turn_ends;
mod workers;

use std::sync::Arc;

use perch_agent::{Agent, Role};
use perch_config::{Config, Configs, Places};
use perch_protocol::Problem;
use perch_store::Store;

use crate::announcer::Announcer;
use crate::approvals::Approvals;
pub use crate::attachments::Attachments;
pub use crate::commands::Commands;
use crate::commands::{BuiltIn, ControlPanel, Help};
use crate::contexts::Contexts;
pub use crate::export::{Export, Exports};
pub use crate::extensions::GlobalHooks;
use crate::extensions::{Extensions, LuaStates};
use crate::mcp::McpServers;
pub use crate::mcp::SIGN_IN_CALLBACK;
pub use crate::memory::Memory;
pub use crate::messages::Messages;
pub use crate::once::Printed;
use crate::requests::Services;
pub use crate::schedules::{Scheduler, Schedules};
pub use crate::server::{Consent, PaneAccess, People, Server, Workshop};
pub use crate::sessions::Sessions;
pub use crate::temporary::prune_temporary_folders;
pub use crate::tools::ToolOptions;
use crate::tools::{ToolFilter, Toolbox};
pub use crate::transcripts::Transcripts;
use crate::trust::TrustOffers;
use crate::turn_ends::TurnEnds;
use crate::workers::Workers;

/// The parts of this crate, built and joined. None of them holds this.
#[derive(Clone)]
pub struct Chats {
    pub attachments: Attachments,
    pub commands: Commands,
    pub exports: Exports,
    pub hooks: GlobalHooks,
    pub memory: Memory,
    pub messages: Messages,
    pub scheduler: Scheduler,
    pub schedules: Schedules,
    pub sessions: Sessions,
    pub transcripts: Transcripts,
    extensions: Extensions,
    services: Arc<Services>,
}

impl Chats {
    /// Starts the chats of a server: loads the global hooks, starts the MCP servers, and runs the entries that wait.
    pub async fn serve(
        store: Store,
        configs: Configs,
        llm: perch_llm::Client,
        options: ToolOptions,
        server: Server,
    ) -> Result<Self, Problem> {
        let config = configs.current();
        let chats = Self::build(services(store, configs, llm, &options, Some(server)), options);
        for problem in chats.hooks.load().await? {
            tracing::warn!("{problem}");
        }
        chats.services.mcp.start_early(config);
        chats.services.agent.resume().await?;
        if let Some(workers) = &chats.services.workers {
            workers.resume().await?;
        }
        Ok(chats)
    }

    /// Opens the chats for a command, which may run beside a server. It has no inbox and no panes.
    pub fn without_server(store: Store, places: &Places, options: ToolOptions) -> Self {
        let services = services(store, Configs::unread(places), perch_llm::Client::default(), &options, None);
        Self::build(services, options)
    }

    fn build(services: Services, options: ToolOptions) -> Self {
        let services = Arc::new(services);
        let Services { store, agent, contexts, sessions, approvals, announcer, schedules, server, .. } = &*services;
        let extensions = Extensions::new(services.clone(), sessions.states.clone(), options.extensions);
        let hooks = GlobalHooks::new(extensions.clone(), contexts.clone(), server.clone());
        let trust = TrustOffers::new(approvals.clone(), contexts.configs.clone(), announcer.clone());
        let filter = ToolFilter { contexts: contexts.clone(), options: Arc::new(options) };
        let attachments = Attachments { store: store.chats.clone() };
        let exports = Exports { chats: store.chats.clone(), log: store.log.clone() };
        let panel = ControlPanel { contexts: contexts.clone(), extensions: extensions.clone() };
        let messages = Messages {
            store: store.chats.clone(),
            agent: agent.clone(),
            contexts: contexts.clone(),
            extensions: extensions.clone(),
            server: server.clone(),
        };
        agent.use_tools(Arc::new(Toolbox {
            contexts: contexts.clone(),
            extensions: extensions.clone(),
            mcp: services.mcp.clone(),
            filter: filter.clone(),
            trust: trust.clone(),
            attachments: attachments.clone(),
            schedules: schedules.clone(),
            announcer: announcer.clone(),
            turn_ends: server.clone().map(|server| TurnEnds::new(server, agent.clone(), store.chats.clone())),
        }));
        let built_in = BuiltIn {
            agent: agent.clone(),
            llm: services.llm.clone(),
            mcp: services.mcp.clone(),
            contexts: contexts.clone(),
            sessions: sessions.clone(),
            messages: messages.clone(),
            exports: exports.clone(),
            approvals: approvals.clone(),
            trust,
            extensions: extensions.clone(),
            hooks: hooks.clone(),
            announcer: announcer.clone(),
            help: Help { panel: panel.clone(), filter },
        };
        let commands = Commands::new(built_in, panel.clone());
        Self {
            attachments,
            commands: commands.clone(),
            hooks,
            memory: services.memory.clone(),
            messages,
            scheduler: Scheduler {
                schedules: schedules.clone(),
                sessions: sessions.clone(),
                agent: agent.clone(),
                queue: store.queue.clone(),
                commands,
                in_workflow: Arc::default(),
            },
            schedules: schedules.clone(),
            sessions: sessions.clone(),
            transcripts: Transcripts {
                log: store.log.clone(),
                agent: agent.clone(),
                sessions: sessions.clone(),
                exports: exports.clone(),
                panel,
                announcer: announcer.clone(),
            },
            exports,
            extensions,
            services,
        }
    }

    /// The user's config has been read again.
    pub fn configure(&self, config: Arc<Config>) {
        self.services.mcp.start_early(config);
        self.announce_any_change();
    }

    /// Another process, or an edit of the config, may have changed anything.
    pub fn announce_any_change(&self) {
        self.services.announcer.any_change();
    }

    /// Takes the query of a request for [`SIGN_IN_CALLBACK`], and gives the name of the MCP server.
    pub async fn finish_sign_in(&self, query: &str) -> Result<String, Problem> {
        self.services.mcp.finish_sign_in(query).await
    }

    /// Ends the Lua states and the MCP servers that have not been used for long.
    pub fn drop_what_is_idle(&self) {
        self.services.mcp.drop_unused();
        self.services.agent.drop_idle_histories();
        self.sessions.states.drop_idle();
    }

    /// Stores what running turns have so far, and ends the MCP servers and the Lua states.
    pub async fn shut_down(&self) {
        self.services.agent.shut_down().await;
        self.services.mcp.close().await;
        self.sessions.states.clear();
    }
}

/// Builds the lower half of the crate, which is all that runs no Lua itself.
fn services(
    store: Store,
    configs: Configs,
    llm: perch_llm::Client,
    options: &ToolOptions,
    server: Option<Server>,
) -> Services {
    let role = if server.is_some() { Role::Server } else { Role::Guest };
    let agent = Agent::new(store.clone(), configs.clone(), llm.clone(), role);
    let announcer = Announcer::new(agent.clone(), configs.clone());
    let contexts = Contexts { configs, chats: store.chats.clone() };
    Services {
        sessions: Sessions {
            store: store.clone(),
            agent: agent.clone(),
            contexts: contexts.clone(),
            states: LuaStates::default(),
            server: server.clone(),
        },
        approvals: Approvals::new(contexts.clone(), agent.clone(), server.clone()),
        workers: server.as_ref().map(|server| Workers::new(agent.clone(), store.chats.clone(), server.panes.clone())),
        live_views: Default::default(),
        mcp: McpServers::new(options.extensions),
        memory: Memory { store: store.memory.clone() },
        schedules: Schedules::new(store.schedules.clone(), contexts.clone(), announcer.clone(), server.clone()),
        store,
        llm,
        agent,
        announcer,
        contexts,
        server,
    }
}
