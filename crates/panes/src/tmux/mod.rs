//! Talks to one tmux server: through a control client if one is attached, else by a process.

mod control;
mod framing;
mod guard;
mod input;
mod query;
mod version;
mod windows;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::HostSettings;
use perch_host::{Host, HostError, LocalHost, Run, SshHost};
use tmux_interface::TmuxCommand;

use self::control::Client;
pub(crate) use self::control::{Listener, Notice};
pub(crate) use self::query::{Listed, Look, PaneInfo};
pub use self::version::Version;
pub use self::windows::Window;
use crate::nonce;

const DEADLINE: Duration = Duration::from_secs(5);
/// A user's config may load plugins.
const START_DEADLINE: Duration = Duration::from_secs(20);
/// Without it, attaching would start a server.
const NO_START: &str = "-N";

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not running.")]
    NoServer,
    #[error("tmux did not answer within {} seconds.", DEADLINE.as_secs())]
    Timeout,
    #[error("The connection to tmux closed.")]
    Closed,
    #[error("The pane has gone.")]
    PaneGone,
    #[error("tmux said: {0}.")]
    Refused(String),
    #[error("It took too long to reach tmux, so it was dropped.")]
    Late,
    #[error(transparent)]
    Host(#[from] HostError),
}

impl TmuxError {
    fn from_message(message: &str) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&[
            "no server running",
            "(No such file or directory)",
            "server exited",
            "no current target",
            "no sessions",
        ]) {
            Self::NoServer
        } else if says(&["can't find"]) {
            Self::PaneGone
        } else {
            Self::Refused(perch_protocol::clip(message.trim(), 300))
        }
    }
}

pub struct Tmux {
    host: Arc<dyn Host>,
    /// Its name under `[hosts]`.
    name: Option<String>,
    socket: String,
    /// By session id, since a client hears only its own session.
    clients: Mutex<BTreeMap<String, Client>>,
    /// Held while Perch itself opens or closes what may be a session.
    changing_sessions: tokio::sync::Mutex<()>,
    /// Seconds by which the clock of tmux's machine is ahead of Perch's.
    clock_lead: AtomicI64,
    /// Parts the fields of a reply, which may hold any text that a program cares to set.
    separator: String,
}

impl Tmux {
    /// Perch's own. `socket` is as in `tmux -L`.
    pub fn local(socket: Option<&str>) -> Self {
        Self {
            host: Arc::new(LocalHost),
            name: None,
            socket: socket.unwrap_or("default").to_owned(),
            clients: Mutex::default(),
            changing_sessions: tokio::sync::Mutex::default(),
            clock_lead: AtomicI64::new(0),
            separator: nonce(),
        }
    }

    pub fn of_host(name: &str, settings: &HostSettings) -> Self {
        let mut tmux = Self { name: Some(name.to_owned()), ..Self::local(settings.tmux_socket.as_deref()) };
        if let Some(ssh) = &settings.ssh {
            tmux.host = Arc::new(SshHost::new(name, ssh.0.clone()));
        }
        tmux
    }

    pub(crate) fn host(&self) -> &Arc<dyn Host> {
        &self.host
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What a user types to start this server.
    pub fn start_command(&self) -> String {
        match self.socket.as_str() {
            "default" => "tmux".to_owned(),
            name => format!("tmux -L {name}"),
        }
    }

    /// Drops the clients that have ended or are not on one of `sessions`. Returns whether there were any.
    pub(crate) fn keep_clients(&self, sessions: &BTreeSet<&str>) -> bool {
        let mut clients = self.clients.lock();
        let before = clients.len();
        clients.retain(|session, client| sessions.contains(session.as_str()) && !client.has_ended());
        clients.len() != before
    }

    /// Attaches to the first of `sessions` that has no client, unless a client is still connecting.
    pub(crate) fn attach_next(&self, sessions: &BTreeSet<&str>, listener: &Listener) {
        let mut clients = self.clients.lock();
        let Ok(_calm) = self.changing_sessions.try_lock() else { return };
        let has_room = clients.len() < self.host.lasting_commands() && clients.values().all(Client::is_ready);
        if let Some(session) = sessions.iter().find(|session| has_room && !clients.contains_key(**session))
            && let Ok(client) = Client::attach(self, session, listener.clone())
        {
            clients.insert((*session).to_owned(), client);
        }
    }

    pub(crate) async fn detach(&self) {
        let clients = std::mem::take(&mut *self.clients.lock());
        futures::future::join_all(clients.into_values().map(Client::close)).await;
    }

    /// Whether output in this session is noticed without looking.
    pub(crate) fn hears(&self, session: &str) -> bool {
        self.clients.lock().get(session).is_some_and(Client::is_ready)
    }

    /// Runs commands that change nothing, and so may be tried twice.
    async fn query(&self, commands: &[TmuxCommand<'_>]) -> Result<String, TmuxError> {
        match self.run(commands).await {
            Err(TmuxError::Closed) => self.spawn(commands, &[]).await,
            result => result,
        }
    }

    async fn run(&self, commands: &[TmuxCommand<'_>]) -> Result<String, TmuxError> {
        let client = self.clients.lock().values().find(|client| client.is_ready()).map(Client::sender);
        match client {
            Some(client) => within_deadline(client.request(script(commands))).await,
            None => self.spawn(commands, &[]).await,
        }
    }

    async fn spawn(&self, commands: &[TmuxCommand<'_>], input: &[u8]) -> Result<String, TmuxError> {
        self.to_its_end(Run::new(self.argv(&[NO_START], commands), DEADLINE).input(input).urgent()).await
    }

    /// Every pane of a server inherits the environment that it was started in.
    async fn spawn_starting_server(
        &self,
        commands: &[TmuxCommand<'_>],
        withheld: &[String],
    ) -> Result<String, TmuxError> {
        let env = ["env".to_owned()].into_iter().chain(withheld.iter().map(|name| format!("-u{name}")));
        self.to_its_end(Run::new(env.chain(self.argv(&[], commands)), START_DEADLINE).of("tmux")).await
    }

    async fn to_its_end(&self, run: Run) -> Result<String, TmuxError> {
        match self.host.run(run).await {
            Ok(output) if output.succeeded() || output.is_cut => Ok(output.text()),
            Ok(output) => Err(TmuxError::from_message(&output.stderr)),
            Err(HostError::Timeout { .. }) => Err(TmuxError::Timeout),
            Err(error) => Err(error.into()),
        }
    }

    fn argv(&self, flags: &[&str], commands: &[TmuxCommand<'_>]) -> Vec<String> {
        // Without `-u`, a server in a plain locale turns other characters into `_`.
        let mut argv: Vec<String> =
            ["tmux", "-u", "-L", &self.socket].iter().chain(flags).map(|&word| word.into()).collect();
        // tmux takes a semicolon at the end of any argument for the end of the command.
        let escaped = |word: &str| word.strip_suffix(';').map_or_else(|| word.to_owned(), |rest| format!("{rest}\\;"));
        for (index, command) in commands.iter().enumerate() {
            argv.extend((index > 0).then(|| ";".to_owned()));
            argv.extend(command.to_vec().iter().map(|word| escaped(word)));
        }
        argv
    }
}

async fn within_deadline<T>(call: impl Future<Output = Result<T, TmuxError>>) -> Result<T, TmuxError> {
    tokio::time::timeout(DEADLINE, call).await.map_err(|_| TmuxError::Timeout)?
}

/// Commands in tmux's own syntax. No argument may hold a newline; users' text goes by buffer.
fn script(commands: &[TmuxCommand<'_>]) -> String {
    let quoted = |command: &TmuxCommand| {
        let words: Vec<_> = command.to_vec().iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        words.join(" ")
    };
    commands.iter().map(quoted).collect::<Vec<_>>().join(" ; ")
}
