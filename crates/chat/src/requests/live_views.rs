//! Full-screen views that stay open while Lua takes their keys and taps, and draws them again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_protocol::{AgentAsk, Ask, AskId, AskKind, Effect, Part, Problem, ProblemCode, limits};
use perch_render::parts;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::scope::refusal;
use super::{Reply, Scope};
use crate::approvals::{new_ask, option};

const WAITING_EVENTS: usize = 64;

/// Leads each browser's events to the view that they are for.
#[derive(Clone, Default)]
pub(crate) struct LiveViews(Arc<Mutex<HashMap<AskId, mpsc::Sender<Value>>>>);

/// The view closes when this is dropped, as it is with the call that has opened it.
pub(super) struct OpenView {
    events: tokio::sync::Mutex<mpsc::Receiver<Value>>,
    asking: JoinHandle<()>,
}

impl Drop for OpenView {
    fn drop(&mut self) {
        self.asking.abort();
    }
}

impl LiveViews {
    pub fn tell(&self, id: &AskId, event: Value) -> Result<(), Problem> {
        let view = self.0.lock().get(id).filter(|view| !view.is_closed()).cloned();
        let view = view.ok_or_else(|| ProblemCode::Stale.because("That view has closed."))?;
        view.try_send(event)
            .map_err(|_| ProblemCode::TooManyRequests.because("That view is still busy with earlier keys."))
    }
}

pub(super) fn open(scope: &Scope<'_>, title: String, view: &Part) -> Reply {
    if scope.services.server.is_none() {
        return Err(ProblemCode::NobodyToAsk.because("Nobody can be shown a view here. Go on in the web app."));
    }
    let agent = Some(Box::new(AgentAsk { html: Some(html_of(view)?), is_live: true, ..AgentAsk::default() }));
    let ask = Ask { options: vec![option("Close", Effect::Refuse)], agent, ..new_ask(AskKind::Picker, title) };
    let id = ask.id.clone();
    let (sender, events) = mpsc::channel(WAITING_EVENTS);
    let mut views = scope.services.live_views.0.lock();
    views.retain(|_, view| !view.is_closed());
    views.insert(id.clone(), sender.clone());

    let approvals = scope.services.approvals.clone();
    let chat = scope.header().clone();
    let asking = tokio::spawn(async move {
        let error = approvals.ask(&chat, ask).await.err().map(|problem| problem.message);
        let _ = sender.send(json!({"closed": true, "error": error})).await;
    });
    scope.caller.views.lock().insert(id.clone(), Arc::new(OpenView { events: events.into(), asking }));
    Ok(json!(id))
}

pub(super) fn redraw(scope: &Scope<'_>, id: &AskId, view: &Part) -> Reply {
    let html = html_of(view)?;
    if let Some(server) = &scope.services.server {
        server.people.redraw(id, html);
    }
    Ok(Value::Null)
}

/// Gives an empty event when the time is up.
pub(super) async fn next_event(scope: &Scope<'_>, id: &AskId, seconds: Option<f64>) -> Reply {
    let view = scope.caller.views.lock().get(id).cloned().ok_or_else(|| refusal("That view has closed."))?;
    let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::MAX);
    let event = tokio::time::timeout(patience, async { view.events.lock().await.recv().await }).await;
    Ok(event.ok().flatten().unwrap_or(json!({})))
}

pub(super) fn close(scope: &Scope<'_>, id: &AskId) -> Value {
    scope.caller.views.lock().remove(id);
    Value::Null
}

fn html_of(view: &Part) -> Result<String, Problem> {
    Some(parts::html(view))
        .filter(|html| html.len() <= limits::STATE_BYTES)
        .ok_or_else(|| refusal("A view can take at most 1 MiB."))
}
