//! Looks for signs that a dialog goes on out of sight, so that nobody takes a part of it for the whole.

use perch_protocol::{AskKind, AskOption, Effect};

use super::Page;
use super::dialog::{Choice, Dialog};
use super::marks::{is_dialog_hint, offers_interrupt};
use super::rows::Row;
use crate::pattern;

/// A program that has filled its screen leaves no more than this many rows blank below its dialog.
const BLANK_ROWS_WHEN_FULL: usize = 3;
/// A screen that was saved as plain text has lost its blank rows, so only its length can tell whether it was full.
const FEWEST_ROWS_OF_TEXT: usize = 15;

/// Tells whether what starts in the first row may have started above it. On a screen with room to spare, it has not.
pub(super) fn screen_is_full(page: &Page) -> bool {
    let blank_rows = page.rows.iter().rev().take_while(|row| row.is_blank()).count();
    blank_rows <= BLANK_ROWS_WHEN_FULL && (page.facts.cols.is_some() || page.rows.len() >= FEWEST_ROWS_OF_TEXT)
}

/// Tells whether the text says that more is out of sight, as in `↑ 30 more lines`, `[… 68 lines]` or `... 45 hidden`.
pub fn says_more(text: &str) -> bool {
    pattern!(
        r"(?x)
        (?: … | \.\.\. | [↑↓▲▼] | (?:^|[\ (\[])\+ ) \ ? \+? (?i-u: (?:first\ |last\ |and\ )? [0-9]+\ (?:more|hidden|lines?|rows?)\b )
        | (?i-u: [0-9]+\ (?:more|hidden)\ (?:lines?|rows?|options?|items?|choices?|files?)\b )
        | (?i-u: [0-9]+\ (?:lines?|rows?)\ (?:more|hidden|omitted|truncated|not\ shown|above|below)\b )
        | (?i-u: (?:show|reveal|see)\ more\b | --\ ?more\ ?-- | [(\[]truncated[)\]] )"
    )
    .is_match(text)
}

/// An arrow by itself, or before an entry, says that a list goes on that way.
pub(super) fn is_scroll_mark(row: &Row) -> bool {
    row.text.starts_with(['▲', '▼', '↑', '↓']) && !is_dialog_hint(&row.text)
}

impl Dialog {
    /// `rows` are the dialog's own, down to the end of the screen. `is_cut` is what else has shown it to be partial.
    pub(super) fn weigh_wholeness(mut self, rows: &[Row], is_cut: bool) -> Self {
        self.partial = self.kind != AskKind::Secret && (is_cut || rows.iter().any(|row| says_more(&row.text)));
        let can_refuse = self.choices.iter().any(|choice| choice.option.effect == Effect::Refuse);
        let offers_escape =
            rows.iter().any(|row| offers_interrupt(&row.text) && row.text.to_lowercase().contains("esc"));
        // The option that refuses may be among those out of sight.
        if self.partial && self.kind == AskKind::Approval && !can_refuse && offers_escape {
            let option = AskOption { label: "Refuse".to_owned(), effect: Effect::Refuse, ..AskOption::default() };
            self.choices.push(Choice { option, key: Some(Choice::ESCAPE.to_owned()) });
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_for_more_are_told_from_ordinary_numbers() {
        for mark in [
            "↑ 30 more lines",
            "[… 68 lines] ^a view all",
            "... 45 hidden (Ctrl+O) ...",
            "… +12 lines",
            "--More--",
            "3 lines omitted",
        ] {
            assert!(says_more(mark), "{mark}");
        }
        for text in
            ["head -n 20 lines.txt", "Wrote 60 lines to big.js", "↑/↓ to navigate", "12 +export const line12 = 12;"]
        {
            assert!(!says_more(text), "{text}");
        }
    }
}
