//! opencode. All its sessions are in one SQLite file, whose rows it updates in place.
//!
//! That file also holds credentials. So the only statements ever run are the fixed ones here, and they name the tables
//! `session`, `message` and `part` alone. A session's path is that of the file, followed by a slash and the session's id.

mod database;
mod records;

use perch_protocol::Timestamp;
use perch_tasks::blocking;
use serde_json::Value;

use self::database::Database;
pub(crate) use self::records::Records;
use crate::PendingCall;
use crate::fields::{name, text};
use crate::files::{Files, Listed, ReadError};
use crate::log::{Log, Origin, Parser};
use crate::opening::Opening;

/// This many messages are read at a time.
const MESSAGES: u64 = 80;
/// A message's place is its row's number times this, which leaves room for the events of its parts.
const PLACES_PER_MESSAGE: u64 = 1 << 12;

const SESSIONS: &str = "
    SELECT json_object('id', id, 'changed', max(time_updated, coalesce(
        (SELECT time_updated FROM message WHERE session_id = session.id ORDER BY time_created DESC LIMIT 1), 0)))
    FROM session ORDER BY time_updated DESC LIMIT CAST(?1 AS INTEGER)";
/// What this gives differs whenever the session has changed.
const SESSION: &str = "
    SELECT json_object(
        'cwd', directory, 'parent', parent_id, 'title', title, 'revert', json_extract(revert, '$.messageID'),
        'messages', (SELECT count(*) || ' ' || max(time_updated) FROM message WHERE session_id = ?1),
        'parts', (SELECT count(*) || ' ' || max(time_updated) FROM part WHERE session_id = ?1))
    FROM session WHERE id = ?1";
const CHILDREN: &str = "SELECT json_quote(id) FROM session WHERE parent_id = ?1 ORDER BY time_updated DESC LIMIT 16";

/// Selects messages with their parts. An error's other fields are left behind, since they hold a response's headers.
macro_rules! messages {
    ($which:literal) => {
        concat!(
            "SELECT json_object(
                'row', rowid, 'id', id,
                'message', json_remove(data, '$.summary.diffs', '$.error.data.responseHeaders', '$.error.data.metadata'),
                'parts', json((SELECT json_group_array(json(data))
                               FROM (SELECT data FROM part WHERE message_id = message.id ORDER BY id))))
            FROM message WHERE rowid IN (SELECT rowid FROM message WHERE session_id = ?1 AND ",
            $which,
            " LIMIT CAST(?3 AS INTEGER)) ORDER BY rowid"
        )
    };
}
const MESSAGES_BEFORE: &str = messages!("rowid <= CAST(?2 AS INTEGER) ORDER BY rowid DESC");
const MESSAGES_AFTER: &str = messages!("rowid > CAST(?2 AS INTEGER) ORDER BY rowid");

/// Gives the newest sessions in the file at `path`. Their time of change stands in for a size.
pub(crate) async fn list(files: &Files, path: &str, count: usize) -> Result<Vec<Listed>, ReadError> {
    let rows = Database { files, path }.query(SESSIONS, &[&count.to_string()]).await?;
    let listed = |row: &Value| {
        let changed = row["changed"].as_i64()?;
        let path = format!("{path}/{}", row["id"].as_str().filter(|id| database::is_plain(id))?);
        Some(Listed { path, size: changed.unsigned_abs(), changed_at: Timestamp(changed) })
    };
    Ok(rows.iter().filter_map(listed).collect())
}

pub(crate) async fn opening(files: &Files, path: &str) -> Result<Opening, ReadError> {
    let (database, id) = split(files, path);
    let Some(session) = database.query(SESSION, &[id]).await?.pop() else { return Ok(Opening::default()) };
    let first = database.query(MESSAGES_AFTER, &[id, "0", "1"]).await?;
    let origin =
        Origin { id: id.to_owned(), cwd: text(&session["cwd"]).to_owned(), is_child: !session["parent"].is_null() };
    Ok(Opening { origin, first_prompt: read_into(Log::new(0, u64::MAX), &first).first_prompt })
}

/// Reads the next messages that are final into `log`. Returns the place to go on from, and whether more may follow.
pub(crate) async fn read_on(files: &Files, path: &str, from: u64, log: Log) -> Result<(Log, u64, bool), ReadError> {
    let (database, id) = split(files, path);
    let mut rows = database.query(MESSAGES_AFTER, &[id, &from.to_string(), &MESSAGES.to_string()]).await?;
    let has_more = rows.len() as u64 == MESSAGES;
    // The last prompt may still lack its parts, and the last reply its end.
    while !has_more && rows.pop_if(|row| row["message"]["time"]["completed"].is_null()).is_some() {}
    let next = rows.last().and_then(|row| row["row"].as_u64()).unwrap_or(from);
    Ok((blocking(move || read_into(log, &rows)).await, next, has_more))
}

/// Two sessions may have one name, so this is enough to keep a match, but not to make one.
pub(crate) fn shows_session(title: &str, log: &Log) -> bool {
    log.name.is_some() && title.strip_prefix("OC | ") == log.name.as_deref()
}

/// opencode says nothing of itself but in its title.
pub(crate) fn shows_no_session(title: &str) -> bool {
    title == "OpenCode"
}

/// A subagent's calls are only in a session of its own, although its dialogs are in the parent's pane.
pub(crate) async fn calls_of_children(files: &Files, path: &str) -> Result<Vec<PendingCall>, ReadError> {
    let (database, id) = split(files, path);
    let mut calls = Vec::new();
    for child in database.query(CHILDREN, &[id]).await? {
        let last = database.query(MESSAGES_BEFORE, &[text(&child), &i64::MAX.to_string(), "1"]).await?;
        calls.extend(read_into(Log::new(0, u64::MAX), &last).pending);
    }
    Ok(calls)
}

/// The last messages of one session. They are read anew whenever the session has changed.
pub(crate) struct Window {
    /// Only the events that are numbered below this are wanted.
    before: u64,
    /// This is the session's row when the log was read.
    read: Option<(Value, Log)>,
}

impl Window {
    pub fn before(before: u64) -> Self {
        Self { before, read: None }
    }

    pub fn log(&self) -> Option<&Log> {
        self.read.as_ref().map(|(_, log)| log)
    }

    pub async fn catch_up(&mut self, files: &Files, path: &str) -> Result<(), ReadError> {
        let (database, id) = split(files, path);
        let session = database.query(SESSION, &[id]).await?.pop();
        if session.as_ref() == self.read.as_ref().map(|(known, _)| known) {
            return Ok(());
        }
        self.read = None;
        let Some(session) = session else { return Ok(()) };
        let last_row = (self.before / PLACES_PER_MESSAGE).to_string();
        let mut rows = database.query(MESSAGES_BEFORE, &[id, &last_row, &MESSAGES.to_string()]).await?;
        let mut log = Log::new(0, self.before);
        log.has_earlier = rows.len() as u64 == MESSAGES;
        // Until it has made up a name, opencode calls a session by the time of its start.
        log.name = name(&session["title"]).filter(|title| !title.starts_with("New session - "));
        // Messages that were undone stay in the file until the next prompt.
        if let Some(first_undone) = session["revert"].as_str() {
            rows.truncate(rows.iter().position(|row| row["id"] == first_undone).unwrap_or(rows.len()));
        }
        self.read = Some((session, blocking(move || read_into(log, &rows)).await));
        Ok(())
    }
}

fn split<'a>(files: &'a Files, path: &'a str) -> (Database<'a>, &'a str) {
    let (path, id) = path.rsplit_once('/').unwrap_or_default();
    (Database { files, path }, id)
}

fn read_into(mut log: Log, rows: &[Value]) -> Log {
    for row in rows {
        let place = row["row"].as_u64().unwrap_or(0).saturating_mul(PLACES_PER_MESSAGE);
        log.begin_record(place.min(i64::MAX as u64), row["message"]["time"]["created"].as_i64().map(Timestamp));
        Records.take(row, &mut log);
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Conversation, Report};

    #[test]
    fn no_statement_names_a_table_that_holds_credentials() {
        for statement in [SESSIONS, SESSION, CHILDREN, MESSAGES_BEFORE, MESSAGES_AFTER] {
            assert!(!statement.contains("JOIN"));
            let words: Vec<&str> = statement.split_whitespace().collect();
            for pair in words.windows(2).filter(|pair| pair[0] == "FROM") {
                assert!(["session", "message", "part", "(SELECT"].contains(&pair[1]), "{pair:?}");
            }
        }
    }

    #[test]
    fn fuzzed_messages_never_leave_a_call_pending_after_their_turn() {
        let lines = include_str!("../../tests/recorded/opencode.jsonl").lines();
        let records = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let rows = records.filter(|record| record["parts"].is_array()).map(|row| row.to_string().into_bytes());
        for bytes in perch_testkit::mutants(rows.collect(), 2000) {
            let log = read_into(Log::new(0, u64::MAX), &[serde_json::from_slice(&bytes).unwrap_or_default()]);
            let report = Report::of(&log, Conversation::default());
            assert!(report.pending.is_empty() || log.is_in_a_turn());
        }
    }
}
