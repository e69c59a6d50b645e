//! Writes an extension's view as Markdown, for an export or a terminal.

use std::ops::Range;

use perch_protocol::{Part, Step, Tone};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::parts::state_word;

pub fn to_markdown(part: &Part) -> String {
    match part {
        Part::Text { text, tone: Some(Tone::Heading) } => format!("### {text}"),
        Part::Text { text, .. } | Part::Markdown { text } => text.clone(),
        Part::Code { text, language } => fenced(text, language.as_deref().unwrap_or_default()),
        Part::Diff { text } => fenced(text, "diff"),
        // Markdown has no table without a head.
        Part::Table { columns, rows } if columns.is_empty() => bullets(rows.iter().map(|row| row.join(": "))),
        Part::Table { columns, rows } => table(columns, rows),
        Part::List { items, .. } => bullets(items.iter().map(to_markdown)),
        Part::Steps { stages } => bullets(stages.iter().flatten().map(step)),
        Part::Stack { parts } | Part::Columns { parts } => {
            let blocks: Vec<String> = parts.iter().map(to_markdown).filter(|block| !block.is_empty()).collect();
            blocks.join("\n\n")
        }
        Part::Form { .. } | Part::Button { .. } => String::new(),
    }
}

/// Puts `text` in a fence that nothing in it can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|ch| ch != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Takes out what a program has printed for a terminal, such as colours. A carriage return, as in a progress bar, becomes
/// a line break, so that nothing is hidden.
pub fn without_escapes(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string().replace("\r\n", "\n").replace('\r', "\n")
}

/// Closes a code fence that is open at the end, as in a reply that was stopped. It would swallow what follows.
pub fn with_fence_closed(markdown: &str) -> String {
    let followed = format!("{markdown}\n\nmore");
    let is_open = |(event, place): &(Event, Range<usize>)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) && place.end == followed.len()
    };
    let Some((_, place)) = Parser::new(&followed).into_offset_iter().find(is_open) else { return markdown.to_owned() };
    let fence: String = followed[place].trim_start().chars().take_while(|ch| matches!(ch, '`' | '~')).collect();
    format!("{markdown}\n{fence}")
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    let lines: Vec<String> = items.map(|item| format!("- {item}")).collect();
    lines.join("\n")
}

fn table(columns: &[String], rows: &[Vec<String>]) -> String {
    let rule = vec!["---".to_owned(); columns.len()];
    let mut lines = vec![table_row(columns), table_row(&rule)];
    lines.extend(rows.iter().map(|row| table_row(row)));
    lines.join("\n")
}

fn table_row(cells: &[String]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
    format!("| {} |", cells.join(" | "))
}

fn step(step: &Step) -> String {
    let note = step.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("{}: {}{note}", step.name, state_word(step.state))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_fence_or_its_cell() {
        assert_eq!(fenced("a\n```\nb", "md"), "````md\na\n```\nb\n````");
        let part = Part::Table { columns: vec!["A".into()], rows: vec![vec!["x|y\nz".into()]] };
        assert_eq!(to_markdown(&part), "| A |\n| --- |\n| x\\|y z |");
    }

    #[test]
    fn only_an_open_fence_is_closed() {
        assert_eq!(with_fence_closed("So:\n````js\n```\nlet"), "So:\n````js\n```\nlet\n````");
        assert_eq!(with_fence_closed("```\na\n```"), "```\na\n```");
    }

    #[test]
    fn colours_go_and_the_text_stays() {
        assert_eq!(without_escapes("\x1b[1;31mgrün\x1b[0m\n\tok"), "grün\n\tok");
        assert_eq!(without_escapes("10%\r100%\r\nok"), "10%\n100%\nok");
    }
}
