//! The servers that are running. Each has a task of its own, so that none holds up another.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::{Config, McpServer};
use perch_protocol::plural;
use rmcp::{Peer, RoleClient};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::connection::{self, Listener};
use crate::failure_log::FailureLog;
use crate::{Called, McpError, RemoteTool, tools};

/// The first start may have to download the server.
const START_DEADLINE: Duration = Duration::from_secs(120);
const BEFORE_ANOTHER_TRY: Duration = Duration::from_secs(30);
const CLOSE_DEADLINE: Duration = Duration::from_secs(1);
const UNUSED: Duration = Duration::from_secs(3600);

/// A server, and all that decides whether one that runs is the same.
#[derive(Clone, PartialEq, Eq)]
pub struct Wanted {
    pub name: String,
    pub settings: McpServer,
    pub folder: PathBuf,
    /// What its program is given beside `env`.
    pub environment: BTreeMap<String, String>,
    /// The tokens of a sign-in are kept in this folder.
    pub keys: PathBuf,
}

impl Wanted {
    /// Gives the servers that a config enables, each with the same `environment`.
    pub fn all_in(config: &Config, environment: &BTreeMap<String, String>) -> Vec<Self> {
        let wanted = |(name, settings, folder): (&str, &McpServer, PathBuf)| Self {
            name: name.to_owned(),
            settings: settings.clone(),
            folder,
            environment: environment.clone(),
            keys: config.places.data.join("keys"),
        };
        config.mcp_servers().map(wanted).collect()
    }
}

#[derive(Clone)]
pub enum State {
    Starting,
    Ready(Arc<[RemoteTool]>),
    Failed(McpError),
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Starting => write!(formatter, "It is still starting."),
            Self::Ready(tools) => write!(formatter, "It has {}.", plural(tools.len(), "tool")),
            Self::Failed(error) => write!(formatter, "{error}"),
        }
    }
}

#[derive(Default)]
pub struct Pool(Mutex<Vec<Slot>>);

struct Slot {
    wanted: Wanted,
    link: Link,
    started_at: Instant,
    used_at: Instant,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Link {
    state: watch::Receiver<(State, Option<Peer<RoleClient>>)>,
    failure_log: FailureLog,
    /// Until this moment, whoever needs the server waits for it to start.
    patience: Instant,
}

impl Pool {
    /// Starts the server if need be. It waits only for a start, and for no longer than the server's `wait_secs`.
    pub async fn state(&self, wanted: &Wanted) -> State {
        self.settled(wanted).await.state.borrow().0.clone()
    }

    /// Calls the tool that the server knows as `name`. Dropping the future cancels the call.
    pub async fn call(&self, wanted: &Wanted, name: String, arguments: Value) -> Result<Called, McpError> {
        let link = self.settled(wanted).await;
        let peer = match link.state.borrow().clone() {
            (State::Failed(error), _) => return Err(error),
            (_, peer) => peer.ok_or(McpError::Timeout(wanted.settings.wait_secs.into()))?,
        };
        let seconds = wanted.settings.timeout_secs.into();
        let call = tools::call(&peer, name, arguments, &link.failure_log);
        let result = timeout(Duration::from_secs(seconds), call).await.unwrap_or(Err(McpError::Timeout(seconds)));
        if matches!(result, Err(McpError::Unreachable(_))) {
            self.0.lock().retain(|slot| slot.wanted != *wanted);
        }
        result
    }

    /// Ends the servers of this name, so that they start afresh when next needed.
    pub fn forget(&self, name: &str) {
        self.0.lock().retain(|slot| slot.wanted.name != name);
    }

    /// Ends the servers that no chat has needed for an hour.
    pub fn drop_unused(&self) {
        self.0.lock().retain(|slot| slot.used_at.elapsed() < UNUSED);
    }

    /// Forgets the servers that have failed, so that they are tried again at once, and waited for.
    pub fn forget_failures(&self) {
        self.0.lock().retain(|slot| !matches!(slot.link.state.borrow().0, State::Failed(_)));
    }

    /// Ends all servers and waits for their programs, which would not end merely because this process does.
    pub async fn close(&self) {
        let slots = std::mem::take(&mut *self.0.lock());
        let witnesses: Vec<FailureLog> = slots.into_iter().map(|slot| slot.link.failure_log).collect();
        let _ =
            timeout(CLOSE_DEADLINE, futures::future::join_all(witnesses.iter().map(FailureLog::until_silent))).await;
    }

    async fn settled(&self, wanted: &Wanted) -> Link {
        let mut link = self.link(wanted);
        let _ = timeout_at(link.patience, link.state.wait_for(|(state, _)| !matches!(state, State::Starting))).await;
        link
    }

    fn link(&self, wanted: &Wanted) -> Link {
        let mut slots = self.0.lock();
        let mut wait = Duration::from_secs(wanted.settings.wait_secs.into());
        if let Some(slot) = slots.iter_mut().find(|slot| slot.wanted == *wanted) {
            slot.used_at = Instant::now();
            match &*slot.link.state.borrow() {
                // It has worked, and may well again.
                (State::Failed(_), Some(_)) => {}
                (State::Failed(_), None) if slot.started_at.elapsed() > BEFORE_ANOTHER_TRY => wait = Duration::ZERO,
                _ => return slot.link.clone(),
            }
        }
        slots.retain(|slot| slot.wanted != *wanted);
        let (sender, state) = watch::channel((State::Starting, None));
        let link = Link { state, failure_log: FailureLog::default(), patience: Instant::now() + wait };
        let own = wanted.clone();
        let failure_log = link.failure_log.clone();
        let task = tokio::spawn(async move {
            let Err(error) = run(&own, &sender, &failure_log).await;
            sender.send_modify(|(state, _)| *state = State::Failed(error));
        });
        let now = Instant::now();
        let _task = AbortOnDropHandle::new(task);
        slots.push(Slot { wanted: wanted.clone(), link: link.clone(), started_at: now, used_at: now, _task });
        link
    }
}

async fn run(
    wanted: &Wanted,
    state: &watch::Sender<(State, Option<Peer<RoleClient>>)>,
    failure_log: &FailureLog,
) -> Result<std::convert::Infallible, McpError> {
    let late = |_| McpError::Timeout(START_DEADLINE.as_secs());
    let tools_changed = Arc::new(Notify::new());
    let listener = Listener { tools_changed: tools_changed.clone() };
    let service = timeout(START_DEADLINE, connection::connect(wanted, listener, failure_log)).await.map_err(late)??;
    let peer = service.peer().clone();
    let mut ended = std::pin::pin!(service.waiting());
    loop {
        let tools = timeout(START_DEADLINE, tools::list(&peer, &wanted.name, failure_log)).await.map_err(late)??;
        state.send_replace((State::Ready(tools.into()), Some(peer.clone())));
        tokio::select! {
            _ = &mut ended => return Err(failure_log.ended()),
            () = tools_changed.notified() => {}
        }
    }
}
