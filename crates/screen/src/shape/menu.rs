//! Tells a live menu from a list in prose, a quoted dialog, or one that has been answered.

use perch_protocol::AskKind;

use super::dialog::{Dialog, Layout};
use super::input::Input;
use super::list::List;
use super::marks::{after_input_glyph, is_dialog_hint, is_hint, is_progress};
use super::partial::is_scroll_mark;
use super::rows::{Row, Rule};
use super::words::WORDS;
use super::{Page, buttons, heading};
use crate::pattern;
use crate::program::Kind;

/// A full-screen program may draw this many status lines under a dialog.
const MAX_FOOTER_ROWS: usize = 6;

pub(super) fn find(page: &Page, input: Option<&Input>) -> Option<Dialog> {
    let end = page.rows.len();
    let by_shape = [List::keyed(page, end), List::pointed(page, end), List::lone(page, end), List::scrolled(page, end)]
        .into_iter()
        .flatten();
    let mut lists = by_shape.chain(std::iter::once_with(|| List::coloured(page, end)).flatten());
    lists.find_map(|list| live(page, list, input))
}

fn live(page: &Page, list: List, input: Option<&Input>) -> Option<Dialog> {
    let rows = page.rows;
    let pointers: Vec<usize> = (0..list.items.len()).filter(|index| list.items[*index].pointer).collect();
    let ticks: Vec<_> = list.items.iter().filter_map(|item| item.tick).collect();
    let radio = pointers.is_empty() && !ticks.is_empty() && ticks.iter().all(|tick| tick.round);
    let marked = match pointers[..] {
        [only] => Some(only),
        [] if radio && ticks.iter().filter(|tick| tick.on).count() == 1 => {
            list.items.iter().position(|item| item.tick.is_some_and(|tick| tick.on))
        }
        [] => None,
        _ => return None,
    };
    let selected = marked.or_else(|| list.picked_out(page));
    let keyed = list.items[0].key.is_some();

    let heading = heading::find(page, list.rows.start, list.items[0].start);
    let footer = footer(page, list.rows.end, input)?;
    let hinted = footer.hinted
        || rows[heading.top..list.rows.start].iter().rev().take(3).any(|row| is_bracketed_hint(&row.text));
    let hinted = hinted || rows[heading.top..list.rows.start].iter().any(|row| row.text.ends_with("   esc"));
    let asks = heading.prompt.ends_with(['?', '？', ':'])
        || rows[heading.top..list.rows.start].iter().any(|row| row.text.starts_with(['?', '◆']));

    let selected_row = selected.map(|index| &list.items[index]);
    let cursor = page.facts.visible_cursor();
    let editing = selected_row.is_some_and(|item| {
        rows[item.row].caret || cursor.is_some_and(|cursor| cursor.row == item.row && cursor.col >= item.label_cell.col)
    });
    // A draft of several lines after a `>` has a pointer's shape too.
    let is_draft = !keyed
        && !asks
        && cursor.is_some_and(|cursor| list.rows.contains(&cursor.row) && cursor.col > list.items[0].start);
    let convincing = match (marked, selected) {
        (Some(_), _) if radio && ticks.len() == 1 => hinted,
        (Some(_), _) => {
            !is_draft
                && (hinted
                    || keyed
                    || asks && page.facts.cursor.is_none_or(|cursor| !cursor.visible || !page.facts.alternate_screen))
        }
        (None, Some(_)) => {
            hinted && (asks || keyed || footer.arrows) || asks && cursor.is_none() && page.facts.cursor.is_some()
        }
        (None, None) => keyed && hinted && asks,
    };
    if !convincing || input.is_some() && !footer.hinted {
        return None;
    }

    let (above, own) = rows.split_at(heading.top);
    let list_end = list.rows.end;
    let beside_list = &rows[list.rows.start.saturating_sub(1)..rows.len().min(list_end + 1)];
    let starts_late = list.items[0].number().is_some_and(|number| number > 1);
    let is_cut = heading.is_cut || starts_late || beside_list.iter().any(is_scroll_mark);
    let choices = list.items.into_iter().map(|item| item.into_choice(!radio && ticks.len() >= 2)).collect();
    let dialog = Dialog::new(Layout::Column { editing }, heading.prompt, heading.subject, choices);
    let kind = if dialog.kind == AskKind::Picker && asks { AskKind::Choice } else { dialog.kind };
    let scrolls = rows.get(list_end).is_some_and(|row| row.text.starts_with(['▼', '↓']));
    let certain = hinted || keyed && marked.is_some();
    Some(Dialog { kind, selected, scrolls, certain, ..dialog }.weigh_wholeness(own, is_cut).seal(above, 0))
}

/// Recognises the key hints for a list whose entries cannot be made out. It still must not be typed into.
pub(super) fn unreadable(page: &Page, input: Option<&Input>) -> Option<Dialog> {
    let last: Vec<&str> =
        page.rows.iter().rev().filter(|row| row.is_text()).take(2).map(|row| row.text.as_str()).collect();
    let hints = last.join(" ");
    let confirms = pattern!(r"(?i-u:\b(?:enter|return)[ :]+(?:to )?([a-z]+))")
        .captures_iter(&hints)
        .any(|found| WORDS.choose.starts(&found[1]));
    let is_completing = input.is_some_and(|input| input.draft.as_ref().is_some_and(|draft| draft.contains(['/', '@'])));
    let is_drawn = page.program.kind != Kind::Shell && !page.facts.line_mode();
    let dialog = Dialog::new(Layout::Column { editing: false }, "A menu is open".to_owned(), String::new(), Vec::new());
    (is_drawn && confirms && hints.contains(['↑', '↓']) && !is_completing)
        .then(|| Dialog { kind: AskKind::Picker, partial: true, ..dialog }.seal(&[], 0))
}

pub(super) struct Footer {
    pub hinted: bool,
    /// The hints speak of moving, or there are buttons.
    arrows: bool,
}

/// Reads what stands under a dialog that ends above row `end`. Returns `None` if that shows it to be over.
pub(super) fn footer(page: &Page, end: usize, input: Option<&Input>) -> Option<Footer> {
    // Some programs keep their input box under a dialog, but then the cursor is not in it.
    let bottom = match input {
        Some(input) if input.focused => return None,
        Some(input) if input.top < end => page.rows.len(),
        Some(input) => input.top,
        None => page.rows.len(),
    };
    let below: Vec<(usize, &Row)> =
        page.rows[..bottom].iter().enumerate().skip(end).filter(|(_, row)| !row.is_blank()).collect();
    let has_buttons = |row: &Row| buttons::bracketed(row).len() >= 2;
    let is_furniture = |row: &Row| row.rule.is_some() || is_hint(&row.text) || row.is_dim() || has_buttons(row);
    let hint_at = below.iter().rposition(|(_, row)| is_dialog_hint(&row.text) && !is_progress(row) || has_buttons(row));
    let loose = |rows: &[(usize, &Row)]| rows.iter().filter(|(_, row)| !is_furniture(row)).count();

    let after_hints = &below[hint_at.map_or(0, |at| at + 1)..];
    let boxed = below.iter().any(|(_, row)| row.rule == Some(Rule::BoxBottom));
    let cursor_follows = page.facts.visible_cursor().is_some_and(|cursor| cursor.row >= end);
    let moved_on = below.iter().any(|(_, row)| {
        row.indent() <= 1 && after_input_glyph(&row.text).is_some()
            || row.rule == Some(Rule::BoxTop) && row.indent() <= 1
    });
    let allowed = if cursor_follows || input.is_some() || page.facts.cursor.is_none() && hint_at.is_none() && !boxed {
        0
    } else {
        MAX_FOOTER_ROWS
    };
    let at_prompt = page.facts.visible_cursor().is_some_and(|cursor| {
        cursor.col > 0
            && below.iter().any(|(index, row)| {
                *index == cursor.row && row.rule.is_none() && !is_hint(&row.text) && !has_buttons(row)
            })
    });
    let has_answers = below.iter().any(|(_, row)| !has_buttons(row) && buttons::are_answers(row));
    if moved_on
        || has_answers
        || at_prompt
        || loose(after_hints) > allowed
        || loose(&below) > if input.is_some() { 1 } else { MAX_FOOTER_ROWS }
    {
        return None;
    }
    // A pager's arrows scroll its text, and choose nothing.
    let names_arrows =
        |text: &str| (text.contains(['↑', '↓']) || text.contains("arrow")) && !text.contains("to scroll");
    let arrows = below.iter().any(|(_, row)| names_arrows(&row.text.to_lowercase()) || has_buttons(row));
    Some(Footer { hinted: hint_at.is_some(), arrows })
}

/// Tells whether the text has a key hint such as `(Use arrow keys)` after a question.
fn is_bracketed_hint(text: &str) -> bool {
    text.split(['(', '[', '›']).skip(1).any(is_dialog_hint)
}
