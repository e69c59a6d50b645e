//! Finds the session of an agent that ties no process to its own. It is the one in the pane's folder whose last words
//! are on the screen, and only if no other fits as well.

use std::collections::HashMap;

use perch_protocol::Timestamp;

use crate::files::{Files, ReadError};
use crate::log::{Log, Origin};
use crate::opening::Opening;
use crate::process::Process;
use crate::session::Session;
use crate::subject::letters;
use crate::{Activity, Conversation, Report, Vendor, codex, gemini, opencode, words};

/// Only this many of the newest sessions can be matched to a pane.
const SESSIONS_LOOKED_AT: usize = 64;

/// What a look at the pane has shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    pub cwd: String,
    pub title: String,
    /// This is the text on the screen, without a draft that has not been sent.
    pub text: String,
    /// Whether a dialog or the agent's work may have pushed the conversation off the screen.
    pub is_busy: bool,
    /// Whether the agent shows that it is at work.
    pub is_working: bool,
}

pub(crate) struct Finder {
    vendor: Vendor,
    matched: Option<Candidate>,
    /// These sessions might be the pane's. They are kept, so that the next search reads only what is new.
    candidates: Vec<Candidate>,
    /// The key is the path of a file that was listed.
    origins: HashMap<String, Origin>,
}

struct Candidate {
    origin: Origin,
    transcript: Session,
}

impl Finder {
    pub fn new(vendor: Vendor) -> Self {
        Self { vendor, matched: None, candidates: Vec::new(), origins: HashMap::new() }
    }

    pub async fn read(
        &mut self,
        files: &Files,
        processes: &[Process],
        sighting: &Sighting,
    ) -> Result<Option<Report>, ReadError> {
        let Some(process) = processes.first() else { return Ok(None) };
        let root = self.vendor.root(process);
        if self.shows_no_named_session(sighting) {
            self.candidates.extend(self.matched.take());
        }
        let screen = letters(&sighting.text);
        if let Some(session) = &mut self.matched {
            session.transcript.catch_up(files).await?;
        }
        // No agent changes its session in the middle of a turn.
        let is_settled = |log: &Log| sighting.is_busy && log.is_in_a_turn() || words::last_are_on(&screen, log);
        if !self.matched.as_ref().is_some_and(|session| session.is(is_settled)) {
            self.gather_candidates(files, &root, &sighting.cwd).await?;
            self.choose(&screen, sighting, process.started_at());
        }

        let Some(Candidate { origin, transcript }) = &self.matched else { return Ok(None) };
        let Some(log) = transcript.log() else { return Ok(None) };
        let mut report = Report::of(log, Conversation::of(self.vendor, &transcript.path, log));
        report.activity = self.activity(log, &sighting.title);
        if self.vendor == Vendor::Codex {
            report.name = codex::name_of(files, &root, &origin.id).await?;
            // The socket of an agent in a sandbox could be a link to any other.
            if !report.pending.is_empty() && !process.has_own_files() {
                report.daemon = codex::daemon_of(files, &root, &origin.id).await?;
            }
        }
        if self.vendor == Vendor::Opencode && !report.details.subagents.is_empty() {
            report.pending.extend(opencode::calls_of_children(files, &transcript.path).await?);
        }
        Ok(Some(report))
    }

    /// A turn that was cut off by a crash looks the same as one that runs, so then only the title or the screen can tell.
    fn activity(&self, log: &Log, title: &str) -> Activity {
        let by_title = match self.vendor {
            Vendor::Codex if log.is_in_a_turn() => codex::activity_in(title),
            Vendor::Gemini => gemini::activity_in(title),
            _ => Activity::Unknown,
        };
        let has_ended = log.turn.is_some() && !log.is_in_a_turn();
        if by_title == Activity::Unknown && has_ended { Activity::Resting } else { by_title }
    }

    async fn gather_candidates(&mut self, files: &Files, root: &str, cwd: &str) -> Result<(), ReadError> {
        let listed = self.vendor.sessions(files, root, SESSIONS_LOOKED_AT).await?;
        let paths: Vec<String> = listed.into_iter().map(|file| file.path).collect();
        self.origins.retain(|path, _| paths.contains(path));
        self.candidates.retain(|session| paths.contains(&session.transcript.path) && session.origin.cwd == cwd);
        for path in paths {
            if self.candidates.iter().chain(&self.matched).any(|session| session.transcript.path == path) {
                continue;
            }
            let origin = self.origin_of(files, &path).await?;
            if origin.cwd == cwd && !origin.is_child {
                self.candidates.push(Candidate { origin, transcript: Session::new(self.vendor, path) });
            }
        }
        for session in &mut self.candidates {
            session.transcript.catch_up(files).await?;
        }
        Ok(())
    }

    async fn origin_of(&mut self, files: &Files, path: &str) -> Result<Origin, ReadError> {
        if let Some(known) = self.origins.get(path) {
            return Ok(known.clone());
        }
        let origin = Opening::read(files, self.vendor, path).await?.origin;
        // The first line may be half written, and is then read again the next time.
        if !origin.id.is_empty() {
            self.origins.insert(path.to_owned(), origin.clone());
        }
        Ok(origin)
    }

    /// The last words of the matched session, if there is one, are not on the screen.
    fn choose(&mut self, screen: &str, sighting: &Sighting, started_at: Timestamp) {
        // The last error of a session that was left may still be on the screen.
        let may_be_open = |log: &Log| log.name.is_none() || !self.shows_no_named_session(sighting);
        let fits =
            |index: &usize| self.candidates[*index].is(|log| may_be_open(log) && words::last_are_on(screen, log));
        let mut fitting: Vec<usize> = (0..self.candidates.len()).filter(fits).collect();
        if fitting.len() > 1 {
            fitting.retain(|index| self.candidates[*index].is(|log| log.at >= started_at));
        }
        if let [only] = fitting[..] {
            self.matched = Some(self.candidates.swap_remove(only));
            self.candidates.clear();
        } else if !fitting.is_empty() || !self.may_keep_match(screen, sighting) {
            self.candidates.extend(self.matched.take());
        }
    }

    fn shows_no_named_session(&self, sighting: &Sighting) -> bool {
        self.vendor == Vendor::Opencode && opencode::shows_no_session(&sighting.title) && !sighting.is_busy
    }

    /// The user may have scrolled back, or have begun a new session, of which no words are to be seen yet.
    fn may_keep_match(&self, screen: &str, sighting: &Sighting) -> bool {
        let Some(log) = self.matched.as_ref().and_then(|session| session.transcript.log()) else { return false };
        // Only Gemini CLI makes a session's file before its first prompt.
        let none_has_begun =
            self.vendor == Vendor::Gemini && !self.candidates.iter().any(|other| other.is(|other| other.at > log.at));
        let is_named = self.vendor == Vendor::Opencode && opencode::shows_session(&sighting.title, log);
        sighting.is_busy || none_has_begun || is_named || words::any_are_on(screen, log)
    }
}

impl Candidate {
    fn is(&self, test: impl FnOnce(&Log) -> bool) -> bool {
        self.transcript.log().is_some_and(test)
    }
}
