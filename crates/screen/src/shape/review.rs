//! Recognises the last page of an agent's form, which repeats the answers and has no option but a key hint.

use perch_protocol::AskKind;

use super::Page;
use super::dialog::{Choice, Dialog, Layout};
use crate::pattern;
use crate::program::Kind;

/// The heading stands at most this many rows above the hint.
const REACH: usize = 24;

pub(super) fn find(page: &Page) -> Option<Dialog> {
    let hint = page.rows.iter().rposition(|row| row.is_text())?;
    let submits = pattern!(r"(?i-u:\benter (?:to )?submit\b)").is_match(&page.rows[hint].text);
    if page.program.kind != Kind::Agent || !submits {
        return None;
    }
    let heading = (hint.saturating_sub(REACH)..hint).rfind(|index| page.rows[*index].text.starts_with("Review"))?;
    let answers = page.rows[heading + 1..hint].iter().filter(|row| row.is_text()).map(|row| row.text.as_str());
    let choice = |label: &str, key: &str| Choice::new(label.to_owned(), None, Some(key.to_owned()));
    let dialog = Dialog::new(
        Layout::Column { editing: false },
        "Submit these answers?".to_owned(),
        answers.collect::<Vec<_>>().join("\n"),
        vec![choice("Submit answers", Choice::ENTER), choice("Cancel", Choice::ESCAPE)],
    );
    Some(Dialog { kind: AskKind::Choice, selected: Some(0), certain: true, ..dialog }.seal(&page.rows[..heading], 0))
}
