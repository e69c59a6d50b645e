//! Reads what the conversation above an agent's input says: the request, the last message, the tasks.

use perch_protocol::{Task, TaskStatus, clip};

use super::Page;
use super::marks::{after_input_glyph, duration, is_bullet, is_progress};
use super::rows::{Row, block};
use crate::pattern;

const MAX_MESSAGE_CHARS: usize = 1500;

/// Finds the rows that echo the user's last message. Slash commands are passed over.
fn request_rows(rows: &[Row], width: usize) -> Option<std::ops::Range<usize>> {
    let is_request = |row: &Row| {
        let is_option = |text: &str| pattern!(r"^[0-9]+[.)] ").is_match(text);
        row.indent() <= 1
            && after_input_glyph(&row.text)
                .is_some_and(|text| text.len() > 2 && !text.starts_with('/') && !is_option(text))
    };
    let start = rows.iter().rposition(is_request)?;
    let wrapped = rows[start..].windows(2).take_while(|pair| pair[1].continues(&pair[0], width)).count();
    Some(start..start + 1 + wrapped)
}

pub(super) fn request(page: &Page, end: usize) -> Option<String> {
    let rows = &page.rows[request_rows(&page.rows[..end], page.width)?];
    let text = rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join(" ");
    after_input_glyph(&text).map(|text| clip(text, 120))
}

pub(super) fn last_message(page: &Page, end: usize) -> Option<String> {
    let rows = &page.rows[..end];
    let after_request = request_rows(rows, page.width).map(|request| request.end);
    let is_message = |row: &Row| row.indent() <= 1 && row.text.starts_with(is_bullet) && !is_progress(row);
    let bullet = rows.iter().rposition(is_message).filter(|at| after_request.is_none_or(|after| *at >= after));
    let start = bullet.or(after_request)?;
    let start = (start..end).find(|index| rows[*index].is_text())?;

    let is_status = |row: &Row| {
        let has_glyph = row.indent() == 0 && !row.text.starts_with(char::is_alphanumeric) && bullet.is_some();
        is_progress(row) || has_glyph || row.is_dim() && duration(&row.text).is_some() || row.indent() > page.width / 2
    };
    let stop = (start + 1..end).find(|index| {
        rows[*index].rule.is_some() && bullet.is_none() || rows[*index].is_text() && is_status(&rows[*index])
    });

    // Undo the terminal's wrapping, since a phone wraps elsewhere.
    let mut kept: Vec<Row> = Vec::new();
    for index in start..stop.unwrap_or(end) {
        match kept.last_mut() {
            Some(last) if rows[index].continues(&rows[index - 1], page.width) => {
                last.text += &format!(" {}", rows[index].text)
            }
            _ => kept.push(rows[index].clone()),
        }
    }
    if bullet.is_some()
        && let Some(first) = kept.first_mut()
    {
        let text = first.text.trim_start_matches(is_bullet).trim_start().to_owned();
        first.cells.drain(..(first.text.chars().count() - text.chars().count()).min(first.cells.len()));
        first.text = text;
    }
    let message = block(&kept, 0..kept.len());
    // The end of a long message is where the question or the result stands.
    let cut = message.char_indices().rev().nth(MAX_MESSAGE_CHARS).map(|(byte, _)| format!("…{}", &message[byte..]));
    let message = cut.unwrap_or(message);
    (!message.is_empty()).then_some(message)
}

/// Reads the tasks from the last run of rows that start with a box or a tick.
pub(super) fn tasks(rows: &[Row]) -> Vec<Task> {
    let parsed: Vec<Option<Task>> = rows.iter().map(task).collect();
    let runs = parsed.split(Option::is_none).filter(|run| run.len() >= 2);
    let mut lists = runs.map(|run| run.iter().flatten().cloned().collect::<Vec<_>>());
    // Ticks alone are a log of what was done.
    lists.rfind(|tasks| tasks.iter().any(|task| task.status != TaskStatus::Done)).unwrap_or_default()
}

fn task(row: &Row) -> Option<Task> {
    let found = pattern!(r"^(?:[⎿└] +)?([✔✓☑☒◼■▶»◻□☐○]|\[[ x✓•]\]) +(.+)$").captures(&row.text)?;
    let text = found.get(2)?;
    let style = row.cell_at(text.start())?.style;
    let status = if style.struck || found[1].contains(['✔', '✓', '☑', '☒', 'x']) {
        TaskStatus::Done
    } else if style.bold || found[1].contains(['◼', '■', '▶', '»', '•']) {
        TaskStatus::Doing
    } else {
        TaskStatus::Todo
    };
    Some(Task { text: clip(text.as_str(), 200), status })
}
