//! Recognises dialogs whose options stand side by side, and the text field that some of them have.

use super::dialog::{Choice, Dialog, Layout};
use super::input::Input;
use super::marks::{is_hint, picked_out};
use super::rows::Row;
use super::words::WORDS;
use super::{Page, heading, menu};
use crate::pattern;
use crate::screen::Cell;

const MAX_LABEL_CHARS: usize = 32;

pub(super) struct Button {
    label: String,
    cell: Cell,
    marked: bool,
}

pub(super) fn find(page: &Page, input: Option<&Input>) -> Option<Dialog> {
    let rows = page.rows.iter().enumerate().rev().filter(|(_, row)| row.is_text());
    rows.take(12).find_map(|(index, _)| at(page, index, input))
}

fn at(page: &Page, index: usize, input: Option<&Input>) -> Option<Dialog> {
    let row = &page.rows[index];
    let framed = bracketed(row);
    let is_framed = framed.len() >= 2;
    let buttons = if is_framed { framed } else { spaced(row) };
    if buttons.len() < 2 {
        return None;
    }
    let gap = row.cells.iter().rfind(|cell| cell.is_blank() && cell.col + 2 < buttons[1].cell.col);
    let above = page.rows[..index].iter().rfind(|row| row.is_text()).and_then(|row| row.cells.first());
    let cells: Vec<Cell> = buttons.iter().map(|button| button.cell).collect();
    let mut marked = (0..buttons.len()).filter(|at| buttons[*at].marked);
    let first_marked = marked.next();
    let selected = if marked.next().is_none() { first_marked } else { None };
    let selected = selected.or_else(|| picked_out(&cells, above.or(gap).map(|cell| cell.style).unwrap_or_default()));

    let hinted = menu::footer(page, index + 1, input)?.hinted || is_hint(&row.text);
    let answers = answers(&buttons);
    let convincing = if is_framed {
        selected.is_some() || answers >= 2 && row.border.is_some()
    } else {
        answers >= 2 && (selected.is_some() || hinted)
    };
    if !convincing || input.is_some() && !hinted {
        return None;
    }
    let field = page
        .facts
        .visible_cursor()
        .map(|cursor| cursor.row)
        .filter(|at| *at < index && page.rows[*at].border.is_some());
    let heading = heading::find(page, field.unwrap_or(index), row.indent());
    let dialog = match field {
        Some(at) => {
            let typed = page.rows[at].text.trim_end_matches('_').to_owned();
            Dialog { typed, ..Dialog::new(Layout::Line, heading.prompt, heading.subject, Vec::new()) }
        }
        None => {
            let choices = buttons.into_iter().map(|button| Choice::new(button.label, None, None)).collect();
            Dialog { selected, ..Dialog::new(Layout::Row, heading.prompt, heading.subject, choices) }
        }
    };
    let (above, own) = page.rows.split_at(heading.top);
    Some(Dialog { certain: hinted || is_framed, ..dialog }.weigh_wholeness(own, heading.is_cut).seal(above, 0))
}

/// Tells whether the row holds a dialog's own answers, which makes what stands above it the subject.
pub(super) fn are_answers(row: &Row) -> bool {
    answers(&spaced(row)) >= 2
}

fn answers(buttons: &[Button]) -> usize {
    buttons.iter().filter(|button| WORDS.agree.starts(&button.label) || WORDS.refuse.starts(&button.label)).count()
}

/// Reads the buttons in a row of nothing but `<Yes>  <No>` or `[ OK ]  [ Cancel ]`.
pub(super) fn bracketed(row: &Row) -> Vec<Button> {
    let button = pattern!(r"[<\[] *([A-Za-z][A-Za-z ']{0,30}?) *[>\]]");
    if !row.text.starts_with(['<', '[']) || !button.replace_all(&row.text, "").trim().is_empty() {
        return Vec::new();
    }
    let buttons = button.captures_iter(&row.text).filter_map(|found| {
        let label = found.get(1)?;
        // The first letter may be coloured as a hot key, so the last one tells the style.
        Some(Button { label: label.as_str().to_owned(), cell: *row.cell_at(label.end() - 1)?, marked: false })
    });
    buttons.collect()
}

/// Reads buttons that are short labels parted by wide gaps or slashes, up to any key hints on the same row.
fn spaced(row: &Row) -> Vec<Button> {
    let text =
        row.text.rsplit_once("? ").map_or(row.text.as_str(), |(_, rest)| rest.trim_start_matches(['›', '»', ' ']));
    let mut offset = row.text.len() - text.len();
    let mut buttons = Vec::new();
    for part in pattern!(r" {2,}| [/|] ").split(text).take_while(|part| !is_hint(part)) {
        offset += row.text[offset..].find(part).unwrap_or(0) + part.len();
        let label = part.trim_start_matches(|ch| "❯›>▶▸●◉○◯ ".contains(ch)).trim_matches(['[', ']', ' ']);
        let last = row.text[..offset].rfind(char::is_alphanumeric).and_then(|byte| row.cell_at(byte));
        let Some(cell) = last else { return Vec::new() };
        if !label.starts_with(char::is_alphabetic) || label.chars().count() > MAX_LABEL_CHARS {
            return Vec::new();
        }
        buttons.push(Button {
            label: label.to_owned(),
            cell: *cell,
            marked: part.starts_with(|ch| "❯›>▶▸●◉[".contains(ch)),
        });
    }
    buttons
}
