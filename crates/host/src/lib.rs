//! A machine that tmux and git run on: this one, or another through OpenSSH.

#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod group;
mod local;
mod ports;
mod process;
mod ps;
mod run;
mod runner;
mod ssh;

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use futures::future::BoxFuture;
use perch_protocol::{Problem, ProblemCode};
use tokio::io::{AsyncRead, AsyncWrite};

pub use group::Group;
pub use local::{LocalHost, TerminalEvent, Terminals, WatchId};
pub use ports::listening_ports;
pub use process::{Blocked, PaneProcess, ProcessFacts, Tty};
pub use run::{Output, Run, end_with_perch};
pub use runner::{Leftovers, Runner};
pub use ssh::SshHost;

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// The message gives the cause and the remedy.
    #[error("{0}")]
    Unreachable(String),
    #[error("{program} is not installed {place}, or not on the PATH.")]
    NotInstalled { program: String, place: String },
    #[error("{program} did not answer within {seconds} seconds.")]
    Timeout { program: String, seconds: u64 },
    #[error("Too much is waiting to run on {0}. Try again.")]
    Busy(String),
    #[error("Cannot run {program}: {cause}.")]
    Io { program: String, cause: io::Error },
}

impl From<HostError> for Problem {
    fn from(error: HostError) -> Self {
        ProblemCode::Unavailable.because(error)
    }
}

/// What stays the same about a host for as long as it is connected.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub home: String,
    pub is_linux: bool,
}

impl Machine {
    /// Writes `path` with `~` for the user's home.
    pub fn shorten(&self, path: &str) -> String {
        if self.home.is_empty() {
            return path.to_owned();
        }
        let within = Path::new(path).strip_prefix(&self.home).ok();
        within.map_or_else(|| path.to_owned(), |rest| format!("~/{}", rest.display()).trim_end_matches('/').to_owned())
    }

    /// Reads `~`, and a path that is not absolute, from the user's home.
    pub fn expand(&self, path: &str) -> String {
        let rest = Path::new(path).strip_prefix("~").unwrap_or(Path::new(path));
        Path::new(&self.home).join(rest).to_string_lossy().into_owned()
    }
}

/// A connection, which carries bytes both ways.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub trait Host: Send + Sync {
    /// Does nothing while it is connected.
    fn connect(&self) -> BoxFuture<'_, Result<(), HostError>>;

    /// Gives up a connection that has stopped answering.
    fn disconnect(&self);

    fn is_remote(&self) -> bool;

    fn machine(&self) -> Machine;

    /// Prepares a program that goes on running. Lines that are not its own may come before its output.
    fn command(&self, argv: &[String]) -> Result<tokio::process::Command, HostError>;

    /// Runs a program to its end. Its arguments reach it as they are.
    fn run(&self, run: Run) -> BoxFuture<'_, Result<Output, HostError>>;

    /// Opens a TCP connection from that machine.
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Duplex>>>;

    /// Learns as much as it can about each of these panes, and answers in their order.
    fn process_facts(&self, panes: Vec<PaneProcess>) -> BoxFuture<'_, Vec<ProcessFacts>>;

    /// A way to hear of output on this machine's terminals, if it has one.
    fn terminals(&self) -> Option<Terminals>;

    /// Writes a file for a pane's program to read, and returns its path. `name` gives the extension.
    fn stage(&self, name: &str, bytes: Vec<u8>) -> BoxFuture<'_, io::Result<String>>;

    /// Removes staged files that are older than a day.
    fn prune_staged(&self) -> BoxFuture<'_, io::Result<()>>;

    fn clipboard_tool(&self) -> Option<&'static str>;

    /// Puts a staged PNG on the clipboard, and says whether that worked.
    fn copy_image<'a>(&'a self, path: &'a str) -> BoxFuture<'a, bool>;
}

/// Sixteen hexadecimal digits that nothing on a screen can predict.
pub fn nonce() -> String {
    format!("{:016x}", getrandom::u64().expect("the system has a source of randomness"))
}

/// Of the name that a file came with, only a plain extension is kept: its path will be typed.
fn staged_name(name: &str) -> String {
    let is_plain = |extension: &&str| {
        (1..=16).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let extension = name.rsplit_once('.').map(|(_, extension)| extension).filter(is_plain);
    extension.map_or_else(nonce, |extension| format!("{}.{extension}", nonce()))
}
