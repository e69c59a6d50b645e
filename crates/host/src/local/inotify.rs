//! Hears output on terminals from the kernel, which takes nothing from them and is silent at rest.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{TerminalEvent, WatchId};

const TERMINALS_FOLDER: &str = "/dev/pts";
const BUFFER_BYTES: usize = 16 << 10;

/// A write through `/dev/tty`, as password prompts make, is not heard: the kernel takes that for another file.
pub struct Terminals(AsyncFd<OwnedFd>);

impl Terminals {
    /// Gives `None` if the user has no inotify instance left.
    #[expect(unsafe_code, reason = "tokio has no safe way to wait on a descriptor that is no socket or pipe")]
    pub(super) fn open() -> Option<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        inotify::add_watch(&events, TERMINALS_FOLDER, WatchFlags::CREATE | WatchFlags::DELETE).ok()?;
        // SAFETY: an `OwnedFd` keeps one descriptor open until it is dropped, and nothing here replaces it.
        let events = unsafe { AsyncFd::register_with_interest(events, Interest::READABLE) };
        events.ok().map(Self)
    }

    /// A terminal that is watched already keeps its id.
    pub fn watch(&self, tty: &str) -> io::Result<WatchId> {
        Ok(WatchId(inotify::add_watch(&self.0, tty, WatchFlags::MODIFY)?))
    }

    /// Stops the reports of a terminal's output until it is watched again, and keeps its id.
    pub fn mute(&self, tty: &str) {
        // A watch must wait for something. This fails only if the terminal has closed.
        let _ = inotify::add_watch(&self.0, tty, WatchFlags::MOVE_SELF);
    }

    pub fn unwatch(&self, id: WatchId) {
        // The kernel has dropped the watch by itself if the terminal has closed.
        let _ = inotify::remove_watch(&self.0, id.0);
    }

    /// Waits for events. The kernel joins a terminal's writes into one event until that has been read.
    pub async fn events(&self) -> io::Result<Vec<TerminalEvent>> {
        self.0.async_io(Interest::READABLE, read_events).await
    }
}

fn read_events(events: &OwnedFd) -> io::Result<Vec<TerminalEvent>> {
    let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
    let mut reader = inotify::Reader::new(events, &mut buffer);
    let mut found = Vec::new();
    loop {
        match reader.next() {
            Ok(event) if event.events().contains(ReadFlags::MODIFY) => {
                found.push(TerminalEvent::Output(WatchId(event.wd())));
            }
            Ok(event) if event.events().contains(ReadFlags::IGNORED) => {}
            Ok(_) => found.push(TerminalEvent::Changed),
            Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        }
        // One read is enough for a turn. Under a flood there would always be one more event.
        if reader.is_buffer_empty() {
            return Ok(found);
        }
    }
}
