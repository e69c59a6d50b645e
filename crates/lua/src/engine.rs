//! The handle to a state, from any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::budget::Budget;
use crate::{LuaError, Manifest, RequestHandler, Sources, state};

/// Lua's own limit on nested calls has to strike before the stack ends.
const STACK_BYTES: usize = 16 << 20;
const WATCH: Duration = Duration::from_millis(500);
const WAITING_CALLS: usize = 256;
const LOAD_DEADLINE: Duration = Duration::from_secs(30);

/// One call of a function in `builtin/api/dispatch.lua`. Dropping the other end of `reply` cancels it.
pub(crate) struct Job {
    pub entry: &'static str,
    pub arguments: Value,
    pub handler: Arc<dyn RequestHandler>,
    pub reply: oneshot::Sender<Result<Value, LuaError>>,
}

/// What the state's thread tells the others.
pub(crate) struct Vitals {
    pub budget: Budget,
    pub timers: AtomicUsize,
    /// Whether the state's memory has filled up for good.
    pub is_full: AtomicBool,
}

/// The handle to a Lua state. Dropping it ends the state, with its timers.
pub struct Engine {
    jobs: mpsc::Sender<Job>,
    vitals: Arc<Vitals>,
    pub manifest: Manifest,
}

impl Engine {
    /// Starts a state and loads `sources` into it. `handler` answers the requests of the loading and of timers.
    pub async fn start(sources: Sources, handler: Arc<dyn RequestHandler>) -> Result<Self, LuaError> {
        let (jobs, inbox) = mpsc::channel(WAITING_CALLS);
        let vitals =
            Arc::new(Vitals { budget: Budget::new(), timers: AtomicUsize::new(0), is_full: AtomicBool::new(false) });
        let runtime = tokio::runtime::Handle::current();
        let own_vitals = vitals.clone();
        let own_handler = handler.clone();
        let native_modules = sources.has_rocks();
        std::thread::Builder::new()
            .name("lua".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(move || runtime.block_on(state::serve(inbox, own_vitals, own_handler, native_modules)))
            .map_err(|error| LuaError::Script(format!("Cannot start a thread for Lua: {error}")))?;
        let mut engine = Self { jobs, vitals, manifest: Manifest::default() };
        let loaded = tokio::time::timeout(LOAD_DEADLINE, engine.call("load", json!(sources), handler)).await;
        engine.manifest =
            loaded.map_err(|_| LuaError::Script("The extensions took more than 30 seconds to load.".to_owned()))??;
        Ok(engine)
    }

    /// Dropping the future cancels the call, and kills the processes that it has started.
    pub async fn call<T: DeserializeOwned>(
        &self,
        entry: &'static str,
        arguments: Value,
        handler: Arc<dyn RequestHandler>,
    ) -> Result<T, LuaError> {
        let (reply, result) = oneshot::channel();
        let answer = async {
            self.jobs.send(Job { entry, arguments, handler, reply }).await.map_err(|_| LuaError::Gone)?;
            result.await.map_err(|_| LuaError::Gone)?
        };
        let stuck = async {
            while !self.vitals.budget.is_hopeless() {
                tokio::time::sleep(WATCH).await;
            }
        };
        let value = tokio::select! {
            value = answer => value?,
            () = stuck => return Err(LuaError::Stuck),
        };
        serde_json::from_value(value)
            .map_err(|error| LuaError::Script(format!("An extension returned what Perch cannot use: {error}")))
    }

    /// Whether the state has ended, is stuck or is out of memory, and so has to be replaced.
    pub fn is_lost(&self) -> bool {
        self.jobs.is_closed() || self.vitals.budget.is_hopeless() || self.vitals.is_full.load(Ordering::Relaxed)
    }

    pub fn has_timers(&self) -> bool {
        self.vitals.timers.load(Ordering::Relaxed) > 0
    }
}
