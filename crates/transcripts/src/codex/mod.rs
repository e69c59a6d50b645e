//! Codex. One daemon runs the sessions of all panes, and nothing ties a process to its own. So a session is matched by
//! its folder and its last words, and only if no other fits as well.

mod records;
mod words;

use std::collections::HashMap;

use perch_protocol::Timestamp;
use serde_json::Value;

pub(crate) use self::records::Records;
use crate::files::{Files, ReadError};
use crate::process::Process;
use crate::subject::letters;
use crate::tail::{Tail, text};
use crate::{Activity, Conversation, Report, Sighting, Vendor};

const SESSIONS_LOOKED_AT: usize = 64;
/// The first record holds the system prompt too.
const FIRST_RECORD_BYTES: u64 = 256 << 10;
/// Codex puts this in the terminal's title while it asks something.
const ASKING: &str = "] Action Required |";

#[derive(Default)]
pub(crate) struct Finder {
    matched: Option<Session>,
    /// These sessions might be the pane's. They are kept, so that the next search reads only what is new.
    candidates: Vec<Session>,
    /// This holds what the first record of each listed file says, or `None` for a session that is no pane's own.
    headers: HashMap<String, Option<Header>>,
}

#[derive(Clone)]
struct Header {
    id: String,
    cwd: String,
}

struct Session {
    header: Header,
    tail: Tail,
}

impl Finder {
    pub async fn read(
        &mut self,
        files: &Files,
        processes: &[Process],
        sighting: &Sighting,
    ) -> Result<Option<Report>, ReadError> {
        let Some(process) = processes.first() else { return Ok(None) };
        let root = process.folder("CODEX_HOME", ".codex");
        let screen = letters(&sighting.text);
        if let Some(session) = &mut self.matched {
            session.tail.catch_up(files).await?;
        }
        if !self.matched.as_ref().is_some_and(|session| session.ends_on(&screen)) {
            self.gather_candidates(files, &root, &sighting.cwd).await?;
            self.choose(&screen, sighting, process.started_at());
        }

        let Some(Session { header, tail }) = &self.matched else { return Ok(None) };
        let Some(log) = tail.log() else { return Ok(None) };
        let report = Report::of(log, Conversation::of(Vendor::Codex, &tail.path, log));
        let activity = match &report.turn {
            Some(turn) if turn.outcome.is_some() => Activity::Resting,
            _ if sighting.title.starts_with('[') && sighting.title.contains(ASKING) => Activity::Waiting,
            // A turn that was cut off by a crash looks the same as one that runs, so only the screen can tell.
            _ => Activity::Unknown,
        };
        Ok(Some(Report { activity, name: name_of(files, &root, &header.id).await?, ..report }))
    }

    async fn gather_candidates(&mut self, files: &Files, root: &str, cwd: &str) -> Result<(), ReadError> {
        let paths = files.newest(&format!("{root}/sessions"), "rollout-*.jsonl", SESSIONS_LOOKED_AT).await?;
        self.headers.retain(|path, _| paths.contains(path));
        self.candidates.retain(|session| paths.contains(&session.tail.path) && session.header.cwd == cwd);
        for path in paths {
            let is_known = self.candidates.iter().chain(&self.matched).any(|session| session.tail.path == path);
            if !is_known
                && let Some(header) = self.header_of(files, &path).await?
                && header.cwd == cwd
            {
                self.candidates.push(Session { header, tail: Tail::new(Vendor::Codex, path) });
            }
        }
        for session in &mut self.candidates {
            session.tail.catch_up(files).await?;
        }
        Ok(())
    }

    async fn header_of(&mut self, files: &Files, path: &str) -> Result<Option<Header>, ReadError> {
        if let Some(known) = self.headers.get(path) {
            return Ok(known.clone());
        }
        let start = files.range(path, 0, FIRST_RECORD_BYTES).await?;
        let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
        // The line may be half written, and is then read again the next time.
        let Ok(record) = serde_json::from_slice::<Value>(first_line) else { return Ok(None) };
        let meta = &record["payload"];
        let is_a_panes = record["type"] == "session_meta" && meta["parent_thread_id"].is_null();
        let header =
            is_a_panes.then(|| Header { id: text(&meta["id"]).to_owned(), cwd: text(&meta["cwd"]).to_owned() });
        self.headers.insert(path.to_owned(), header.clone());
        Ok(header)
    }

    /// The last words of the matched session, if there is one, are not on the screen.
    fn choose(&mut self, screen: &str, sighting: &Sighting, started_at: Timestamp) {
        let mut fitting: Vec<usize> =
            (0..self.candidates.len()).filter(|index| self.candidates[*index].ends_on(screen)).collect();
        if fitting.len() > 1 {
            fitting.retain(|index| self.candidates[*index].tail.log().is_some_and(|log| log.at >= started_at));
        }
        if let [only] = fitting[..] {
            self.matched = Some(self.candidates.swap_remove(only));
            self.candidates.clear();
            return;
        }
        // The user may have scrolled back. But after `/new` nothing of the old session is to be seen.
        let is_still_shown = |session: &Session| sighting.is_busy || session.shows_on(screen);
        if !fitting.is_empty() || !self.matched.as_ref().is_some_and(is_still_shown) {
            self.candidates.extend(self.matched.take());
        }
    }
}

impl Session {
    fn ends_on(&self, screen: &str) -> bool {
        self.tail.log().is_some_and(|log| words::last_are_on(screen, log))
    }

    fn shows_on(&self, screen: &str) -> bool {
        self.tail.log().is_some_and(|log| words::any_are_on(screen, log))
    }
}

/// Codex adds a line to its index each time that it names a session.
async fn name_of(files: &Files, root: &str, id: &str) -> Result<Option<String>, ReadError> {
    let index = files.small_text(&format!("{root}/session_index.jsonl")).await?;
    let latest = index.lines().rev().find(|line| line.contains(id));
    let entry = latest.and_then(|line| serde_json::from_str::<Value>(line).ok()).unwrap_or_default();
    Ok(entry["thread_name"].as_str().map(str::to_owned))
}
