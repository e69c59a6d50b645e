//! Finds where a program takes messages or commands, and what has been typed there.

use super::Page;
use super::line::CursorLine;
use super::marks::{after_input_glyph, is_dialog_hint, prompt_end};
use super::rows::{Row, Rule};
use crate::screen::{Cell, text_of};

const MAX_BOX_ROWS: usize = 30;
const MAX_FOOTER_ROWS: usize = 14;

pub(super) struct Input {
    /// This is the input's first row, frame included.
    pub top: usize,
    /// This is the row after the input's last.
    pub end: usize,
    pub framed: bool,
    /// This says whether the cursor is known to be in it.
    pub focused: bool,
    /// This is the text that has been typed. A grey suggestion does not count.
    pub draft: Option<String>,
}

impl Input {
    /// Finds an input line between two rules, or in a box, near the bottom.
    pub fn framed(page: &Page) -> Option<Self> {
        let rows = page.rows;
        let rules: Vec<usize> = (0..rows.len()).filter(|index| rows[*index].rule.is_some()).collect();
        rules
            .windows(2)
            .rev()
            .take(3)
            .find_map(|pair| Self::between(page, pair[0], pair[1]))
            .or_else(|| Self::barred(page))
    }

    fn between(page: &Page, top: usize, bottom: usize) -> Option<Self> {
        let rows = page.rows;
        let inner = &rows[top + 1..bottom];
        let footer = rows[bottom + 1..].iter().filter(|row| !row.is_blank());
        let matched = matches!(
            (rows[top].rule?, rows[bottom].rule?),
            (Rule::Solid, Rule::Solid) | (Rule::BoxTop, Rule::BoxBottom)
        ) && rows[top].border.is_none()
            && rows[top].end() * 2 > page.width;
        if !matched || inner.len() > MAX_BOX_ROWS || footer.clone().count() > MAX_FOOTER_ROWS {
            return None;
        }
        // The smallest box of all takes its text in its bottom edge.
        let is_flat = inner.is_empty() && rows[top].rule == Some(Rule::BoxTop);
        let holds = |row: usize| (top + 1..bottom + usize::from(is_flat)).contains(&row);
        if page.facts.visible_cursor().is_some_and(|cursor| !holds(cursor.row)) {
            return None;
        }
        let focused = page.facts.cursor.is_some_and(|cursor| holds(cursor.row)) || inner.iter().any(|row| row.caret);
        // With another box under it, this one is the echo of a message.
        if !focused && footer.clone().any(|row| row.rule == Some(Rule::BoxTop)) || inner.is_empty() && !is_flat {
            return None;
        }
        if is_flat {
            let draft = typed(&rows[bottom].cells).trim_matches(|ch| ('─'..='▟').contains(&ch) || ch == ' ').to_owned();
            let draft = (!draft.is_empty()).then_some(draft);
            return (focused || footer.count() == 0).then_some(Self {
                top,
                end: bottom + 1,
                framed: true,
                focused,
                draft,
            });
        }
        let texts: Vec<&Row> = inner.iter().filter(|row| row.is_text()).collect();
        let has_glyph = texts.first().is_some_and(|row| after_input_glyph(&row.text).is_some());
        let has_hints =
            texts.iter().copied().chain(footer).any(|row| row.text.contains(['↑', '↓']) && is_dialog_hint(&row.text));
        let is_input = if has_glyph {
            // A menu's first row looks the same, but a menu has more rows and says how to move.
            texts.len() == 1 || !has_hints && (focused || texts.len() == inner.len())
        } else {
            let has_caret = page.facts.visible_cursor().is_some() || inner.iter().any(|row| row.caret);
            let is_plain = texts.iter().all(|row| after_input_glyph(&row.text).is_none() && !is_dialog_hint(&row.text));
            inner.len() <= 3 && texts.is_empty() || has_caret && is_plain && texts.len() == inner.len()
        };
        if !is_input {
            return None;
        }

        let lines =
            texts.iter().enumerate().map(|(index, row)| typed(&row.cells[usize::from(has_glyph && index == 0)..]));
        let draft = lines.collect::<Vec<_>>().join("\n").trim().to_owned();
        Some(Self { top, end: bottom + 1, framed: true, focused, draft: (!draft.is_empty()).then_some(draft) })
    }

    /// Finds rows with a bar to their left and an edge under them, with the cursor among them.
    fn barred(page: &Page) -> Option<Self> {
        let rows = page.rows;
        let cursor = page.facts.visible_cursor()?;
        rows.get(cursor.row).filter(|row| row.right_border.is_none())?.border?;
        let top = rows[..cursor.row].iter().rposition(|row| row.border.is_none()).map_or(0, |above| above + 1);
        let bottom = (cursor.row..rows.len()).find(|row| rows[*row].border.is_none())?;
        let has_lid = top > 0 && rows[top - 1].rule == Some(Rule::BoxTop);
        let lines: Vec<String> = rows[top..=cursor.row].iter().map(|row| typed(&row.cells)).collect();
        let draft = lines.join("\n").trim().to_owned();
        let draft = (!draft.is_empty()).then_some(draft);
        (rows[bottom].rule == Some(Rule::BoxBottom) && !has_lid).then_some(Self {
            top,
            end: bottom + 1,
            framed: true,
            focused: true,
            draft,
        })
    }

    /// Finds the prompt of a shell or a REPL, with the cursor in it.
    pub fn bare(page: &Page) -> Option<Self> {
        if page.facts.cursor.is_some_and(|cursor| !cursor.visible) {
            return None;
        }
        let line = CursorLine::find(page)?;
        let end = prompt_end(&line.text)?;
        // A prompt may hold such a sign before its last one.
        let typed = line.text[end..].trim();
        let is_prompt = typed.ends_with(['$', '#', '%', '>', '❯'])
            && page.facts.cursor.is_some_and(|cursor| cursor.col > page.rows[line.bottom].end());
        let draft = (!typed.is_empty() && !is_prompt).then(|| typed.to_owned());
        Some(Self { top: line.top, end: line.bottom + 1, framed: false, focused: true, draft })
    }
}

/// Gives the text of the cells that are not grey. A caret drawn on a placeholder's first letter is not typed text.
pub(super) fn typed(cells: &[Cell]) -> String {
    let has_grey = cells.iter().any(|cell| cell.is_dim() && !cell.is_blank());
    let kept: Vec<Cell> =
        cells.iter().filter(|cell| !(cell.is_dim() || has_grey && cell.style.reverse)).copied().collect();
    text_of(&kept).trim().to_owned()
}
