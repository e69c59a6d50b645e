//! Recognises a question in an editor's status bar. The file above it may show anything, and is not looked at.

use super::Page;
use super::dialog::{Choice, Dialog, Layout};
use super::rows::Row;
use crate::screen::text_of;

/// The bar is reversed and holds the cursor. Under it, each answer follows its reversed key.
pub(super) fn find(page: &Page) -> Option<Dialog> {
    let cursor = page.facts.visible_cursor()?;
    let (bar, below) = page.rows.get(cursor.row..)?.split_first()?;
    let is_reversed = bar.cells.iter().all(|cell| cell.style.reverse);
    let choices: Vec<Choice> = below.iter().flat_map(answers_in).collect();
    if !bar.is_text() || !is_reversed || choices.len() < 2 || below.iter().filter(|row| row.is_text()).count() > 2 {
        return None;
    }
    let dialog = match bar.text.split_once('?') {
        Some((question, _)) => Dialog::new(Layout::Line, format!("{question}?"), String::new(), choices),
        // The bar is a field, such as the name of the file to write, and Enter takes what stands in it.
        None => Dialog::new(Layout::Line, bar.text.clone(), String::new(), Vec::new()),
    };
    Some(Dialog { certain: true, ..dialog }.seal(&[], 0))
}

fn answers_in(row: &Row) -> Vec<Choice> {
    let runs: Vec<_> = row.cells.chunk_by(|one, next| one.style.reverse == next.style.reverse).collect();
    let keyed = runs.windows(2).filter(|pair| pair[0][0].style.reverse);
    let choice = |pair: &[&[_]]| {
        let key = match text_of(pair[0]).trim().to_ascii_lowercase().as_bytes() {
            [letter @ b'a'..=b'z'] => char::from(*letter).to_string(),
            [b'^', letter @ b'a'..=b'z'] => format!("{}{}", Choice::CONTROL, char::from(*letter)),
            _ => return None,
        };
        Some(Choice::new(text_of(pair[1]).trim().to_owned(), None, Some(key)))
    };
    keyed.filter_map(choice).collect()
}
