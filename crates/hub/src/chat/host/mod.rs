//! Answers what Lua asks of Perch.

mod agents;
mod chat;
mod panes;
mod people;
mod permits;
mod shell;

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use perch_agent::{Activity, Setting};
use perch_lua::Host;
use perch_protocol::{ChatHeader, Problem, ProblemCode, SessionId};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Chats, Inner};

type Reply = Result<Value, Problem>;

/// Who has called into Lua.
pub(super) struct Caller {
    chats: Weak<Inner>,
    setting: Arc<Setting>,
    /// Whether the setting would go stale, as a timer's does.
    is_lasting: bool,
    /// For notes and the audit log.
    name: String,
    /// A turn cannot wait for another turn of its own chat.
    in_turn: bool,
    activity: Option<Activity>,
    /// Those that this call has started.
    children: Mutex<HashSet<SessionId>>,
}

impl Caller {
    pub fn new(chats: &Chats, setting: &Arc<Setting>) -> Self {
        Self {
            chats: Arc::downgrade(&chats.0),
            setting: setting.clone(),
            is_lasting: false,
            name: "An extension".to_owned(),
            in_turn: false,
            activity: None,
            children: Mutex::default(),
        }
    }

    pub fn lasting(chats: &Chats, setting: &Arc<Setting>) -> Self {
        Self { is_lasting: true, ..Self::new(chats, setting) }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn in_turn(self) -> Self {
        Self { in_turn: true, name: format!("Perch's agent ({})", self.setting.persona.name), ..self }
    }

    pub fn showing(self, activity: Activity) -> Self {
        Self { activity: Some(activity), ..self }
    }

    async fn reply(&self, request: Value) -> Reply {
        let chats =
            self.chats.upgrade().map(Chats).ok_or_else(|| ProblemCode::Unavailable.because("Perch is ending."))?;
        let root = super::root_of(&self.setting.chat.header);
        let setting = if self.is_lasting && !root.as_str().is_empty() {
            chats.setting(root).await?
        } else {
            self.setting.clone()
        };
        let scope = Scope { chats, setting, caller: self };
        if let Some(request) = parse(&request)? {
            return scope.about_the_chat(request).await;
        }
        if let Some(request) = parse(&request)? {
            return scope.about_permits(request).await;
        }
        if let Some(request) = parse(&request)? {
            return scope.about_people(request).await;
        }
        if let Some(request) = parse(&request)? {
            return scope.about_agents(request).await;
        }
        scope.about_panes(parse(&request)?.ok_or_else(|| refusal("Perch does not know this request."))?).await
    }
}

impl Host for Caller {
    fn answer(&self, request: Value) -> BoxFuture<'_, Result<Value, String>> {
        self.reply(request).map(|reply| reply.map_err(|problem| problem.message)).boxed()
    }
}

impl From<Caller> for Arc<dyn Host> {
    fn from(caller: Caller) -> Self {
        Arc::new(caller)
    }
}

/// `None` if its `op` is of another kind.
fn parse<T: DeserializeOwned>(request: &Value) -> Result<Option<T>, Problem> {
    let unknown = format!("unknown variant `{}`", request["op"].as_str().unwrap_or_default());
    match T::deserialize(request) {
        Err(error) if error.to_string().starts_with(&unknown) => Ok(None),
        other => other.map(Some).map_err(|error| refusal(&format!("bad argument: {error}"))),
    }
}

fn refusal(message: &str) -> Problem {
    ProblemCode::BadRequest.because(message)
}

/// What one request is answered from.
struct Scope<'a> {
    chats: Chats,
    setting: Arc<Setting>,
    caller: &'a Caller,
}

impl Scope<'_> {
    fn header(&self) -> &ChatHeader {
        &self.setting.chat.header
    }

    fn session(&self) -> Result<&SessionId, Problem> {
        Some(&self.header().id).filter(|id| !id.as_str().is_empty()).ok_or_else(|| refusal("There is no chat here."))
    }

    fn show(&self, change: impl FnOnce(&mut perch_protocol::Row)) {
        if let Some(activity) = &self.caller.activity {
            activity.update(change);
        }
    }
}
