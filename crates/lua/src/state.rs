//! The thread that owns a Lua state.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mlua::{Function, Lua, LuaOptions, StdLib, Table};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};

use crate::engine::{Job, Vitals};
use crate::value::{to_json, to_lua};
use crate::{LuaError, RequestHandler, builtin, native};

const MEMORY_BYTES: usize = 128 << 20;

/// The files of the API. Each is given the table `core`, and adds to it. The last adds the functions that Perch calls.
const API: [&str; 8] = ["base", "system", "registry", "chat", "view", "jobs", "loader", "dispatch"];

tokio::task_local! {
    /// The request handler of the call in progress.
    pub(crate) static HANDLER: Arc<dyn RequestHandler>;
}

pub(crate) async fn serve(
    mut jobs: mpsc::Receiver<Job>,
    vitals: Arc<Vitals>,
    handler: Arc<dyn RequestHandler>,
    native_modules: bool,
) {
    let lua = match new_state(native_modules) {
        Ok(lua) => lua,
        Err(error) => return tracing::error!("cannot make a Lua state: {error}"),
    };
    let entries = set_up(&lua, &vitals, handler).map_err(LuaError::from);
    let tasks = LocalSet::new();
    let serving = async {
        while let Some(job) = jobs.recv().await {
            spawn_local(run(lua.clone(), entries.clone(), vitals.clone(), job));
        }
    };
    tasks.run_until(serving).await;
}

#[expect(unsafe_code, reason = "a rock may have a module in C, which the user has chosen to run")]
fn new_state(native_modules: bool) -> mlua::Result<Lua> {
    if native_modules {
        // SAFETY: This only lets `require` load shared libraries, which are as trusted as the binary itself.
        return Ok(unsafe { Lua::unsafe_new_with(StdLib::ALL_SAFE, LuaOptions::new()) });
    }
    Lua::new_with(StdLib::ALL_SAFE, LuaOptions::new())
}

fn set_up(lua: &Lua, vitals: &Arc<Vitals>, handler: Arc<dyn RequestHandler>) -> mlua::Result<Table> {
    lua.set_memory_limit(MEMORY_BYTES)?;
    vitals.budget.enforce(lua)?;
    let core = lua.create_table_from([("native", native::table(lua, vitals, handler)?)])?;
    for name in API {
        builtin::load(lua, &format!("perch:{name}"))?.call::<()>(&core)?;
    }
    core.get("entries")
}

async fn run(lua: Lua, entries: Result<Table, LuaError>, vitals: Arc<Vitals>, job: Job) {
    let Job { entry, arguments, handler, mut reply } = job;
    let call = async {
        let value = entries?.get::<Function>(entry)?.call_async(to_lua(&lua, &arguments)?).await?;
        Ok(to_json(&value)?)
    };
    let result = tokio::select! {
        result = HANDLER.scope(handler, vitals.budget.meter(call)) => Some(result),
        () = reply.closed() => None,
    };
    // What a cancelled call was waiting for ends only when it is collected.
    if result.is_none() || lua.used_memory() > MEMORY_BYTES / 2 {
        vitals.budget.meter(async { _ = lua.gc_collect().and_then(|()| lua.gc_collect()) }).await;
        vitals.is_full.fetch_or(lua.used_memory() > MEMORY_BYTES / 4 * 3, Ordering::Relaxed);
    }
    if let Some(result) = result {
        let _ = reply.send(result);
    }
}
