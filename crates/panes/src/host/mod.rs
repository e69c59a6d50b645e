//! The machine that a tmux server runs on.

mod clipboard;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(any(test, not(target_os = "linux")))]
mod ps;
mod staging;

use std::io;
use std::path::Path;
use std::time::Duration;

use futures::future::BoxFuture;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

#[cfg(target_os = "linux")]
use self::procfs as system;
#[cfg(not(target_os = "linux"))]
use self::ps as system;
use crate::{ProcessFacts, Tty};

/// Reading `/proc` blocks while a process is stuck in the kernel.
const FACTS_DEADLINE: Duration = Duration::from_secs(2);

pub trait Host: Send + Sync {
    /// Part of every card's id.
    fn name(&self) -> &str;

    /// `path` with `~` for the user's home.
    fn shorten(&self, path: &str) -> String;

    /// Prepares `command` to run on this host.
    fn command(&self, command: std::process::Command) -> tokio::process::Command;

    /// As much as can be learnt about the pane whose first process is `pid`.
    fn process_facts(&self, pid: u32, tty: String) -> BoxFuture<'_, ProcessFacts>;

    /// Writes a file for a pane's program to read, and returns its path. `name` gives the extension.
    fn stage(&self, name: &str, bytes: Vec<u8>) -> BoxFuture<'_, io::Result<String>>;

    /// Removes staged files that are older than a day.
    fn prune_staged(&self) -> BoxFuture<'_, io::Result<()>>;

    fn clipboard_tool(&self) -> Option<&'static str>;

    /// Puts a staged PNG on the clipboard, and says whether that worked.
    fn copy_image<'a>(&'a self, path: &'a str) -> BoxFuture<'a, bool>;
}

pub struct LocalHost;

impl Host for LocalHost {
    fn name(&self) -> &str {
        "local"
    }

    fn shorten(&self, path: &str) -> String {
        let within = std::env::home_dir().and_then(|home| Path::new(path).strip_prefix(home).ok());
        within.map_or_else(|| path.to_owned(), |rest| format!("~/{}", rest.display()).trim_end_matches('/').to_owned())
    }

    fn command(&self, mut command: std::process::Command) -> tokio::process::Command {
        // Perch may itself run inside tmux, and these would aim commands at its own pane.
        command.env_remove("TMUX").env_remove("TMUX_PANE");
        command.into()
    }

    fn process_facts(&self, pid: u32, tty: String) -> BoxFuture<'_, ProcessFacts> {
        let read = tokio::task::spawn_blocking(move || ProcessFacts {
            tty: tty_modes(Path::new(&tty)),
            exit_status: system::zombie_exit_status(pid),
            ..system::foreground(pid).unwrap_or_default()
        });
        Box::pin(async {
            tokio::time::timeout(FACTS_DEADLINE, read).await.ok().and_then(Result::ok).unwrap_or_default()
        })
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
