//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use crate::shape::{self, Sheet, Sight};
use crate::{Cursor, Facts, Screen, mark_links, redact};

const PROGRAMS: [&str; 4] = ["bash", "claude", "codex", "tool"];

/// The bytes are a capture of a pane. Their number chooses the facts that go with it.
pub fn check(bytes: &[u8]) {
    let capture = String::from_utf8_lossy(bytes);
    let choice = bytes.len();
    let cursor = Cursor { col: choice % 7, row: capture.lines().count().saturating_sub(choice % 3), visible: true };
    let facts = Facts {
        cols: Some(20 + choice % 100),
        command: PROGRAMS[choice % PROGRAMS.len()].to_owned(),
        cursor: Some(cursor),
        ..Facts::default()
    };
    let mut sheet = Sheet::default();
    sheet.update(&capture);
    let shape = shape::read(&Sight { sheet: &sheet, facts: &facts, moving: false, own_text: "" });
    redact(&shape.text, facts.cols);
    mark_links(&mut Screen::parse(&capture).view(Some((cursor.col, cursor.row))));
}

#[test]
fn fuzzed_captures_are_read_without_a_panic() {
    let menu = "\x1b[1mRun this?\x1b[0m\n❯ 1. Yes\n  2. No\n\nhttps://a.example/ token=abc123\n$ ";
    perch_testkit::mutants(vec![menu.into()], 500).for_each(|bytes| check(&bytes));
}
