//! One session that is being read, wherever its agent keeps it.

use crate::files::{Files, ReadError};
use crate::log::Log;
use crate::tail::Tail;
use crate::{Vendor, opencode};

pub(crate) struct Session {
    pub path: String,
    source: Source,
}

enum Source {
    Lines(Tail),
    Rows(opencode::Window),
}

impl Session {
    /// Reads its end, and then follows it.
    pub fn new(vendor: Vendor, path: String) -> Self {
        let source = match vendor {
            Vendor::Opencode => Source::Rows(opencode::Window::before(u64::MAX)),
            _ => Source::Lines(Tail::new(vendor)),
        };
        Self { path, source }
    }

    /// Keeps only the events that are numbered below `before`. A file is read from `reach` bytes before that.
    pub fn of_earlier(vendor: Vendor, path: String, before: u64, reach: u64) -> Self {
        let source = match vendor {
            Vendor::Opencode => Source::Rows(opencode::Window::before(before)),
            _ => Source::Lines(Tail::of_earlier(vendor, before, reach)),
        };
        Self { path, source }
    }

    /// There is none while the session does not exist.
    pub fn log(&self) -> Option<&Log> {
        match &self.source {
            Source::Lines(tail) => tail.log(),
            Source::Rows(window) => window.log(),
        }
    }

    /// Reads what has changed since the last call.
    pub async fn catch_up(&mut self, files: &Files) -> Result<(), ReadError> {
        match &mut self.source {
            Source::Lines(tail) => tail.catch_up(files, &self.path).await,
            Source::Rows(window) => window.catch_up(files, &self.path).await,
        }
    }
}
