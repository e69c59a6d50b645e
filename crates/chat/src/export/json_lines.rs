//! The export that restores a chat: one event on each line, with a `created` event before each chat's own.

use perch_protocol::{ChatHeader, Event, EventBody, clip};
use perch_store::ChatLog;

const NO_EXPORT: &str = "this is not an export from `perch export --format json`";

#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub(super) struct Fault {
    line: usize,
    cause: String,
}

pub(super) fn write(log: ChatLog) -> String {
    let opening = Event { seq: 0, at: log.created_at, body: EventBody::Created(log.header) };
    let events = std::iter::once(opening).chain(log.events);
    events.filter_map(|event| serde_json::to_string(&event).ok()).map(|line| line + "\n").collect()
}

/// Gives at least one chat. All but the first are its children.
pub(super) fn read(bytes: Vec<u8>) -> Result<Vec<ChatLog>, Fault> {
    let decoded = perch_text::decode(&bytes, None);
    // The file may be large, and should not be in memory three times over.
    drop(bytes);
    let text = decoded.map_err(|error| Fault { line: error.line(), cause: "this is not UTF-8 text".to_owned() })?.text;
    let mut logs = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if !line.trim().is_empty() {
            add_line(&mut logs, line).map_err(|cause| Fault { line: number, cause })?;
        }
    }
    if logs.is_empty() {
        return Err(Fault { line: 1, cause: "the file is empty".to_owned() });
    }
    Ok(logs)
}

fn add_line(logs: &mut Vec<ChatLog>, line: &str) -> Result<(), String> {
    let parsed = serde_json::from_str(line);
    let event: Event = parsed.map_err(|error| format!("{NO_EXPORT} ({})", clip(&error.to_string(), 200)))?;
    if let EventBody::Created(header) = event.body {
        check_header(&header, logs.first())?;
        logs.push(ChatLog { header, created_at: event.at, events: Vec::new() });
        return Ok(());
    }
    let log = logs.last_mut().ok_or(NO_EXPORT)?;
    let expected = log.events.len() as u64 + 1;
    if event.seq != expected {
        return Err(format!("event {expected} is missing before this line"));
    }
    log.events.push(event);
    Ok(())
}

fn check_header(header: &ChatHeader, first: Option<&ChatLog>) -> Result<(), String> {
    // An id becomes the name of a file, so it must be plain.
    let id = header.id.as_str();
    let is_plain = (8..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let belongs_here = first.is_none_or(|first| header.parent.as_ref() == Some(&first.header.id));
    if !is_plain || !belongs_here {
        return Err("the chat's id or its parent is not valid".to_owned());
    }
    Ok(())
}
