//! The machine that Perch runs on.

mod clipboard;
#[cfg(target_os = "linux")]
mod inotify;
#[cfg(not(target_os = "linux"))]
mod no_inotify;
#[cfg(any(test, not(target_os = "linux")))]
mod no_procfs;
#[cfg(target_os = "linux")]
mod procfs;
mod staging;

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use futures::future::BoxFuture;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

#[cfg(target_os = "linux")]
pub use self::inotify::Terminals;
#[cfg(not(target_os = "linux"))]
pub use self::no_inotify::Terminals;
#[cfg(not(target_os = "linux"))]
use self::no_procfs as system;
#[cfg(target_os = "linux")]
use self::procfs as system;
use crate::run::child;
use crate::{Duplex, Host, HostError, Machine, Output, PaneProcess, ProcessFacts, Run, Tty};

/// Reading `/proc` blocks while a process is stuck in the kernel.
const FACTS_DEADLINE: Duration = Duration::from_secs(2);

/// Names one terminal that [`Terminals`] watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerminalEvent {
    /// A program has written to this terminal.
    Output(WatchId),
    /// Some terminal on the machine was opened or closed, or events were lost.
    Changed,
}

pub struct LocalHost;

impl Host for LocalHost {
    fn connect(&self) -> BoxFuture<'_, Result<(), HostError>> {
        Box::pin(async { Ok(()) })
    }

    fn disconnect(&self) {}

    fn is_remote(&self) -> bool {
        false
    }

    fn machine(&self) -> Machine {
        let home = std::env::home_dir().unwrap_or_default().to_string_lossy().into_owned();
        Machine { home, is_linux: cfg!(target_os = "linux") }
    }

    fn command(&self, argv: &[String]) -> Result<tokio::process::Command, HostError> {
        let mut command = child(argv.first().map_or("", String::as_str));
        command.args(argv.iter().skip(1));
        Ok(command)
    }

    fn run(&self, run: Run) -> BoxFuture<'_, Result<Output, HostError>> {
        Box::pin(async move { run.by(self.command(&run.argv)?, "on this machine").await })
    }

    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Duplex>>> {
        Box::pin(async move {
            let stream = tokio::net::TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Duplex>)
        })
    }

    fn process_facts(&self, panes: Vec<PaneProcess>) -> BoxFuture<'_, Vec<ProcessFacts>> {
        let unknown = vec![ProcessFacts::default(); panes.len()];
        let read = tokio::task::spawn_blocking(move || {
            let with_modes = |(facts, pane): (ProcessFacts, &PaneProcess)| ProcessFacts {
                tty: tty_modes(Path::new(&pane.tty)),
                ..facts
            };
            system::facts(&panes).into_iter().zip(&panes).map(with_modes).collect()
        });
        Box::pin(async {
            tokio::time::timeout(FACTS_DEADLINE, read).await.ok().and_then(Result::ok).unwrap_or(unknown)
        })
    }

    fn terminals(&self) -> Option<Terminals> {
        Terminals::open()
    }

    fn stage(&self, name: &str, bytes: Vec<u8>) -> BoxFuture<'_, io::Result<String>> {
        let name = name.to_owned();
        let staged =
            tokio::task::spawn_blocking(move || staging::stage(&perch_config::temporary_folder(), &name, &bytes));
        Box::pin(async { Ok(staged.await??.to_string_lossy().into_owned()) })
    }

    fn prune_staged(&self) -> BoxFuture<'_, io::Result<()>> {
        Box::pin(async { tokio::task::spawn_blocking(|| staging::prune(&perch_config::temporary_folder())).await? })
    }

    fn clipboard_tool(&self) -> Option<&'static str> {
        clipboard::tool()
    }

    fn copy_image<'a>(&'a self, path: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(clipboard::copy(Path::new(path)))
    }
}

fn tty_modes(path: &Path) -> Option<Tty> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let modes = tcgetattr(rustix::fs::open(path, flags, Mode::empty()).ok()?).ok()?.local_modes;
    Some(Tty { echo: modes.contains(LocalModes::ECHO), line_mode: modes.contains(LocalModes::ICANON) })
}
