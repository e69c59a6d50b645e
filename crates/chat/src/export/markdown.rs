//! The export that is for reading.

use perch_protocol::{EventBody, Outcome, Task, TaskStatus, ToolResult, excerpt};
use perch_render::text::{fenced, to_markdown, with_fence_closed, without_escapes};
use perch_store::ChatLog;

pub(super) fn write(title: &str, log: &ChatLog) -> String {
    let mut sections = vec![format!("# {title}\n\nChat {} in {}", log.header.id, log.header.cwd)];
    sections.extend(log.events.iter().filter_map(|event| section(&log.header.agent, &event.body)));
    let text = sections.join("\n\n") + "\n";
    // It will be printed in terminals, which would obey control characters.
    text.replace(|ch: char| ch.is_control() && !matches!(ch, '\n' | '\t'), "")
}

fn section(agent: &str, body: &EventBody) -> Option<String> {
    Some(match body {
        EventBody::User(entry) => {
            let pictures = "\n\n(A picture)".repeat(entry.images.len());
            format!("## {}\n\n{}{pictures}", entry.origin.label(), with_fence_closed(&entry.text))
        }
        EventBody::Assistant(reply) if !reply.text.is_empty() => {
            format!("## {agent} ({})\n\n{}", reply.model, with_fence_closed(&reply.text))
        }
        EventBody::Tool(result) if result.tool != "plan" => tool(result),
        EventBody::Plan { tasks } => tasks.iter().map(task).collect::<Vec<_>>().join("\n"),
        EventBody::Note { title, view } => format!("## {title}\n\n{}", to_markdown(view)),
        EventBody::Compacted { summary, .. } => quoted(&format!("Compacted: {summary}")),
        EventBody::Warning { text } | EventBody::SetAside { reason: text, .. } => quoted(text),
        EventBody::Context { text } => quoted(&format!("Context: {}", excerpt(text, 80))),
        EventBody::TurnEnded { outcome, .. } if was_cut_short(outcome) => quoted(outcome.failure()?),
        _ => return None,
    })
}

/// An entry that never ran has no message in the export, so its end is left out too.
fn was_cut_short(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Stopped | Outcome::Interrupted | Outcome::Failed { .. })
}

fn tool(result: &ToolResult) -> String {
    let caption = format!("{} · {}", result.summary, result.status);
    let output = match &result.view {
        Some(view) => to_markdown(view),
        None => fenced(&without_escapes(&result.text), ""),
    };
    format!("**{}** {}\n\n{output}", result.title, caption.trim_matches([' ', '·']))
}

fn task(task: &Task) -> String {
    let mark = if task.status == TaskStatus::Done { 'x' } else { ' ' };
    format!("- [{mark}] {}", task.text)
}

fn quoted(text: &str) -> String {
    format!("> {}", text.replace('\n', "\n> "))
}
