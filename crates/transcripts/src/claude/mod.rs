//! Claude Code. A status file names each process's session, so a match is certain or there is none.

mod records;
mod status_line;
mod tools;

use perch_protocol::{Quota, Timestamp};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::records::Records;
pub use self::status_line::{StatusLine, StatusLineError};
use crate::fields::seconds;
use crate::files::{Files, ReadError, Search};
use crate::process::Process;
use crate::session::Session;
use crate::{Activity, Conversation, PendingCall, Report, Vendor};

/// These are the stretches of time for which a plan has an allowance, each with its minutes.
const WINDOWS: [(&str, u32); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];
const CHILDREN_READ: usize = 16;
/// Claude Code shortens the name of a folder that would be longer, and adds a hash to it.
const LONGEST_SLUG: usize = 200;

/// Prints a line for each status whose process runs: when that started, if the system says so, and then the status.
const OPEN_SESSIONS: &str = r#"
for file in "$1"/sessions/[1-9]*.json; do
  pid=${file##*/}; pid=${pid%.json}
  [ -f "$file" ] && kill -0 "$pid" || continue
  printf '%s ' "$(sed 's/.*) //' "/proc/$pid/stat" | cut -d ' ' -f 20)"
  head -c 65536 "$file" | tr -d '\n'; echo
done 2>/dev/null"#;

/// This is `sessions/PID.json`. A file with a key lies beside it, which is never opened.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    session_id: String,
    cwd: String,
    proc_start: Option<String>,
    entrypoint: Option<String>,
    status: Option<String>,
    name: Option<String>,
    name_source: Option<String>,
}

#[derive(Default)]
pub(crate) struct Finder {
    /// This is the id of the session that was last followed, with its transcript.
    session: Option<(String, Session)>,
}

impl Finder {
    pub async fn read(&mut self, files: &Files, processes: &[Process]) -> Result<Option<Report>, ReadError> {
        let Some((root, status)) = own_status(files, processes).await? else { return Ok(None) };
        let activity = match status.status.as_deref() {
            Some("idle") => Activity::Resting,
            Some("busy") => Activity::Working,
            Some("waiting") => Activity::Waiting,
            _ => Activity::Unknown,
        };
        let mut report = self.read_transcript(files, &root, &status).await?;
        if let Some((_, transcript)) = &self.session
            && activity == Activity::Waiting
            && !report.details.subagents.is_empty()
        {
            report.pending.extend(calls_of_children(files, &transcript.path).await?);
        }
        // A derived name is only the folder's with a number.
        let is_chosen = status.name_source.as_deref().is_some_and(|source| source != "derived");
        Ok(Some(Report { activity, name: if is_chosen { status.name } else { None }, ..report }))
    }

    async fn read_transcript(&mut self, files: &Files, root: &str, status: &Status) -> Result<Report, ReadError> {
        // After `/clear` or `/resume`, the same process has another session.
        self.session.take_if(|(id, transcript)| *id != status.session_id || transcript.log().is_none());
        let (_, transcript) = match &mut self.session {
            Some(session) => session,
            None => {
                let Some(path) = find_transcript(files, root, status).await? else { return Ok(Report::default()) };
                self.session.insert((status.session_id.clone(), Session::new(Vendor::Claude, path)))
            }
        };
        transcript.catch_up(files).await?;
        let Some(log) = transcript.log() else { return Ok(Report::default()) };
        Ok(Report::of(log, Conversation::of(Vendor::Claude, &transcript.path, log)))
    }
}

/// Gives the ids of the sessions that a running Claude Code has open, in a pane or anywhere else.
pub(crate) async fn open_sessions(files: &Files, root: &str) -> Result<Vec<String>, ReadError> {
    let listing = files.script(OPEN_SESSIONS, [root]).await?;
    let open = listing.lines().filter_map(|line| {
        let (ticks, status) = line.split_once(' ')?;
        let status: Status = serde_json::from_str(status).ok()?;
        // The file outlives a process that was killed, whose id may since have been used again.
        (ticks.is_empty() || status.proc_start.as_deref() == Some(ticks)).then_some(status.session_id)
    });
    Ok(open.collect())
}

/// Gives Claude Code's folder, and the status of the first of the processes that has one.
async fn own_status(files: &Files, processes: &[Process]) -> Result<Option<(String, Status)>, ReadError> {
    for process in processes {
        let root = Vendor::Claude.root(process);
        let text = files.small_text(&format!("{root}/sessions/{}.json", process.own_pid())).await?;
        if let Ok(status) = serde_json::from_str::<Status>(&text)
            && belongs_to(&status, process)
        {
            return Ok(Some((root, status)));
        }
    }
    Ok(None)
}

fn belongs_to(status: &Status, process: &Process) -> bool {
    // The file outlives a process that was killed, whose id may since have been used again.
    let is_same_process = process.start_ticks().is_none_or(|ticks| status.proc_start.as_deref() == Some(ticks));
    // A child without a terminal writes such a file too.
    let has_the_terminal = status.entrypoint.as_deref().is_none_or(|entrypoint| entrypoint == "cli");
    // The id becomes a part of a path.
    let is_plain = status.session_id.chars().all(|ch| ch.is_ascii_alphanumeric() || ch == '-');
    is_same_process && has_the_terminal && is_plain
}

/// A session has no transcript until its first prompt.
async fn find_transcript(files: &Files, root: &str, status: &Status) -> Result<Option<String>, ReadError> {
    let name = format!("{}.jsonl", status.session_id);
    let slug = status.cwd.replace(|ch: char| !ch.is_ascii_alphanumeric(), "-");
    let usual = format!("{root}/projects/{slug}/{name}");
    if slug.len() <= LONGEST_SLUG && files.size(&usual).await?.is_some() {
        return Ok(Some(usual));
    }
    // A session that was resumed in another folder, or has moved to a worktree, stays where it began.
    let anywhere = r#"for file in "$1"/projects/*/"$2"; do [ ! -f "$file" ] || printf '%s\n' "$file"; done"#;
    Ok(files.script(anywhere, [root, &name]).await?.lines().next().map(str::to_owned))
}

/// A subagent's calls are only in a transcript of its own, although its dialogs are in the parent's pane.
async fn calls_of_children(files: &Files, transcript: &str) -> Result<Vec<PendingCall>, ReadError> {
    let folder = format!("{}/subagents", transcript.trim_end_matches(".jsonl"));
    let mut calls = Vec::new();
    for file in files.list(&Search { folder, depth: 1, pattern: "agent-*.jsonl" }, CHILDREN_READ).await? {
        let mut child = Session::new(Vendor::Claude, file.path);
        child.catch_up(files).await?;
        calls.extend(child.log().into_iter().flat_map(|log| log.pending.clone()));
    }
    Ok(calls)
}

/// A window that is not known, such as one model's own, gets no minutes.
fn quota(window: &str, used_percent: f64, resets_at: &Value, at: Timestamp) -> Option<Quota> {
    Some(Quota {
        tool: Vendor::Claude.program().to_owned(),
        host: None,
        window_minutes: WINDOWS.iter().find(|(name, _)| *name == window).map_or(0, |(_, minutes)| *minutes),
        used_percent: used_percent.round().clamp(0.0, 100.0) as u8,
        resets_at: seconds(resets_at)?,
        at,
    })
}
