//! The rows of a transcript. Each has its summary and its details, and the client chooses what to show.

use perch_protocol::{
    Entry, Event, EventBody, Origin, Outcome, Row, RowKind, TaskStatus, ToolResult, excerpt, plural, short_count,
};

use super::{markdown, parts};

const DETAILS_BYTES: usize = 64 << 10;

pub(crate) fn of_events(events: &[Event]) -> Vec<Row> {
    let mut rows: Vec<Row> = events.iter().flat_map(of_event).collect();
    // The messages that steered a turn end with it, in the same words.
    rows.dedup_by(|next, last| {
        matches!(next.kind, RowKind::Stopped | RowKind::Failure)
            && next.kind == last.kind
            && next.summary == last.summary
    });
    rows
}

pub(crate) fn of_event(event: &Event) -> Vec<Row> {
    let titled = |kind, title: &str, summary: String| Row { kind, title: title.to_owned(), summary, ..Row::default() };
    let rows = match &event.body {
        EventBody::User(entry) => vec![message(entry)],
        EventBody::Assistant(reply) => {
            let tokens = Some(reply.usage.reasoning_tokens)
                .filter(|tokens| *tokens > 0)
                .unwrap_or(reply.thinking.len() as u64 / 4);
            let thinking = Row {
                status: format!("{} tok", short_count(tokens)),
                ..titled(RowKind::Thinking, "Thinking", String::new())
            };
            let said =
                || Row { html: markdown::render(&reply.text), ..titled(RowKind::Reply, &reply.model, String::new()) };
            let thinking = (!reply.thinking.is_empty()).then(|| with_details(thinking, &reply.thinking));
            thinking.into_iter().chain((!reply.text.trim().is_empty()).then(said)).collect()
        }
        // Its own row says it better.
        EventBody::Tool(result) if result.tool == "plan" && !result.failed => Vec::new(),
        EventBody::Tool(result) => vec![tool(result)],
        EventBody::Memory { count, top_score, refs, full_text } => {
            let status = format!("{} · top {top_score:.1}", plural(*count, "note"));
            vec![with_details(Row { status, ..titled(RowKind::Memory, "Memory", refs.join(", ")) }, full_text)]
        }
        EventBody::Plan { tasks } => {
            let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
            vec![Row {
                tasks: tasks.clone(),
                ..titled(RowKind::Plan, "Plan", format!("{} · {done} done", plural(tasks.len(), "task")))
            }]
        }
        EventBody::Context { text } => {
            vec![with_details(titled(RowKind::Context, "Context", excerpt(text, 100)), text)]
        }
        EventBody::Compacted { summary, tokens_after, .. } => {
            vec![with_details(
                titled(RowKind::Context, "Compacted", format!("to about {} tokens", short_count(*tokens_after))),
                summary,
            )]
        }
        EventBody::Note { title, view } => {
            vec![Row { html: parts::html(view), ..titled(RowKind::Note, title, String::new()) }]
        }
        EventBody::Warning { text } => vec![titled(RowKind::Warning, "", text.clone())],
        EventBody::TurnEnded { outcome, .. } => match outcome {
            Outcome::Stopped => vec![titled(RowKind::Stopped, "", "Stopped".to_owned())],
            Outcome::Interrupted => {
                vec![titled(RowKind::Failure, "", "Perch ended during this turn. Send a message to go on.".to_owned())]
            }
            Outcome::Failed { reason } => vec![titled(RowKind::Failure, "", reason.clone())],
            Outcome::Done | Outcome::Withdrawn | Outcome::Cancelled | Outcome::Skipped => Vec::new(),
        },
        _ => Vec::new(),
    };
    rows.into_iter().map(|row| Row { seq: event.seq, at: event.at, ..row }).collect()
}

fn message(entry: &Entry) -> Row {
    Row {
        kind: if entry.origin == Origin::User { RowKind::Message } else { RowKind::Incoming },
        title: entry.origin.label(),
        details: entry.text.clone(),
        html: match (&entry.view, &entry.origin) {
            (Some(view), _) => parts::html(view),
            (None, Origin::Result { .. } | Origin::Brief { .. } | Origin::Question { .. }) => {
                markdown::render(&entry.text)
            }
            (None, _) => String::new(),
        },
        images: entry.images.iter().map(|image| image.id.clone()).collect(),
        child: if let Origin::Result { child, .. } = &entry.origin { Some(child) } else { entry.origin.sender() }
            .cloned(),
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
        details: text[..text.floor_char_boundary(DETAILS_BYTES)].trim_end().to_owned(),
        truncated: text.len() > DETAILS_BYTES,
        ..row
    }
}
