//! Codex. One daemon runs the sessions of all panes, and nothing ties a process to its own.

mod daemon;
mod records;
mod rewind;

use serde_json::Value;

pub use self::daemon::{Answered, Daemon, Decision};
pub(crate) use self::records::Records;
pub(crate) use self::rewind::stretches_before;
use crate::Activity;
use crate::fields::name;
use crate::files::{Files, ReadError};

/// Codex says in the terminal's title when it asks something.
pub(crate) fn activity_in(title: &str) -> Activity {
    let asks = title.starts_with('[') && title.contains("] Action Required |");
    if asks { Activity::Waiting } else { Activity::Unknown }
}

/// Codex adds a line to its index each time that it names a session.
pub(crate) async fn name_of(files: &Files, root: &str, id: &str) -> Result<Option<String>, ReadError> {
    let index = files.small_text(&format!("{root}/session_index.jsonl")).await?;
    let latest = index.lines().rev().find(|line| line.contains(id));
    let entry = latest.and_then(|line| serde_json::from_str::<Value>(line).ok()).unwrap_or_default();
    Ok(name(&entry["thread_name"]))
}

pub(crate) async fn daemon_of(files: &Files, root: &str, id: &str) -> Result<Option<Daemon>, ReadError> {
    let socket = format!("{root}/app-server-control/app-server-control.sock");
    Ok(files.is_socket(&socket).await?.then(|| Daemon { socket, thread: id.to_owned() }))
}
