//! Talks to one tmux server, with commands that attach to nothing.
//!
//! A control client would be cheaper, but it crashes tmux when a session's last two windows close together. It also
//! counts as a person who sits at that session.

mod fields;
mod guard;
mod input;
mod look;
mod pulse;
mod query;
mod version;
mod windows;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use perch_config::HostSettings;
use perch_host::{Host, HostError, LocalHost, Output, Run, SshHost};
use tmux_interface::TmuxCommand;

#[cfg(any(test, fuzzing))]
pub(crate) use self::fields::Format;
pub(crate) use self::input::Pasting;
pub(crate) use self::look::{Look, PaneInfo};
pub(crate) use self::pulse::{Beat, Pulse};
pub(crate) use self::query::Listed;
pub use self::version::Version;
pub use self::windows::Window;
pub(crate) use self::windows::{Starting, TYPED_CD, TYPED_COMMAND, TYPED_SET_UP};

const DEADLINE: Duration = Duration::from_secs(5);
/// Starting a server gets longer, since a user's config may load plugins.
const START_DEADLINE: Duration = Duration::from_secs(20);
/// With this flag, no command starts a server.
const NO_START: &str = "-N";

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not running.")]
    NoServer,
    #[error("tmux did not answer within {} seconds.", DEADLINE.as_secs())]
    Timeout,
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
    /// The server's name under `[hosts]`. Perch's own server has none.
    name: Option<String>,
    socket: String,
    /// Seconds by which the clock of tmux's machine is ahead of Perch's.
    clock_lead: AtomicI64,
}

impl Tmux {
    /// Addresses Perch's own server. `socket` is as in `tmux -L`.
    pub fn local(socket: Option<&str>) -> Self {
        Self {
            host: Arc::new(LocalHost),
            name: None,
            socket: socket.unwrap_or("default").to_owned(),
            clock_lead: AtomicI64::new(0),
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

    /// Runs commands that change nothing.
    async fn query(&self, commands: &[TmuxCommand<'_>]) -> Result<String, TmuxError> {
        printed(self.to_its_end(Run::new(self.argv(&[NO_START], commands), DEADLINE).brief()).await?)
    }

    /// Runs commands that change something. They wait behind no look.
    async fn run(&self, commands: &[TmuxCommand<'_>]) -> Result<String, TmuxError> {
        self.run_with_input(commands, &[]).await
    }

    async fn run_with_input(&self, commands: &[TmuxCommand<'_>], input: &[u8]) -> Result<String, TmuxError> {
        printed(self.to_its_end(Run::new(self.argv(&[NO_START], commands), DEADLINE).input(input).urgent()).await?)
    }

    /// Every pane of a server inherits the environment that it was started in.
    async fn run_starting_server(
        &self,
        commands: &[TmuxCommand<'_>],
        withheld: &[String],
    ) -> Result<String, TmuxError> {
        let env = ["env".to_owned()].into_iter().chain(withheld.iter().map(|name| format!("-u{name}")));
        printed(self.to_its_end(Run::new(env.chain(self.argv(&[], commands)), START_DEADLINE).of("tmux")).await?)
    }

    async fn to_its_end(&self, run: Run) -> Result<Output, TmuxError> {
        self.host.run(run).await.map_err(|error| match error {
            HostError::Timeout { .. } => TmuxError::Timeout,
            other => other.into(),
        })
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

/// What tmux printed, or the reason why it failed.
fn printed(output: Output) -> Result<String, TmuxError> {
    if output.succeeded() || output.is_cut { Ok(output.text()) } else { Err(TmuxError::from_message(&output.stderr)) }
}

/// Writes commands in tmux's own syntax, on one line. Users' text goes by buffer instead.
fn script(commands: &[TmuxCommand<'_>]) -> String {
    let quoted = |command: &TmuxCommand| {
        let words: Vec<_> = command
            .to_vec()
            .iter()
            .map(|word| format!("'{}'", word.replace('\'', r"'\''").replace('\n', r#"'"\n"'"#)))
            .collect();
        words.join(" ")
    };
    commands.iter().map(quoted).collect::<Vec<_>>().join(" ; ")
}
