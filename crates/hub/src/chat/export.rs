//! A chat as a file: Markdown to read, or JSON Lines that restore it whole.

use perch_protocol::{
    ChatChange, Event, EventBody, ExportFormat, Outcome, PermissionMode, Problem, ProblemCode, SessionId, TaskStatus,
    clip,
};
use perch_store::ChatLog;

use super::Chats;
use super::approval::GRANTS;
use crate::render::parts::{fenced, to_markdown};

pub struct Export {
    /// `AGENT-SHORTID.md` or `.jsonl`.
    pub name: String,
    pub text: String,
}

impl Chats {
    pub async fn export(&self, session: &SessionId, format: ExportFormat) -> Result<Export, Problem> {
        let (store, log) = (&self.0.store, self.0.store.chat_log(session).await?);
        let stem = format!("{}-{}", log.header.agent, store.short_id(session).await?)
            .replace(|ch: char| !ch.is_ascii_alphanumeric() && ch != '_', "-");
        if format == ExportFormat::Markdown {
            return Ok(Export { name: stem + ".md", text: markdown(&store.chat(session).await?.summary.title, &log) });
        }
        let mut text = json_lines(log);
        for child in store.children(session).await? {
            text += &json_lines(store.chat_log(&child).await?);
        }
        Ok(Export { name: stem + ".jsonl", text })
    }

    /// All of the file or nothing. `name` is for messages.
    pub async fn import(&self, name: &str, bytes: &[u8]) -> Result<SessionId, Problem> {
        let mut logs =
            parse(bytes).map_err(|(line, cause)| ProblemCode::BadRequest.because(format!("{name}:{line}: {cause}")))?;
        for log in &mut logs {
            close_open_entries(&mut log.events);
            withdraw_permissions(&mut log.events);
        }
        logs[0].header.parent = None;
        let id = logs[0].header.id.clone();
        self.0.store.create_chats(logs).await?;
        Ok(id)
    }
}

fn json_lines(ChatLog { header, created_at, events }: ChatLog) -> String {
    let opening = Event { seq: 0, at: created_at, body: EventBody::Created(header) };
    std::iter::once(opening)
        .chain(events)
        .filter_map(|event| serde_json::to_string(&event).ok())
        .map(|line| line + "\n")
        .collect()
}

/// Gives at least one chat, or the line and the cause.
fn parse(bytes: &[u8]) -> Result<Vec<ChatLog>, (usize, String)> {
    const NO_EXPORT: &str = "this is not an export from `perch export --format json`";
    let text =
        perch_text::decode(bytes, None).map_err(|error| (error.line(), "this is not UTF-8 text".to_owned()))?.text;
    let mut logs: Vec<ChatLog> = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let event: Event = serde_json::from_str(line)
            .map_err(|error| (number, format!("{NO_EXPORT} ({})", clip(&error.to_string(), 200))))?;
        let first = logs.first().map(|log| log.header.id.clone());
        match (event.body, logs.last_mut()) {
            (EventBody::Created(header), _) => {
                // An id becomes the name of a file.
                let is_id = (8..=64).contains(&header.id.as_str().len())
                    && header.id.as_str().bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
                if !is_id || first.is_some() && header.parent != first {
                    return Err((number, "the chat's id or its parent is not valid".to_owned()));
                }
                logs.push(ChatLog { header, created_at: event.at, events: Vec::new() });
            }
            (body, Some(log)) if event.seq == log.events.len() as u64 + 1 => {
                log.events.push(Event { seq: event.seq, at: event.at, body })
            }
            (_, Some(log)) => {
                return Err((number, format!("event {} is missing before this line", log.events.len() + 1)));
            }
            (_, None) => return Err((number, NO_EXPORT.to_owned())),
        }
    }
    if logs.is_empty() { Err((1, "the file is empty".to_owned())) } else { Ok(logs) }
}

/// A copy of a chat runs nothing of what the original had left to do.
pub(super) fn close_open_entries(events: &mut Vec<Event>) {
    let mut open = Vec::new();
    for event in events.iter() {
        match &event.body {
            EventBody::Queued(entry) => open.push((entry.id.clone(), Outcome::Withdrawn)),
            EventBody::User(entry) => {
                open.iter_mut().filter(|(id, _)| *id == entry.id).for_each(|(_, outcome)| *outcome = Outcome::Stopped)
            }
            EventBody::TurnEnded { entry, .. } => open.retain(|(id, _)| id != entry),
            _ => {}
        }
    }
    let at = events.last().map(|event| event.at).unwrap_or_default();
    events.extend(open.into_iter().map(|(entry, outcome)| Event {
        seq: 0,
        at,
        body: EventBody::TurnEnded { entry, outcome },
    }));
}

/// The file may be somebody else's, so what was allowed there has to be allowed again.
fn withdraw_permissions(events: &mut Vec<Event>) {
    let (mut has_grants, mut mode) = (false, None);
    for event in events.iter() {
        match &event.body {
            EventBody::State { key, value } if key == GRANTS => has_grants = !value.is_null(),
            EventBody::Changed(change) => mode = change.mode.or(mode),
            _ => {}
        }
    }
    let grants = has_grants.then(|| EventBody::State { key: GRANTS.to_owned(), value: serde_json::Value::Null });
    let asking = EventBody::Changed(ChatChange { mode: Some(PermissionMode::Ask), ..ChatChange::default() });
    let mode = matches!(mode, Some(PermissionMode::AcceptEdits | PermissionMode::Bypass)).then_some(asking);
    let at = events.last().map(|event| event.at).unwrap_or_default();
    events.extend(grants.into_iter().chain(mode).map(|body| Event { seq: 0, at, body }));
}

fn markdown(title: &str, log: &ChatLog) -> String {
    let quoted = |text: &str| format!("> {}", text.replace('\n', "\n> "));
    let section = |event: &Event| {
        Some(match &event.body {
            EventBody::User(entry) => {
                format!("## {}\n\n{}{}", entry.origin.label(), entry.text, "\n\n(A picture)".repeat(entry.images.len()))
            }
            EventBody::Assistant(reply) if !reply.text.is_empty() => {
                format!("## {} ({})\n\n{}", log.header.agent, reply.model, reply.text)
            }
            EventBody::Tool(result) if result.tool != "plan" => {
                let output = result.view.as_ref().map_or_else(|| fenced(&result.text, ""), to_markdown);
                format!(
                    "**{}** {}\n\n{output}",
                    result.title,
                    [&result.summary, &result.status].map(String::as_str).join(" · ").trim_matches([' ', '·'])
                )
            }
            EventBody::Plan { tasks } => {
                let lines = tasks.iter().map(|task| {
                    format!("- [{}] {}", if task.status == TaskStatus::Done { 'x' } else { ' ' }, task.text)
                });
                lines.collect::<Vec<_>>().join("\n")
            }
            EventBody::Note { title, view } => format!("## {title}\n\n{}", to_markdown(view)),
            EventBody::Compacted { summary, .. } => quoted(&format!("Compacted: {summary}")),
            EventBody::Warning { text } => quoted(text),
            EventBody::Context { text } => quoted(&format!("Context: {}", perch_protocol::excerpt(text, 80))),
            EventBody::TurnEnded {
                outcome: outcome @ (Outcome::Stopped | Outcome::Interrupted | Outcome::Failed { .. }),
                ..
            } => quoted(outcome.failure()?),
            _ => return None,
        })
    };
    let head = format!("# {title}\n\nChat {} in {}", log.header.id, log.header.cwd);
    let text =
        std::iter::once(head).chain(log.events.iter().filter_map(section)).collect::<Vec<_>>().join("\n\n") + "\n";
    // It will be printed in terminals.
    text.replace(|ch: char| ch.is_control() && !matches!(ch, '\n' | '\t'), "")
}
