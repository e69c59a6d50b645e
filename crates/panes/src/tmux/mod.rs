//! Talks to one tmux server: through a control client if one is attached, else by a process.

mod control;
mod framing;
mod input;
mod query;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tmux_interface::TmuxCommand;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use self::control::Client;
pub(crate) use self::control::{Listener, Notice};
pub(crate) use self::query::{Listed, Look, PaneInfo};
pub use self::version::Version;
use crate::{Host, nonce};

const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not installed, or not on the PATH that Perch was started with.")]
    NotInstalled,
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
    #[error("Cannot run tmux: {0}.")]
    Io(io::Error),
}

impl From<io::Error> for TmuxError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::NotInstalled } else { Self::Io(error) }
    }
}

impl TmuxError {
    fn from_message(message: &str) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&[
            "no server running",
            "No such file or directory",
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
    socket: String,
    /// By session id, since a client hears only its own session.
    clients: Mutex<BTreeMap<String, Client>>,
    /// Parts the fields of a reply, which may hold any text that a program cares to set.
    separator: String,
}

impl Tmux {
    /// `socket` is as in `tmux -L`.
    pub fn new(host: Arc<dyn Host>, socket: Option<&str>) -> Self {
        Self { host, socket: socket.unwrap_or("default").to_owned(), clients: Mutex::default(), separator: nonce() }
    }

    pub(crate) fn host(&self) -> &dyn Host {
        &*self.host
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
        let next = sessions.iter().find(|session| !clients.contains_key(**session));
        if let Some(session) = next.filter(|_| clients.values().all(Client::is_ready)) {
            clients.insert((*session).to_owned(), Client::attach(self, session, listener.clone()));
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
        let mut child = self.process(tmux_interface::Tmux::new(), commands).stderr(Stdio::piped()).spawn()?;
        within_deadline(async {
            if let Some(mut stdin) = child.stdin.take() {
                // If tmux has left already, its own message says why.
                let _ = stdin.write_all(input).await;
            }
            let output = child.wait_with_output().await?;
            if output.status.success() {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            } else {
                Err(TmuxError::from_message(&String::from_utf8_lossy(&output.stderr)))
            }
        })
        .await
    }

    fn process(&self, tmux: tmux_interface::Tmux<'_>, commands: &[TmuxCommand<'_>]) -> Command {
        // Without `-u`, a server in a plain locale turns other characters into `_`.
        let mut command = tmux.force_utf8().socket_name(self.socket.clone()).into_command();
        // Without `-N`, attaching would start a server.
        command.arg("-N");
        for (index, next) in commands.iter().enumerate() {
            command.args((index > 0).then_some(";")).args(next.to_vec().iter().map(|word| &**word));
        }
        let mut command = self.host.command(command);
        // In a group of its own, so that Ctrl-C at Perch's terminal is for Perch alone.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0).kill_on_drop(true);
        command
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
