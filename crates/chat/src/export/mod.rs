//! A chat as a file: Markdown to read, or JSON Lines that restore it whole.

mod json_lines;
mod markdown;

use perch_protocol::{
    ChatChange, EntryId, Event, EventBody, ExportFormat, Outcome, PermissionMode, Problem, ProblemCode, SessionId,
};
use perch_store::{ChatStore, LogStore};
use serde_json::Value;

use crate::approvals::GRANTS;

pub struct Export {
    /// This is `AGENT-SHORTID.md` or `AGENT-SHORTID.jsonl`.
    pub name: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Exports {
    pub(crate) chats: ChatStore,
    pub(crate) log: LogStore,
}

impl Exports {
    pub async fn export(&self, session: &SessionId, format: ExportFormat) -> Result<Export, Problem> {
        let log = self.log.whole(session).await?;
        let stem = format!("{}-{}", log.header.agent, self.chats.short_id(session).await?);
        let stem = stem.replace(|ch: char| !ch.is_ascii_alphanumeric() && ch != '_', "-");
        match format {
            ExportFormat::Markdown => {
                let title = self.chats.get(session).await?.summary.title;
                Ok(Export { name: stem + ".md", text: markdown::write(&title, &log) })
            }
            ExportFormat::Json => {
                let mut text = json_lines::write(log);
                for child in self.chats.children(session).await? {
                    text += &json_lines::write(self.log.whole(&child).await?);
                }
                Ok(Export { name: stem + ".jsonl", text })
            }
        }
    }

    /// Stores all of the file or nothing. `name` is the file's, for messages.
    pub async fn import(&self, name: &str, bytes: Vec<u8>) -> Result<SessionId, Problem> {
        let read = json_lines::read(bytes);
        let mut logs = read.map_err(|fault| ProblemCode::BadRequest.because(format!("{name}:{fault}")))?;
        for log in &mut logs {
            close_open_entries(&mut log.events);
            withdraw_permissions(&mut log.events);
        }
        // The first becomes a chat of its own, even if it is a child that was exported alone.
        let id = logs[0].header.id.clone();
        self.log.import(logs).await?;
        Ok(id)
    }
}

/// A copy of a chat must run nothing of what the original had left to do.
pub(crate) fn close_open_entries(events: &mut Vec<Event>) {
    let mut open: Vec<(EntryId, Outcome)> = Vec::new();
    for event in events.iter() {
        match &event.body {
            EventBody::Queued(entry) if open.iter().all(|(id, _)| *id != entry.id) => {
                open.push((entry.id.clone(), Outcome::Withdrawn))
            }
            EventBody::User(entry) => {
                for (_, outcome) in open.iter_mut().filter(|(id, _)| *id == entry.id) {
                    *outcome = Outcome::Stopped;
                }
            }
            EventBody::TurnEnded { entry, .. } => open.retain(|(id, _)| id != entry),
            _ => {}
        }
    }
    for (entry, outcome) in open {
        append(events, EventBody::TurnEnded { entry, outcome });
    }
}

/// The file may be somebody else's, so what was allowed there has to be allowed again.
fn withdraw_permissions(events: &mut Vec<Event>) {
    let mut has_grants = false;
    let mut mode = None;
    for event in events.iter() {
        match &event.body {
            EventBody::State { key, value } if key == GRANTS => has_grants = !value.is_null(),
            EventBody::Changed(change) => mode = change.mode.or(mode),
            _ => {}
        }
    }
    if has_grants {
        append(events, EventBody::State { key: GRANTS.to_owned(), value: Value::Null });
    }
    if matches!(mode, Some(PermissionMode::AcceptEdits | PermissionMode::Bypass)) {
        append(events, EventBody::Changed(ChatChange { mode: Some(PermissionMode::Ask), ..ChatChange::default() }));
    }
}

/// The event takes the time of the last one, and the store gives it its number.
fn append(events: &mut Vec<Event>, body: EventBody) {
    let at = events.last().map(|event| event.at).unwrap_or_default();
    events.push(Event { seq: 0, at, body });
}
