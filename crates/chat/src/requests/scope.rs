//! What a request is answered from.

use std::path::PathBuf;
use std::sync::Arc;

use perch_agent::{Agent, ChatContext};
use perch_permit::{Action, Policy};
use perch_protocol::{Answer, Ask, ChatHeader, EventBody, Problem, ProblemCode, Row, SessionId, limits};
use perch_store::Store;
use serde_json::{Value, json};

use super::{Caller, LiveViews, Reply};
use crate::announcer::Announcer;
use crate::approvals::Approvals;
use crate::contexts::{Contexts, is_draft, root_of};
use crate::mcp::McpServers;
use crate::temporary::temporary_folder_of;
use crate::workers::Workers;
use crate::{Memory, PaneAccess, Schedules, Server, Sessions};

/// All that Lua can reach. None of it calls into Lua itself.
pub(crate) struct Services {
    pub store: Store,
    pub llm: perch_llm::Client,
    pub agent: Agent,
    pub announcer: Announcer,
    pub contexts: Contexts,
    pub sessions: Sessions,
    pub approvals: Approvals,
    pub mcp: McpServers,
    pub memory: Memory,
    pub schedules: Schedules,
    pub server: Option<Server>,
    /// Only a server has these.
    pub workers: Option<Workers>,
    pub live_views: LiveViews,
}

/// The services, as one caller in one chat has them.
pub(super) struct Scope<'a> {
    pub services: &'a Services,
    pub context: Arc<ChatContext>,
    pub caller: &'a Caller,
}

impl Scope<'_> {
    pub fn header(&self) -> &ChatHeader {
        &self.context.chat.header
    }

    /// Hooks on panes and asks run in no chat.
    pub fn has_chat(&self) -> bool {
        !is_draft(&self.header().id)
    }

    pub fn session(&self) -> Result<&SessionId, Problem> {
        if self.has_chat() { Ok(&self.header().id) } else { Err(refusal("There is no chat here.")) }
    }

    /// The call may have changed the chat since it began, as by choosing another model.
    pub async fn current_context(&self) -> Result<Arc<ChatContext>, Problem> {
        self.services.contexts.of(self.session()?).await
    }

    pub fn panes(&self) -> Result<&dyn PaneAccess, Problem> {
        match &self.services.server {
            Some(server) => Ok(&*server.panes),
            None => Err(refusal("Panes can be reached only from the running server, in the web app.")),
        }
    }

    pub fn temporary_folder(&self) -> Result<PathBuf, Problem> {
        temporary_folder_of(root_of(self.header()))
    }

    /// Gives the real path for one that Lua names, which may be relative or lead through links.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Problem> {
        let resolved = perch_permit::resolve(self.header().cwd.as_ref(), path);
        resolved.map_err(|error| refusal(format!("Cannot use {path}: {error}.")))
    }

    pub async fn policy(&self) -> Result<Policy, Problem> {
        self.services.approvals.policy(&self.context).await
    }

    pub async fn permit(&self, action: Action<'_>, prompt: String, subject: Option<String>) -> Result<(), Problem> {
        self.services.approvals.permit(&self.context, action, prompt, subject).await
    }

    pub async fn ask(&self, ask: Ask) -> Result<Answer, Problem> {
        self.services.approvals.ask(self.header(), ask).await
    }

    pub async fn record(&self, event: EventBody) -> Reply {
        if json!(event).to_string().len() > limits::STATE_BYTES {
            return Err(refusal("This is larger than the 1 MiB that can be kept in a chat at once."));
        }
        self.services.agent.record(self.session()?, &[event]).await?;
        Ok(Value::Null)
    }

    /// Changes the call's live row, if it has one.
    pub fn update_row(&self, change: impl FnOnce(&mut Row)) {
        if let Some(activity) = &self.caller.activity {
            activity.update(change);
        }
    }
}

pub(super) fn refusal(message: impl std::fmt::Display) -> Problem {
    ProblemCode::BadRequest.because(message)
}
