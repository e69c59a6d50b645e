//! Who has called into Lua, which decides how that call's requests are answered.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use perch_agent::{Activity, ChatContext};
use perch_lua::{Request, RequestHandler};
use perch_protocol::{AskId, Problem, ProblemCode, SessionId};

use super::live_views::OpenView;
use super::{Composer, Reply, Scope, Services};
use crate::contexts::{is_draft, root_of};

pub(crate) struct Caller {
    services: Arc<Services>,
    context: Arc<ChatContext>,
    /// The context of a timer or a global hook would go stale, so it is read again for each request.
    is_lasting: bool,
    /// This signs notes, and rows of the audit log.
    pub(super) name: String,
    /// Whether the model is at work, and not the user through a command of their own.
    pub(super) is_in_turn: bool,
    /// This is the live row in which the call shows its progress.
    pub(super) activity: Option<Activity>,
    /// These are the children that this call has started.
    pub(super) children: Mutex<HashSet<SessionId>>,
    pub(super) composer: Option<Arc<Composer>>,
    pub(super) views: Mutex<HashMap<AskId, Arc<OpenView>>>,
    has_found_nobody: AtomicBool,
}

impl Caller {
    pub fn new(services: Arc<Services>, context: Arc<ChatContext>) -> Self {
        Self {
            services,
            context,
            is_lasting: false,
            name: "An extension".to_owned(),
            is_in_turn: false,
            activity: None,
            children: Mutex::default(),
            composer: None,
            views: Mutex::default(),
            has_found_nobody: AtomicBool::new(false),
        }
    }

    pub fn lasting(self) -> Self {
        Self { is_lasting: true, ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn in_turn(self) -> Self {
        Self { is_in_turn: true, name: format!("Perch's agent ({})", self.context.persona.name), ..self }
    }

    pub fn at(self, composer: Arc<Composer>) -> Self {
        Self { composer: Some(composer), ..self }
    }

    pub fn showing(self, activity: Activity) -> Self {
        Self { activity: Some(activity), ..self }
    }

    /// Whether a request has failed for want of anybody to ask. Lua itself passes on only the words of a failure.
    pub fn has_found_nobody_to_ask(&self) -> bool {
        self.has_found_nobody.load(Ordering::Relaxed)
    }

    async fn current_context(&self) -> Result<Arc<ChatContext>, Problem> {
        if !self.is_lasting {
            return Ok(self.context.clone());
        }
        let chat = &self.context.chat.header;
        let root = root_of(chat);
        if is_draft(root) {
            return self.services.contexts.draft_in(Some(&chat.cwd)).await.map(Arc::new);
        }
        self.services.contexts.of(root).await
    }

    async fn reply(&self, request: Request) -> Reply {
        let context = self.current_context().await?;
        let reply = super::answer(&Scope { services: &self.services, context, caller: self }, request).await;
        if reply.as_ref().is_err_and(|problem| problem.code == ProblemCode::NobodyToAsk) {
            self.has_found_nobody.store(true, Ordering::Relaxed);
        }
        reply
    }
}

impl RequestHandler for Caller {
    fn answer(&self, request: Request) -> BoxFuture<'_, Reply> {
        self.reply(request).boxed()
    }
}

impl From<Caller> for Arc<dyn RequestHandler> {
    fn from(caller: Caller) -> Self {
        Arc::new(caller)
    }
}
