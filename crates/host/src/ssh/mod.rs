//! Another machine, through the system's OpenSSH. One connection carries everything, and nothing is installed there.

mod brief;
mod link;
mod probe;
mod words;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio::sync::Semaphore;

use self::link::Link;
use crate::run::{Lane, NOT_FOUND};
use crate::{Duplex, Host, HostError, Machine, Output, PaneProcess, ProcessFacts, Run, Terminals, staged_name};

/// sshd allows ten sessions on a connection unless told otherwise. The link itself takes one, and so does the
/// watcher's lasting command, whose last session may still be ending when it starts again.
const URGENT_SESSIONS: usize = 3;
const OTHER_SESSIONS: usize = 3;
/// The status with which `ssh` reports a failure of its own.
const SSH_FAILED: i32 = 255;
const STAGE_DEADLINE: Duration = Duration::from_secs(300);

/// Writes a staged file. It checks the folder, since anybody can have made that name first, or a link by it.
const STAGE: &str = r#"
umask 077; folder=${TMPDIR:-/tmp}; folder=${folder%/}/perch-$(id -u); mkdir -p "$folder" || exit
[ -O "$folder" ] && [ ! -L "$folder" ] && chmod 700 "$folder" || { echo "$folder is not yours" >&2; exit 1; }
cat >"$folder/$1" && printf %s "$folder/$1""#;
const PRUNE: &str = r#"
folder=${TMPDIR:-/tmp}; folder=${folder%/}/perch-$(id -u)
[ ! -O "$folder" ] || [ -L "$folder" ] || find "$folder" -maxdepth 1 -type f -mmin +1440 -exec rm -f {} +"#;

pub struct SshHost {
    name: String,
    /// What the user would type after `ssh`.
    arguments: Vec<String>,
    link: Mutex<Option<Arc<Link>>>,
    connecting: tokio::sync::Mutex<()>,
    urgent_sessions: Semaphore,
    other_sessions: Semaphore,
}

impl SshHost {
    pub fn new(name: &str, arguments: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            arguments,
            link: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
            urgent_sessions: Semaphore::new(URGENT_SESSIONS),
            other_sessions: Semaphore::new(OTHER_SESSIONS),
        }
    }

    fn link(&self) -> Result<Arc<Link>, HostError> {
        self.link.lock().clone().filter(|link| link.is_open()).ok_or_else(|| self.lost())
    }

    fn lost(&self) -> HostError {
        HostError::Unreachable(format!("The connection to {} is lost.", self.name))
    }

    async fn run_there(&self, run: Run) -> Result<Output, HostError> {
        let sessions = match run.lane {
            Lane::Brief => return self.run_in_link(run).await,
            Lane::Urgent => &self.urgent_sessions,
            Lane::Ordinary => &self.other_sessions,
        };
        // A queue is no sign that the host has stopped answering, so the wait has a deadline of its own.
        let turn = tokio::time::timeout(4 * run.deadline, sessions.acquire());
        let _turn = turn.await.map_err(|_| HostError::Busy(self.name.clone()))?;
        let session = self.link()?.session(&self.arguments, &run.argv);
        let mut output = run.by(session, &format!("on {}", self.name)).await?;
        match words::after_greeting(&output.stdout) {
            Some(own) if output.status != Some(SSH_FAILED) => output.stdout = own.to_vec(),
            _ => return Err(self.lost()),
        }
        Ok(output)
    }

    async fn run_in_link(&self, run: Run) -> Result<Output, HostError> {
        let link = self.link()?;
        let request = brief::Request::new(&run);
        match link.ask(&request.script).await.and_then(|answer| request.output(&answer)) {
            Some(output) if output.status == Some(NOT_FOUND) => {
                Err(HostError::NotInstalled { program: run.program, place: format!("on {}", self.name) })
            }
            Some(output) => Ok(output),
            None if link.is_open() => Err(HostError::Timeout { program: run.program, seconds: run.deadline.as_secs() }),
            None => Err(self.lost()),
        }
    }

    async fn chore(&self, run: Run) -> io::Result<String> {
        let output = self.run_there(run).await.map_err(io::Error::other)?;
        if output.succeeded() { Ok(output.text()) } else { Err(io::Error::other(output.stderr)) }
    }
}

impl Host for SshHost {
    fn connect(&self) -> BoxFuture<'_, Result<(), HostError>> {
        Box::pin(async {
            let _turn = self.connecting.lock().await;
            if self.link().is_err() {
                let link = Link::open(&self.name, &self.arguments).await?;
                *self.link.lock() = Some(Arc::new(link));
            }
            Ok(())
        })
    }

    fn disconnect(&self) {
        if let Some(link) = &*self.link.lock() {
            link.close();
        }
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn machine(&self) -> Machine {
        self.link.lock().as_ref().map(|link| link.machine.clone()).unwrap_or_default()
    }

    fn command(&self, argv: &[String]) -> Result<Command, HostError> {
        Ok(self.link()?.session(&self.arguments, argv))
    }

    fn run(&self, run: Run) -> BoxFuture<'_, Result<Output, HostError>> {
        self.run_there(run).boxed()
    }

    /// A forwarding is no session, so sshd's limit on those does not apply. Its `ssh` ends when its pipes close.
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Duplex>>> {
        Box::pin(async move {
            let mut command = self.link().map_err(io::Error::other)?.forwarding(&self.arguments, address);
            let mut process = command.kill_on_drop(false).spawn()?;
            let (output, input) = process.stdout.take().zip(process.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            tokio::spawn(async move { process.wait().await });
            Ok(Box::new(tokio::io::join(output, input)) as Box<dyn Duplex>)
        })
    }

    fn process_facts(&self, panes: Vec<PaneProcess>) -> BoxFuture<'_, Vec<ProcessFacts>> {
        Box::pin(async move {
            let answer = match self.link() {
                Ok(link) => link.ask(&probe::request(&panes)).await,
                Err(_) => None,
            };
            probe::read(&answer.unwrap_or_default(), &panes)
        })
    }

    fn terminals(&self) -> Option<Terminals> {
        None
    }

    fn stage(&self, name: &str, bytes: Vec<u8>) -> BoxFuture<'_, io::Result<String>> {
        self.chore(Run::script(STAGE, [staged_name(name)], STAGE_DEADLINE).input(bytes)).boxed()
    }

    fn prune_staged(&self) -> BoxFuture<'_, io::Result<()>> {
        Box::pin(async {
            if self.link().is_ok() {
                self.chore(Run::script(PRUNE, [""; 0], STAGE_DEADLINE)).await?;
            }
            Ok(())
        })
    }

    fn clipboard_tool(&self) -> Option<&'static str> {
        None
    }

    fn copy_image<'a>(&'a self, _: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }
}
