//! Loads the extensions of chats into Lua states, and loads them again when what they rest on has changed.

mod hooks;
mod states;

use std::sync::Arc;

use perch_agent::ChatContext;
use perch_lua::{Engine, LuaError, Sources, Wanted};
use perch_protocol::{Problem, ProblemCode};

pub use self::hooks::GlobalHooks;
use self::states::Loaded;
pub(crate) use self::states::LuaStates;
use crate::commands::built_in_commands;
use crate::requests::{Caller, Services};

#[derive(Clone)]
pub(crate) struct Extensions {
    services: Arc<Services>,
    states: LuaStates,
    wanted: Wanted,
}

impl Extensions {
    pub fn new(services: Arc<Services>, states: LuaStates, wanted: Wanted) -> Self {
        Self { services, states, wanted }
    }

    /// Gives what answers the requests of one call into Lua.
    pub fn caller(&self, context: &Arc<ChatContext>) -> Caller {
        Caller::new(self.services.clone(), context.clone())
    }

    pub fn live_views(&self) -> &crate::requests::LiveViews {
        &self.services.live_views
    }

    /// Gives the chat's state, which is loaded on its first use.
    pub async fn engine(&self, context: &Arc<ChatContext>) -> Result<Arc<Engine>, Problem> {
        self.current_or_loaded(context).await.map_err(|error| {
            ProblemCode::Unavailable
                .because(format!("The extensions cannot be loaded. {error} Mend them, and use /reload."))
        })
    }

    async fn current_or_loaded(&self, context: &Arc<ChatContext>) -> Result<Arc<Engine>, LuaError> {
        let slot = self.states.slot(&context.chat.header);
        if let Some(engine) = slot.lock().await.as_mut().and_then(|loaded| loaded.use_for(context)) {
            return engine;
        }
        // Gathering may install rocks, which takes minutes, so the slot is not locked meanwhile.
        let sources = self.sources(context).await;
        let mut slot = slot.lock().await;
        if let Some(engine) = slot.as_mut().and_then(|loaded| loaded.use_for(context)) {
            return engine;
        }
        let engine = self.start(sources, context).await;
        *slot = Some(Loaded::new(engine.clone(), context));
        engine
    }

    /// Loads the chat's extensions again. If that brings a new problem, the state that works is kept.
    pub async fn reload(&self, context: &Arc<ChatContext>) -> Result<Arc<Engine>, Problem> {
        self.services.mcp.forget_failures();
        let sources = self.sources(context).await;
        let slot = self.states.slot(&context.chat.header);
        let mut slot = slot.lock().await;
        let fresh = self.start(sources, context).await;
        if let Some(problem) = slot.as_mut().and_then(|old| old.keep_instead_of(&fresh, context)) {
            return Err(ProblemCode::BadRequest.because(format!("Not reloaded, so what worked still does. {problem}")));
        }
        *slot = Some(Loaded::new(fresh.clone(), context));
        Ok(fresh?)
    }

    /// Installs the rocks that are missing.
    pub async fn sources(&self, context: &ChatContext) -> Sources {
        Sources::gather(&context.config, &context.chat.header.cwd, self.wanted, built_in_commands()).await
    }

    /// Starts a state that is the caller's own.
    pub async fn start(&self, sources: Sources, context: &Arc<ChatContext>) -> Result<Arc<Engine>, LuaError> {
        Engine::start(sources, self.caller(context).lasting().into()).await.map(Arc::new)
    }
}

/// Fails if two extensions have taken the same name.
pub(crate) fn check_for_clashes(engine: &Engine) -> Result<(), Problem> {
    match engine.manifest.clashes.first() {
        Some(clash) => {
            Err(ProblemCode::Conflict.because(format!("{clash} Rename one, or deny it under [extensions].")))
        }
        None => Ok(()),
    }
}
