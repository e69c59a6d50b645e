//! Makes the rows of a transcript. Each has its summary and its details, and the client chooses what to show.

use std::sync::Arc;

use perch_protocol::{
    Entry, Event, EventBody, Origin, Outcome, Reply, Row, RowKind, SET_ASIDE, TaskStatus, ToolResult, excerpt, plural,
    short_count,
};

use crate::text::without_escapes;
use crate::{markdown, parts};

const DETAILS_BYTES: usize = 64 << 10;

pub fn of_events(events: &[Event]) -> Vec<Row> {
    let mut rows: Vec<Row> = events.iter().flat_map(of_event).collect();
    // The messages that steered a turn end with it, in the same words.
    rows.dedup_by(|next, last| {
        matches!(next.kind, RowKind::Stopped | RowKind::Failure)
            && next.kind == last.kind
            && next.summary == last.summary
    });
    rows
}

/// Gives the rows of a conversation that an agent in a pane has recorded.
pub fn of_shared_events(events: &[Arc<Event>]) -> Vec<Row> {
    events.iter().flat_map(|event| of_event(event)).collect()
}

pub fn of_event(event: &Event) -> Vec<Row> {
    let rows = match &event.body {
        EventBody::Assistant(reply) => thinking(reply).into_iter().chain(answer(reply)).collect(),
        other => Vec::from_iter(only_row(other)),
    };
    rows.into_iter().map(|row| Row { seq: event.seq, at: event.at, ..row }).collect()
}

/// Every event but a reply has at most one row.
fn only_row(body: &EventBody) -> Option<Row> {
    Some(match body {
        EventBody::User(entry) => message(entry),
        // The plan has a row of its own, which says it better.
        EventBody::Tool(result) if result.tool == "plan" && !result.failed => return None,
        EventBody::Tool(result) => tool(result),
        EventBody::Memory { count, top_score, refs, full_text } => {
            let status = format!("{} · top {top_score:.1}", plural(*count, "note"));
            with_details(Row { status, ..row(RowKind::Memory, "Memory", &refs.join(", ")) }, full_text)
        }
        EventBody::Plan { tasks } => {
            let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
            let summary = format!("{} · {done} done", plural(tasks.len(), "task"));
            Row { tasks: tasks.clone(), ..row(RowKind::Plan, "Plan", &summary) }
        }
        EventBody::Context { text } => with_details(row(RowKind::Context, "Context", &excerpt(text, 100)), text),
        EventBody::Compacted { summary, tokens_after, .. } => {
            let size = format!("to about {} tokens", short_count(*tokens_after));
            with_details(row(RowKind::Context, "Compacted", &size), summary)
        }
        EventBody::Note { title, view } => Row { html: parts::html(view), ..row(RowKind::Note, title, "") },
        EventBody::Warning { text } => row(RowKind::Warning, "", text),
        EventBody::SetAside { reason, .. } => row(RowKind::Warning, SET_ASIDE, reason),
        EventBody::TurnEnded { outcome, .. } => return end_of_turn(outcome),
        _ => return None,
    })
}

fn row(kind: RowKind, title: &str, summary: &str) -> Row {
    Row { kind, title: title.to_owned(), summary: summary.to_owned(), ..Row::default() }
}

fn thinking(reply: &Reply) -> Option<Row> {
    if reply.thinking.is_empty() {
        return None;
    }
    let tokens = match reply.usage.reasoning_tokens {
        // Some providers do not count them, and a token is about four bytes.
        0 => reply.thinking.len() as u64 / 4,
        counted => counted,
    };
    let status = format!("{} tok", short_count(tokens));
    Some(with_details(Row { status, ..row(RowKind::Thinking, "Thinking", "") }, &reply.thinking))
}

fn answer(reply: &Reply) -> Option<Row> {
    if reply.text.trim().is_empty() {
        return None;
    }
    Some(Row { html: markdown::render(&reply.text), ..row(RowKind::Reply, &reply.model, "") })
}

fn end_of_turn(outcome: &Outcome) -> Option<Row> {
    Some(match outcome {
        Outcome::Stopped => row(RowKind::Stopped, "", "Stopped"),
        Outcome::Interrupted => row(RowKind::Failure, "", "Perch ended during this turn. Send a message to go on."),
        Outcome::Failed { reason } => row(RowKind::Failure, "", reason),
        Outcome::Done | Outcome::Withdrawn | Outcome::Cancelled | Outcome::Skipped => return None,
    })
}

fn message(entry: &Entry) -> Row {
    let html = match (&entry.view, &entry.origin) {
        (Some(view), _) => parts::html(view),
        // A model has written these, so they are Markdown.
        (None, Origin::Result { .. } | Origin::Brief { .. } | Origin::Question { .. }) => markdown::render(&entry.text),
        (None, _) => String::new(),
    };
    let other_chat = match &entry.origin {
        Origin::Result { child, .. } => Some(child),
        other => other.sender(),
    };
    Row {
        kind: if entry.origin == Origin::User { RowKind::Message } else { RowKind::Incoming },
        title: entry.origin.label(),
        details: entry.text.clone(),
        html,
        images: entry.images.iter().map(|image| image.id.clone()).collect(),
        child: other_chat.cloned(),
        ..Row::default()
    }
}

fn tool(result: &ToolResult) -> Row {
    let row = Row {
        kind: RowKind::Tool,
        title: result.title.clone(),
        summary: result.summary.clone(),
        status: result.status.clone(),
        failed: result.failed,
        html: result.view.as_ref().map(parts::html).unwrap_or_default(),
        prominent: result.prominent,
        images: result.images.iter().map(|image| image.id.clone()).collect(),
        child: result.child.clone(),
        ..Row::default()
    };
    let input = serde_json::to_string_pretty(&result.arguments).unwrap_or_default();
    with_details(Row { input: input[..input.floor_char_boundary(DETAILS_BYTES)].to_owned(), ..row }, &result.text)
}

fn with_details(row: Row, text: &str) -> Row {
    Row {
        details: without_escapes(&text[..text.floor_char_boundary(DETAILS_BYTES)]).trim_end().to_owned(),
        truncated: text.len() > DETAILS_BYTES,
        ..row
    }
}
