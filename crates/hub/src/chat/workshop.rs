//! Keeps one Lua state for each active chat and its children, and one more for hooks on panes and asks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perch_agent::Setting;
use perch_config::ExtensionSettings;
use perch_lua::{Engine, LuaError, Sources};
use perch_protocol::{ChatHeader, Problem, ProblemCode, SessionId};
use serde_json::{Value, json};

use super::host::Caller;
use super::{Chats, commands, root_of};

const IDLE: Duration = Duration::from_secs(600);
/// Beyond this many, states that are at rest go sooner.
const KEPT: usize = 16;
const HOOK_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Workshops {
    /// By chat and folder: a child in a worktree has a state of its own.
    slots: Mutex<HashMap<(SessionId, String), Slot>>,
    global: Mutex<Option<Arc<Engine>>>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Loaded>>>;

struct Loaded {
    /// A failure is kept too, since trying again could leave another thread stuck.
    engine: Result<Arc<Engine>, LuaError>,
    basis: Basis,
    used_at: Instant,
    /// Its files no longer load, so it could not be made again.
    is_irreplaceable: bool,
}

impl Loaded {
    fn new(engine: Result<Arc<Engine>, LuaError>, setting: &Setting) -> Self {
        Self { engine, basis: basis(setting), used_at: Instant::now(), is_irreplaceable: false }
    }
}

/// When this changes, the state must go: the project's code may no longer be trusted.
type Basis = (Option<String>, ExtensionSettings);

fn basis(setting: &Setting) -> Basis {
    let trusted = setting.config.trusted_project().map(|project| project.digest.clone());
    (trusted, setting.config.extensions.clone())
}

pub(super) fn failed(error: LuaError) -> Problem {
    ProblemCode::Unavailable.because(error)
}

impl Workshops {
    fn slot(&self, chat: &ChatHeader) -> Slot {
        self.slots.lock().entry((root_of(chat).clone(), chat.cwd.clone())).or_default().clone()
    }

    pub fn forget(&self, session: &SessionId) {
        self.slots.lock().retain(|(root, _), _| root != session);
    }
}

impl Chats {
    pub(super) async fn engine(&self, setting: &Arc<Setting>) -> Result<Arc<Engine>, Problem> {
        let slot = self.0.workshops.slot(&setting.chat.header);
        let mut slot = slot.lock().await;
        let is_current = |loaded: &&mut Loaded| {
            loaded.basis == basis(setting) && !loaded.engine.as_ref().is_ok_and(|engine| engine.is_lost())
        };
        let engine = match slot.as_mut().filter(is_current) {
            Some(loaded) => {
                loaded.used_at = Instant::now();
                loaded.engine.clone()
            }
            None => slot.insert(Loaded::new(self.load(setting).await, setting)).engine.clone(),
        };
        engine.map_err(|error| {
            ProblemCode::Unavailable
                .because(format!("The extensions cannot be loaded. {error} Mend them, and use /reload."))
        })
    }

    /// A reload that brings new problems keeps the working set.
    pub(super) async fn reload(&self, setting: &Arc<Setting>) -> Result<Arc<Engine>, Problem> {
        let slot = self.0.workshops.slot(&setting.chat.header);
        let mut slot = slot.lock().await;
        self.0.mcp.forget_failures();
        let fresh = self.load(setting).await;
        let may_stay = |old: &&mut Loaded| old.basis.0.is_none() || setting.config.trusted_project().is_some();
        if let Some(old) = slot.as_mut().filter(may_stay)
            && let Ok(working) = &old.engine
        {
            let problems =
                fresh.as_ref().map_or_else(|error| vec![error.to_string()], |fresh| fresh.manifest.problems.clone());
            if let Some(problem) = problems.iter().find(|problem| !working.manifest.problems.contains(problem)) {
                (old.basis, old.is_irreplaceable) = (basis(setting), true);
                return Err(
                    ProblemCode::BadRequest.because(format!("Not reloaded, so what worked still does. {problem}"))
                );
            }
        }
        *slot = Some(Loaded::new(fresh.clone(), setting));
        if self.hub().is_some() {
            self.load_global().await?;
        }
        fresh.map_err(failed)
    }

    async fn sources(&self, setting: &Setting) -> Sources {
        Sources::gather(&setting.config, &setting.chat.header.cwd, self.0.options.extensions, commands::built_in())
            .await
    }

    pub(super) async fn load(&self, setting: &Arc<Setting>) -> Result<Arc<Engine>, LuaError> {
        Engine::start(self.sources(setting).await, Caller::lasting(self, setting).into()).await.map(Arc::new)
    }

    /// Loads the extensions that a chat in the server's folder would have. Returns their problems; a clash is an error.
    pub(crate) async fn load_global(&self) -> Result<Vec<String>, Problem> {
        let Ok(setting) = self.setting_in(None).map(Arc::new) else { return Ok(Vec::new()) };
        let sources = self.sources(&setting).await;
        let mut engine = None;
        if sources.has_extensions() {
            engine =
                Some(Arc::new(Engine::start(sources, Caller::lasting(self, &setting).into()).await.map_err(failed)?));
        }
        engine.as_deref().map(check_for_clashes).transpose()?;
        let problems = engine.as_ref().map(|engine| engine.manifest.problems.clone()).unwrap_or_default();
        let is_needed = |engine: &Arc<Engine>| {
            engine.has_timers() || ["pane", "ask"].iter().any(|hook| engine.manifest.has_hook(hook))
        };
        *self.0.workshops.global.lock() = engine.filter(is_needed);
        Ok(problems)
    }

    pub(crate) fn has_global_hook(&self, name: &str) -> bool {
        self.0.workshops.global.lock().as_ref().is_some_and(|engine| engine.manifest.has_hook(name))
    }

    /// Returns what the hooks return.
    pub(crate) async fn global_event(&self, name: &str, payload: Value) -> Vec<Value> {
        let Some(engine) = self.0.workshops.global.lock().clone() else { return Vec::new() };
        let Ok(setting) = self.setting_in(None).map(Arc::new) else { return Vec::new() };
        let call = engine.call(
            "event",
            json!({"name": name, "payload": payload}),
            Caller::new(self, &setting).named("A Lua rule").into(),
        );
        let values = tokio::time::timeout(HOOK_DEADLINE, call).await.ok().and_then(Result::ok).unwrap_or_default();
        // It is not loaded anew unasked: the same hook would get stuck again with the next change.
        let is_given_up =
            engine.is_lost() && self.0.workshops.global.lock().take_if(|own| Arc::ptr_eq(own, &engine)).is_some();
        if let Some(hub) = self.hub().filter(|_| is_given_up) {
            let _ = hub.add_notice("A hook on panes or asks got stuck or filled its memory, so they are off. Mend it, and use /reload.").await;
        }
        values
    }

    /// Ends the states of chats that have rested for long. One with a timer stays.
    pub(crate) fn drop_idle_states(&self) {
        self.0.mcp.drop_unused();
        let mut slots = self.0.workshops.slots.lock();
        let idle = if slots.len() > KEPT { IDLE / 60 } else { IDLE };
        let is_wanted = |loaded: &Loaded| {
            loaded.is_irreplaceable
                || loaded.used_at.elapsed() < idle
                || loaded.engine.as_ref().is_ok_and(|engine| engine.has_timers() || Arc::strong_count(engine) > 1)
        };
        slots.retain(|_, slot| {
            Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|slot| slot.as_ref().is_some_and(is_wanted))
        });
    }
}

pub(super) fn check_for_clashes(engine: &Engine) -> Result<(), Problem> {
    let remedy = "Rename one, or deny it under [extensions].";
    engine
        .manifest
        .clashes
        .first()
        .map_or(Ok(()), |clash| Err(ProblemCode::Conflict.because(format!("{clash} {remedy}"))))
}
