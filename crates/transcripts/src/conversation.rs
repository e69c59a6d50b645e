//! The events of a session, a page at a time.

use std::sync::Arc;

use perch_host::Host;
use perch_protocol::Event;

use crate::Vendor;
use crate::archive::key_of;
use crate::files::{Files, ReadError};
use crate::log::Log;
use crate::session::Session;
use crate::tail::WINDOW_BYTES;

const PAGE_EVENTS: usize = 60;

/// The latest events of a session, and the way to its earlier ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub events: Vec<Arc<Event>>,
    has_earlier: bool,
    /// A session has no file until its first prompt.
    file: Option<(Vendor, String)>,
}

#[derive(Debug, Default)]
pub struct Page {
    pub events: Vec<Arc<Event>>,
    pub has_earlier: bool,
}

impl Conversation {
    pub(crate) fn of(vendor: Vendor, path: &str, log: &Log) -> Self {
        let events = log.events.iter().cloned().collect();
        Self { events, has_earlier: log.has_earlier, file: Some((vendor, path.to_owned())) }
    }

    /// The numbers of events can only be compared within one session.
    pub fn is_same_session(&self, other: &Self) -> bool {
        self.file == other.file
    }

    /// This is the same as the key of its session in the archive.
    pub fn key(&self) -> Option<&str> {
        self.file.as_ref().map(|(_, path)| key_of(path))
    }

    pub fn latest(&self) -> Page {
        self.kept_before(u64::MAX)
    }

    /// Gives the events just before the one numbered `seq`. `host` is the session's.
    pub async fn before(&self, seq: u64, host: Arc<dyn Host>) -> Result<Page, ReadError> {
        let kept = self.kept_before(seq);
        let Some((vendor, path)) = &self.file else { return Ok(kept) };
        if !kept.events.is_empty() || !kept.has_earlier {
            return Ok(kept);
        }
        let files = Files(host);
        let mut reach = WINDOW_BYTES;
        loop {
            // A file is read to its end, since results and rewinds come later than what they change.
            let mut session = Session::of_earlier(*vendor, path.clone(), seq, reach);
            session.catch_up(&files).await?;
            let page = session.log().map(|log| Self::of(*vendor, path, log).kept_before(seq)).unwrap_or_default();
            if !page.events.is_empty() || !page.has_earlier || reach >= seq {
                return Ok(page);
            }
            reach = reach.saturating_mul(4);
        }
    }

    fn kept_before(&self, seq: u64) -> Page {
        let end = self.events.partition_point(|event| event.seq < seq);
        let start = end.saturating_sub(PAGE_EVENTS);
        Page { events: self.events[start..end].to_vec(), has_earlier: start > 0 || self.has_earlier }
    }
}
