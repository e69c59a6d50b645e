//! After a rewind, Codex goes on in a new file, which only points at the part of the old one that still counts.

use serde_json::Value;

use crate::fields::text;
use crate::files::{Files, ReadError, Stretch};
use crate::subject::file_name;

/// A session's first record holds the agent's instructions.
const FIRST_RECORD_BYTES: u64 = 256 << 10;
/// A conversation is followed back through this many rewinds, and no further.
const MOST_REWINDS: usize = 32;
/// Transcripts lie in folders for the year, the month and the day.
const FIND: &str = r#"for file in "$1"/*/*/*/rollout-*"$2".jsonl; do [ ! -f "$file" ] || printf '%s\n' "$file"; done"#;

/// Gives the stretches of other files that come before the file at `path`, the earliest first.
pub(crate) async fn stretches_before(files: &Files, path: &str) -> Result<Vec<Stretch>, ReadError> {
    let mut stretches: Vec<Stretch> = Vec::new();
    while stretches.len() < MOST_REWINDS {
        let later = stretches.first().map_or(path, |stretch| &stretch.path);
        let Some(base) = base_of(files, later).await? else { break };
        stretches.insert(0, base);
    }
    Ok(stretches)
}

async fn base_of(files: &Files, path: &str) -> Result<Option<Stretch>, ReadError> {
    // Only such a file has two ids in its name.
    if !file_name(path).contains('_') {
        return Ok(None);
    }
    let start = files.range(path, 0, FIRST_RECORD_BYTES).await?;
    let first = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let record: Value = serde_json::from_slice(first).unwrap_or_default();
    let base = &record["payload"]["history_base"];
    let id = text(&base["thread_id"]);
    let Some(length) = base["end_byte_offset"].as_u64().filter(|_| !id.is_empty() && !id.contains('/')) else {
        return Ok(None);
    };
    let sessions = path.rsplitn(5, '/').last().unwrap_or_default();
    let found = files.script(FIND, [sessions, id]).await?;
    let Some(path) = found.lines().next().filter(|found| *found != path) else { return Ok(None) };
    let is_whole = files.size(path).await?.is_some_and(|size| size >= length);
    Ok(is_whole.then(|| Stretch { path: path.to_owned(), length }))
}
