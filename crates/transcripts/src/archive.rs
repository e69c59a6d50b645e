//! The sessions that agents have left on one host.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use perch_host::Host;
use perch_protocol::Timestamp;

use crate::files::{Files, Listed, ReadError};
use crate::opening::Opening;
use crate::process::Process;
use crate::session::Session;
use crate::subject::file_name;
use crate::{Conversation, Vendor, claude};

/// Only this many of the newest sessions are listed or searched.
const MOST_SESSIONS: usize = 5000;
const READ_AT_ONCE: usize = 3;
/// Prints the ids that running agents were told to resume. Claude Code is left out, since its status files know better.
const RESUMED: &str = r#"ps -A -ww -o args= | sed -nE 's/^([^ ]* )?([^ ]*\/)?(codex|gemini|opencode|pi)( .*)? (resume|--resume|--session|-s) ([A-Za-z0-9_-]+)( .*)?$/\6/p'"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastSession {
    pub vendor: Vendor,
    pub first_prompt: String,
    pub cwd: String,
    pub changed_at: Timestamp,
    /// Whether its agent says that it has it open, or was started to resume it.
    pub is_open: bool,
    id: String,
    path: String,
}

impl PastSession {
    /// This tells it from the host's other sessions.
    pub fn key(&self) -> &str {
        key_of(&self.path)
    }

    /// Gives the arguments with which its agent goes on with it. They need no quoting in a shell.
    pub fn resume_arguments(&self) -> String {
        format!("{} {}", self.vendor.resume_word(), self.id)
    }
}

pub(crate) fn key_of(path: &str) -> &str {
    file_name(path).trim_end_matches(".jsonl")
}

/// A transcript's start never changes, so each is read once.
#[derive(Default)]
pub struct Archive {
    /// The key is a transcript's path. The value has its size when it was read.
    openings: HashMap<String, (u64, Opening)>,
}

impl Archive {
    /// Gives the newest sessions that have all of the query's words in their first prompt, folder or agent's name, or
    /// whose key `is_hit`.
    pub async fn search(
        &mut self,
        host: Arc<dyn Host>,
        query: &str,
        is_hit: impl Fn(&str) -> bool,
        most: usize,
    ) -> Result<Vec<PastSession>, ReadError> {
        let files = Files(host);
        let shelf = Shelf::read(&files).await?;
        let paths: HashSet<&str> = shelf.transcripts.iter().map(|(_, file)| file.path.as_str()).collect();
        self.openings.retain(|path, _| paths.contains(path.as_str()));

        let query = query.to_lowercase();
        let mut found = Vec::new();
        let mut listed = HashSet::new();
        for batch in shelf.transcripts.chunks(most.max(1)) {
            self.read_openings(&files, batch).await?;
            let sessions = batch.iter().filter_map(|(vendor, file)| self.session(*vendor, file, &shelf));
            let fitting = sessions.filter(|session| is_hit(session.key()) || fits(session, &query));
            // Codex has one more file for a session after each rewind.
            found.extend(fitting.filter(|session| listed.insert(session.id.clone())));
            if found.len() >= most {
                break;
            }
        }
        found.truncate(most);
        Ok(found)
    }

    pub async fn find(&mut self, host: Arc<dyn Host>, key: &str) -> Result<Option<PastSession>, ReadError> {
        let files = Files(host);
        let shelf = Shelf::read(&files).await?;
        let Some(transcript) = shelf.transcripts.iter().find(|(_, file)| key_of(&file.path) == key) else {
            return Ok(None);
        };
        self.read_openings(&files, std::slice::from_ref(transcript)).await?;
        Ok(self.session(transcript.0, &transcript.1, &shelf))
    }

    pub async fn conversation(host: Arc<dyn Host>, session: &PastSession) -> Result<Conversation, ReadError> {
        let mut transcript = Session::new(session.vendor, session.path.clone());
        transcript.catch_up(&Files(host)).await?;
        Ok(transcript.log().map(|log| Conversation::of(session.vendor, &session.path, log)).unwrap_or_default())
    }

    async fn read_openings(&mut self, files: &Files, transcripts: &[(Vendor, Listed)]) -> Result<(), ReadError> {
        let is_known = |file: &Listed| {
            let known = self.openings.get(&file.path);
            known.is_some_and(|(size, opening)| opening.first_prompt.is_some() || *size == file.size)
        };
        let unread: Vec<_> = transcripts.iter().filter(|(_, file)| !is_known(file)).cloned().collect();
        let read =
            |(vendor, file): (Vendor, Listed)| async move { (Opening::read(files, vendor, &file.path).await, file) };
        let mut reads = stream::iter(unread).map(read).buffer_unordered(READ_AT_ONCE);
        while let Some((opening, file)) = reads.next().await {
            match opening {
                Ok(opening) => _ = self.openings.insert(file.path, (file.size, opening)),
                // One file that has gone, or is another user's, is no reason to list none.
                Err(ReadError::File { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn session(&self, vendor: Vendor, file: &Listed, shelf: &Shelf) -> Option<PastSession> {
        let (_, Opening { origin, first_prompt }) = self.openings.get(&file.path)?;
        let id = if vendor == Vendor::Claude { key_of(&file.path) } else { &origin.id };
        // The id becomes a word of a command.
        let is_plain = id.starts_with(|ch: char| ch.is_ascii_alphanumeric())
            && id.chars().all(|ch| ch.is_ascii_alphanumeric() || matches!(ch, '-' | '_'));
        if origin.is_child || !is_plain {
            return None;
        }
        Some(PastSession {
            vendor,
            first_prompt: first_prompt.clone()?,
            cwd: origin.cwd.clone(),
            changed_at: file.changed_at,
            is_open: shelf.open.iter().any(|open| open == id),
            id: id.to_owned(),
            path: file.path.clone(),
        })
    }
}

fn fits(session: &PastSession, query: &str) -> bool {
    let text = format!("{} {} {}", session.first_prompt, session.cwd, session.vendor.program()).to_lowercase();
    query.split_whitespace().all(|word| text.contains(word))
}

/// What a host has at one moment.
struct Shelf {
    /// The newest come first.
    transcripts: Vec<(Vendor, Listed)>,
    /// These are the ids of the sessions that a running agent says it has open.
    open: Vec<String>,
}

impl Shelf {
    async fn read(files: &Files) -> Result<Self, ReadError> {
        let login = Process::of_login(files).await?;
        let roots = Vendor::ALL.map(|vendor| (vendor, vendor.root(&login)));
        let claude_root = Vendor::Claude.root(&login);
        let (listings, mut open, resumed) = futures::try_join!(
            try_join_all(roots.iter().map(|(vendor, root)| vendor.sessions(files, root, MOST_SESSIONS))),
            claude::open_sessions(files, &claude_root),
            files.script(RESUMED, []),
        )?;
        open.extend(resumed.lines().map(str::to_owned));
        let mut transcripts = Vec::new();
        for (vendor, listing) in Vendor::ALL.into_iter().zip(listings) {
            transcripts.extend(listing.into_iter().map(|file| (vendor, file)));
        }
        transcripts.sort_by_key(|(_, file)| Reverse(file.changed_at));
        transcripts.truncate(MOST_SESSIONS);
        Ok(Self { transcripts, open })
    }
}
