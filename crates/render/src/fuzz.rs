//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use perch_protocol::END_OF_PIECE;

use crate::{Draft, diff, text};

/// The bytes are read as a reply that streams, as a diff, and as a program's output.
pub fn check(bytes: &[u8]) {
    let given = String::from_utf8_lossy(bytes);
    let mut draft = Draft::default();
    let mut html = String::new();
    for end in (0..given.len()).step_by(given.len() / 4 + 1).chain([given.len()]) {
        draft.update(&given[..given.floor_char_boundary(end)]).apply(&mut html);
    }
    for piece in html.split(END_OF_PIECE).chain([diff::figure(&given).as_str()]) {
        assert_eq!(piece.matches("<div").count(), piece.matches("</div>").count(), "{piece}");
        assert!(!piece.contains("<script"), "{piece}");
    }
    diff::page(&given, "a.txt", 0);
    text::without_escapes(&given);
}

#[test]
fn fuzzed_text_never_breaks_out_of_its_markup() {
    let reply = "# A\n\n- `a.rs:1` <script>\n\n```\nb\n```\n\n|a|\n|-|\n|[b](https://a.example)|\n\n".repeat(20);
    let diff = "--- a\n+++ b\n@@ -1,2 +1,2 @@\n one\n-<script>\n+two words\n";
    perch_testkit::mutants(vec![reply.into(), diff.into()], 200).for_each(|bytes| check(&bytes));
}
