//! Reads transcripts from their start, a stretch at a time, for an index of what was said and what it has cost.

use std::sync::Arc;

use perch_host::Host;
use perch_protocol::{Quota, Timestamp, Usage};
use perch_tasks::blocking;
use serde::{Deserialize, Serialize};

use crate::archive::key_of;
use crate::files::{Files, MOST_LISTED, ReadError};
use crate::log::Log;
use crate::opening::Opening;
use crate::process::Process;
use crate::tail::Lines;
use crate::{Vendor, opencode};

const STRETCH_BYTES: u64 = 1 << 20;

/// The transcript of a session or of a subagent.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub vendor: Vendor,
    pub path: String,
    /// This differs whenever the transcript has changed.
    pub version: u64,
}

/// How far a transcript has been read, and what the rest of it takes as known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    pub cwd: String,
    offset: u64,
    session: String,
    model: Option<String>,
}

impl Bookmark {
    pub fn is_at_start(&self) -> bool {
        self.offset == 0
    }
}

/// What one stretch of a transcript holds.
#[derive(Debug, Default)]
pub struct Digest {
    /// These are the user's messages, the agent's replies and its plans.
    pub said: Vec<String>,
    pub spent: Vec<Spending>,
    pub quotas: Vec<Quota>,
    pub next: Bookmark,
    pub has_more: bool,
}

/// One call of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Spending {
    /// Agents write a call down more than once, and always with the same key.
    pub key: String,
    pub at: Timestamp,
    pub model: String,
    pub usage: Usage,
    /// This is in dollars, where the agent has worked it out.
    pub cost: Option<f64>,
}

impl Transcript {
    /// Gives a host's transcripts, the newest first.
    pub async fn all_on(host: Arc<dyn Host>) -> Result<Vec<Self>, ReadError> {
        let files = Files(host);
        let login = Process::of_login(&files).await?;
        let mut found = Vec::new();
        for vendor in Vendor::ALL {
            let root = vendor.root(&login);
            let mut listed = vendor.sessions(&files, &root, MOST_LISTED).await?;
            if let Some(search) = vendor.subagents(&root) {
                listed.extend(files.list(&search, MOST_LISTED).await?);
            }
            found.extend(listed.into_iter().map(|file| (vendor, file)));
        }
        found.sort_by_key(|(_, file)| std::cmp::Reverse(file.changed_at));
        Ok(found.into_iter().map(|(vendor, file)| Self { vendor, path: file.path, version: file.size }).collect())
    }

    /// This is the same as the key of its session in the archive.
    pub fn key(&self) -> &str {
        key_of(&self.path)
    }

    /// A file that has shrunk has been written anew, and a bookmark in it means nothing.
    pub fn is_shorter_than(&self, bookmark: &Bookmark) -> bool {
        self.version < bookmark.offset
    }

    pub async fn read_on(&self, host: Arc<dyn Host>, mut bookmark: Bookmark) -> Result<Digest, ReadError> {
        let files = Files(host);
        if bookmark.is_at_start() {
            let origin = Opening::read(&files, self.vendor, &self.path).await?.origin;
            bookmark = Bookmark { cwd: origin.cwd, session: origin.id, ..Bookmark::default() };
        }
        let mut log = Log::new(0, 0);
        log.digest = Some(Digest::default());
        log.details.model = bookmark.model.take();
        let (log, offset, has_more) = match self.vendor {
            Vendor::Opencode => opencode::read_on(&files, &self.path, bookmark.offset, log).await?,
            _ => self.read_lines(&files, bookmark.offset, log).await?,
        };

        let mut digest = log.digest.unwrap_or_default();
        // Only Codex counts from the start of each session. The others' keys also find a call that was copied to a fork.
        let scope = if self.vendor == Vendor::Codex { bookmark.session.as_str() } else { "" };
        for spending in &mut digest.spent {
            spending.key = format!("{}:{scope}:{}", self.vendor.program(), spending.key);
        }
        let next = Bookmark { offset, model: log.details.model, ..bookmark };
        Ok(Digest { quotas: log.quotas, next, has_more, ..digest })
    }

    /// Reads on until at least one line is whole, or the file ends.
    async fn read_lines(&self, files: &Files, from: u64, log: Log) -> Result<(Log, u64, bool), ReadError> {
        let mut lines = Lines::filling(self.vendor, from, log);
        loop {
            let chunk = files.range(&self.path, lines.offset, STRETCH_BYTES).await?;
            let has_more = chunk.len() as u64 == STRETCH_BYTES;
            lines = blocking(move || lines.with(&chunk)).await;
            if !has_more || lines.line_start > from {
                return Ok((lines.log, lines.line_start, has_more));
            }
        }
    }
}
