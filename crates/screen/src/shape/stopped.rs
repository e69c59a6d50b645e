//! What is said of a screen on which no dialog can be made out.
//!
//! A program that has printed, has stopped and is reading its terminal probably waits for the user. So that is the
//! default, and the rules here are only for what raises no alarm: a prompt, a server, a tool that was left open.

use perch_protocol::{AskKind, clip};

use super::Page;
use super::dialog::{Dialog, Layout};
use super::heading::is_typed_command;
use super::line::CursorLine;
use super::marks::{after_input_glyph, is_numbered_prompt, squeezed};
use super::rows::{Row, verbatim};
use super::words::WORDS;
use crate::program::Kind;
use crate::{Blocked, pattern};

const SHOWN_ROWS: usize = 16;
const PROMPT_CHARS: usize = 200;
const WITHOUT_WORDS: &str = "It has stopped, and seems to wait for a key";

/// Gives the question that the program probably asks, if it stays as it is. `has_input` says that it shows a prompt.
pub(super) fn guess(page: &Page, has_input: bool) -> Option<Dialog> {
    let own = own_rows(page);
    let last = own.iter().rfind(|row| row.is_text())?;
    if filters_a_list(page) {
        return Some(dialog_of(page, "Choose from the list"));
    }
    if has_input || !is_reading(page) || is_own_echo(page, last) {
        return None;
    }
    if pattern!(r"(?i-u)\b(press|hit|type) [ -~]{0,30}\b(any key|to continue|when (ready|done))\b").is_match(&last.text)
    {
        return Some(dialog_of(page, &last.text));
    }
    // A shell rests at its prompt, an editor in its file, and behind a relay there may be either.
    if !matches!(page.program.kind, Kind::Other | Kind::Agent) || was_left_open(page, own) {
        return None;
    }
    let question = own.iter().rev().take(SHOWN_ROWS).find(|row| row.text.ends_with('?'));
    // A program with an event loop listens to its terminal also while it works in silence.
    let may_be_working = page.output_ends_at_cursor() && page.facts.process.blocked != Blocked::ReadingTerminal;
    if may_be_working && !last.text.ends_with(['?', ':']) {
        return None;
    }
    Some(dialog_of(page, question.map_or(WITHOUT_WORDS, |row| &row.text)))
}

/// Tells whether the program has printed an address on this machine, as a development server does.
pub(super) fn serves(page: &Page) -> bool {
    let address = pattern!(r"(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):[0-9]{2,5}|(?i-u:listening on)");
    page.program.kind == Kind::Other && own_rows(page).iter().any(|row| address.is_match(&row.text))
}

/// Gives the rows that the present program has printed.
fn own_rows<'a>(page: &'a Page) -> &'a [Row] {
    let above = &page.rows[..page.facts.cursor.map_or(0, |cursor| cursor.row).min(page.rows.len())];
    // In a list, the same glyph marks the entry under the cursor.
    let is_command = |row: &Row| is_typed_command(row) && after_input_glyph(&row.text).is_none();
    let command = above.iter().rposition(is_command).filter(|_| !page.facts.alternate_screen);
    &page.rows[command.map_or(0, |row| row + 1)..]
}

fn is_reading(page: &Page) -> bool {
    let process = &page.facts.process;
    match process.tty {
        Some(tty) if tty.line_mode => process.blocked == Blocked::ReadingTerminal,
        Some(_) => !process.blocked.rules_out_reading(),
        None => false,
    }
}

fn is_own_echo(page: &Page, last: &Row) -> bool {
    !page.own_text.trim().is_empty() && squeezed(page.own_text).ends_with(&squeezed(&last.text))
}

/// A fuzzy finder has a prompt too, but with a count of its matches next to it.
fn filters_a_list(page: &Page) -> bool {
    let Some(cursor) = page.facts.visible_cursor().filter(|_| !page.facts.line_mode()) else { return false };
    let is_count = |row: &Row| pattern!(r"^[0-9]+/[0-9]+( \([0-9]+\))?( ─+)?$").is_match(&row.text);
    let mut neighbours = page.rows.iter().skip(cursor.row.saturating_sub(1)).take(3);
    let has_prompt = page.rows.get(cursor.row).is_some_and(|row| row.text.contains('>'));
    matches!(page.program.kind, Kind::Other | Kind::Shell) && has_prompt && neighbours.any(is_count)
}

fn was_left_open(page: &Page, own: &[Row]) -> bool {
    let is_at_a_prompt = CursorLine::find(page).is_some_and(|line| {
        is_numbered_prompt(&line.text)
            || pattern!(r"^\([A-Za-z-]{2,12}\)( |$)|^(\.\.\.|\?-|\.\.\.:)( |$)").is_match(&line.text)
    });
    let texts: Vec<&str> = own.iter().filter(|row| row.is_text()).map(|row| row.text.as_str()).collect();
    let hints =
        texts.iter().take(2).chain(texts.iter().rev().take(SHOWN_ROWS / 2)).copied().collect::<Vec<_>>().join(" ");
    // A picker may offer to quit too, but then it also offers to choose.
    let only_offers_to_leave = WORDS.leave.occurs_in(&hints) && !WORDS.choose.occurs_in(&hints);
    is_at_a_prompt || serves(page) || only_offers_to_leave || WORDS.watching.occurs_in(&hints)
}

fn dialog_of(page: &Page, prompt: &str) -> Dialog {
    let rows = page.rows;
    let end = rows.iter().rposition(Row::is_text).map_or(0, |last| last + 1);
    let first = rows.len() - own_rows(page).len();
    let texts = (first..end).rev().filter(|row| rows[*row].is_text());
    let start = texts.take(SHOWN_ROWS).last().unwrap_or(end);
    let shown = verbatim(rows, start..end);
    let subject = shown.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n");
    let subject = if subject.trim() == prompt { String::new() } else { subject };
    let dialog = Dialog::new(Layout::Unread, clip(prompt, PROMPT_CHARS), subject, Vec::new());
    Dialog { kind: AskKind::Picker, ..dialog }.seal(&[], page.facts.scrolled + end)
}
