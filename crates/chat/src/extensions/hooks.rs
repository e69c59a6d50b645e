//! The one Lua state that belongs to no chat. It runs the hooks on panes and asks, and timers.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_agent::ChatContext;
use perch_lua::Engine;
use perch_protocol::{Ask, Card, Problem};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Extensions, check_for_clashes};
use crate::Server;
use crate::contexts::Contexts;

const HOOK_DEADLINE: Duration = Duration::from_secs(60);
const PANE_HOOK: &str = "pane";
const ASK_HOOK: &str = "ask";

#[derive(Clone)]
pub struct GlobalHooks {
    extensions: Extensions,
    contexts: Contexts,
    server: Option<Server>,
    /// There is none unless an extension has a use for it.
    state: Arc<Mutex<Option<GlobalState>>>,
}

#[derive(Clone)]
struct GlobalState {
    engine: Arc<Engine>,
    /// This is what a chat in the server's folder would have had when the state was loaded.
    context: Arc<ChatContext>,
}

impl GlobalHooks {
    pub(crate) fn new(extensions: Extensions, contexts: Contexts, server: Option<Server>) -> Self {
        Self { extensions, contexts, server, state: Arc::default() }
    }

    pub fn has_pane_hook(&self) -> bool {
        self.has_hook(PANE_HOOK)
    }

    pub fn has_ask_hook(&self) -> bool {
        self.has_hook(ASK_HOOK)
    }

    /// Returns what the hooks return.
    pub async fn pane_changed(&self, card: &Card) -> Vec<Value> {
        self.run(PANE_HOOK, json!(card)).await
    }

    pub async fn ask_opened(&self, ask: &Ask, card: Option<&Card>) {
        let mut payload = json!(ask);
        payload["card"] = json!(card);
        self.run(ASK_HOOK, payload).await;
    }

    /// Loads the extensions that a chat in the server's folder would have, and returns their problems.
    ///
    /// A clash of names is an error. Without a server nothing is loaded, since there are no panes and no asks.
    pub(crate) async fn load(&self) -> Result<Vec<String>, Problem> {
        if self.server.is_none() {
            return Ok(Vec::new());
        }
        // A broken config is reported where it is read for the chats.
        let Ok(context) = self.contexts.draft_in(None).await.map(Arc::new) else { return Ok(Vec::new()) };
        let sources = self.extensions.sources(&context).await;
        if !sources.has_extensions() {
            *self.state.lock() = None;
            return Ok(Vec::new());
        }
        let engine = self.extensions.start(sources, &context).await?;
        check_for_clashes(&engine)?;
        let problems = engine.manifest.problems.clone();
        let is_needed =
            engine.has_timers() || engine.manifest.has_hook(PANE_HOOK) || engine.manifest.has_hook(ASK_HOOK);
        *self.state.lock() = is_needed.then_some(GlobalState { engine, context });
        Ok(problems)
    }

    fn has_hook(&self, name: &str) -> bool {
        self.state.lock().as_ref().is_some_and(|state| state.engine.manifest.has_hook(name))
    }

    async fn run(&self, name: &str, payload: Value) -> Vec<Value> {
        let Some(GlobalState { engine, context }) = self.state.lock().clone() else { return Vec::new() };
        // The config is read only if the hook asks Perch for something, which most calls do not.
        let caller = self.extensions.caller(&context).lasting().named("A Lua rule");
        let call = engine.call("event", json!({"name": name, "payload": payload}), caller.into());
        let returned = timeout(HOOK_DEADLINE, call).await;
        if engine.is_lost() {
            self.give_up(&engine).await;
        }
        returned.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// The state is not loaded anew unasked, since the same hook would get stuck again with the next change.
    async fn give_up(&self, lost: &Arc<Engine>) {
        let was_current = self.state.lock().take_if(|state| Arc::ptr_eq(&state.engine, lost)).is_some();
        let notice =
            "A hook on panes or asks got stuck or filled its memory, so they are off. Mend it, and use /reload.";
        if was_current
            && let Some(server) = &self.server
            && let Err(problem) = server.people.report_failure(notice, None).await
        {
            tracing::warn!("{notice} {problem}");
        }
    }
}
