//! Waiting, and doing several things at once.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::try_join_all;
use mlua::{Function, Lua};

use super::{Outcome, seconds};
use crate::RequestHandler;
use crate::engine::Vitals;
use crate::state::HANDLER;

const MAX_TIMERS: usize = 100;

pub(super) async fn sleep(count: f64) -> Outcome<()> {
    tokio::time::sleep(seconds(count)?).await;
    Ok(())
}

/// Runs the functions together. They catch their own errors.
pub(super) async fn parallel(_: Lua, functions: Vec<Function>) -> mlua::Result<()> {
    // Each function renews the budget, so a loop of these has to pause, or nothing could stop it.
    tokio::task::yield_now().await;
    try_join_all(functions.iter().map(|function| function.call_async::<()>(()))).await.map(drop)
}

struct Counted(Arc<Vitals>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.timers.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Runs a function apart from the call that starts it, until the state ends. Returns what cancels it.
pub(super) fn timer(lua: &Lua, vitals: Arc<Vitals>, handler: Arc<dyn RequestHandler>) -> mlua::Result<Function> {
    lua.create_function(move |lua, function: Function| {
        let is_full = vitals.timers.fetch_add(1, Ordering::Relaxed) >= MAX_TIMERS;
        let counted = Counted(vitals.clone());
        if is_full {
            return Err(mlua::Error::runtime(format!("{MAX_TIMERS} timers are running already")));
        }
        let task = tokio::task::spawn_local(HANDLER.scope(handler.clone(), async move {
            let counted = counted;
            if let Err(error) = counted.0.budget.meter(function.call_async::<()>(())).await {
                tracing::warn!("a timer failed: {error}");
            }
        }));
        lua.create_function(move |_, ()| {
            task.abort();
            Ok(())
        })
    })
}
