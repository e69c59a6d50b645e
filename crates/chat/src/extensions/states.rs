//! Keeps one Lua state for each active chat, which its children share, and decides when one has to go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perch_agent::ChatContext;
use perch_config::ExtensionSettings;
use perch_lua::{Engine, LuaError};
use perch_protocol::{ChatHeader, SessionId};

use crate::contexts::root_of;

const IDLE: Duration = Duration::from_secs(600);
/// Beyond this many states, those that are not in use go after [`IDLE_WHEN_MANY`].
const MANY: usize = 16;
const IDLE_WHEN_MANY: Duration = Duration::from_secs(10);

/// The slots are by chat and folder, since a child in a worktree has a state of its own.
#[derive(Clone, Default)]
pub(crate) struct LuaStates(Arc<Mutex<HashMap<(SessionId, String), Slot>>>);

/// Its lock is held while a state starts, so that two callers do not start two.
type Slot = Arc<tokio::sync::Mutex<Option<Loaded>>>;

impl LuaStates {
    pub(super) fn slot(&self, chat: &ChatHeader) -> Slot {
        self.0.lock().entry((root_of(chat).clone(), chat.cwd.clone())).or_default().clone()
    }

    pub fn forget(&self, session: &SessionId) {
        self.0.lock().retain(|(root, _), _| root != session);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// Ends the states of chats that have not used them for long.
    pub fn drop_idle(&self) {
        let mut slots = self.0.lock();
        let idle = if slots.len() > MANY { IDLE_WHEN_MANY } else { IDLE };
        slots.retain(|_, slot| {
            let is_being_used = Arc::strong_count(slot) > 1;
            is_being_used
                || slot.try_lock().is_ok_and(|slot| slot.as_ref().is_some_and(|loaded| loaded.must_stay(idle)))
        });
    }
}

pub(super) struct Loaded {
    /// A failure is kept too, since trying again could leave another thread stuck.
    engine: Result<Arc<Engine>, LuaError>,
    basis: Basis,
    used_at: Instant,
    /// Its files no longer load, so it could not be made again.
    is_irreplaceable: bool,
}

/// When this changes the state must go, since the project's code may no longer be trusted.
#[derive(PartialEq)]
struct Basis {
    trusted_digest: Option<String>,
    settings: ExtensionSettings,
}

impl Basis {
    fn of(context: &ChatContext) -> Self {
        let trusted_digest = context.config.trusted_project().map(|project| project.digest.clone());
        Self { trusted_digest, settings: context.config.extensions.clone() }
    }
}

impl Loaded {
    pub fn new(engine: Result<Arc<Engine>, LuaError>, context: &ChatContext) -> Self {
        Self { engine, basis: Basis::of(context), used_at: Instant::now(), is_irreplaceable: false }
    }

    /// Gives `None` if this state has to be replaced.
    pub fn use_for(&mut self, context: &ChatContext) -> Option<Result<Arc<Engine>, LuaError>> {
        let is_lost = self.engine.as_ref().is_ok_and(|engine| engine.is_lost());
        if is_lost || self.basis != Basis::of(context) {
            return None;
        }
        self.used_at = Instant::now();
        Some(self.engine.clone())
    }

    /// If `fresh` has a problem that this state has not, this state is marked to stay, and the problem is returned.
    pub fn keep_instead_of(&mut self, fresh: &Result<Arc<Engine>, LuaError>, context: &ChatContext) -> Option<String> {
        let basis = Basis::of(context);
        let has_lost_trust = self.basis.trusted_digest.is_some() && basis.trusted_digest.is_none();
        if has_lost_trust {
            return None;
        }
        let known_problems = &self.engine.as_ref().ok()?.manifest.problems;
        let problems = match fresh {
            Ok(fresh) => fresh.manifest.problems.clone(),
            Err(error) => vec![error.to_string()],
        };
        let new_problem = problems.into_iter().find(|problem| !known_problems.contains(problem))?;
        self.basis = basis;
        self.is_irreplaceable = true;
        Some(new_problem)
    }

    fn must_stay(&self, idle: Duration) -> bool {
        let is_at_work = self.engine.as_ref().is_ok_and(|engine| engine.has_timers() || Arc::strong_count(engine) > 1);
        is_at_work || self.is_irreplaceable || self.used_at.elapsed() < idle
    }
}
