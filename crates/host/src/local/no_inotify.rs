//! Systems without inotify have no way to hear terminals, so no value of this type exists there.

use std::io;

use super::{TerminalEvent, WatchId};

pub enum Terminals {}

impl Terminals {
    pub(super) fn open() -> Option<Self> {
        None
    }

    pub fn watch(&self, _: &str) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn mute(&self, _: &str) {
        match *self {}
    }

    pub fn unwatch(&self, _: WatchId) {
        match *self {}
    }

    pub async fn events(&self) -> io::Result<Vec<TerminalEvent>> {
        match *self {}
    }
}
