//! Makes every difference in a diff visible.

use std::ops::RangeInclusive;

/// Characters that take no room, look like a space, or join the one before them.
const UNSEEN: [RangeInclusive<char>; 13] = [
    '\u{a0}'..='\u{a0}',
    '\u{ad}'..='\u{ad}',
    '\u{300}'..='\u{36f}',
    '\u{61c}'..='\u{61c}',
    '\u{2000}'..='\u{200f}',
    '\u{2028}'..='\u{202f}',
    '\u{205f}'..='\u{206f}',
    '\u{3000}'..='\u{3000}',
    '\u{3099}'..='\u{309a}',
    '\u{3164}'..='\u{3164}',
    '\u{fe00}'..='\u{fe0f}',
    '\u{feff}'..='\u{feff}',
    '\u{e0000}'..='\u{e01ef}',
];

/// Takes a unified diff, and spells out in its changed lines what would not show. The result is for reading only.
pub fn reveal(diff: &str) -> String {
    let lines: Vec<&str> = diff.split_terminator('\n').collect();
    let mut shown = String::with_capacity(diff.len());
    for hunk in lines.chunk_by(|_, next| !next.starts_with("@@") && !next.starts_with("diff ")) {
        reveal_hunk(hunk, &mut shown);
    }
    shown
}

/// Line endings and tabs are spelt out only where a hunk has them both ways. Else they would be on every line.
fn reveal_hunk(hunk: &[&str], shown: &mut String) {
    let is_changed = |line: &str| line.starts_with(['+', '-']);
    let is_last = |index: usize| hunk.get(index + 1).is_some_and(|next| next.starts_with('\\'));
    let ended =
        || hunk.iter().enumerate().filter(|(index, line)| line.starts_with(['+', '-', ' ']) && !is_last(*index));
    let mixes_endings = ended().any(|(_, line)| line.ends_with('\r')) && ended().any(|(_, line)| !line.ends_with('\r'));
    let has_tabs = |sign| hunk.iter().any(|line| line.starts_with(sign) && line.contains('\t'));
    let has = |sign| hunk.iter().any(|line| line.starts_with(sign));
    let mixes_tabs = has('+') && has('-') && has_tabs('+') != has_tabs('-');

    for (index, line) in hunk.iter().enumerate().filter(|(_, line)| !line.starts_with('\\')) {
        let text = if is_last(index) { *line } else { line.strip_suffix('\r').unwrap_or(line) };
        if is_changed(line) {
            spell_out(text, mixes_tabs, shown);
            if mixes_endings && text.len() < line.len() {
                shown.push_str("‹CR›");
            }
            if is_last(index) {
                shown.push_str(" ‹no newline at the end›");
            }
        } else {
            shown.push_str(text);
        }
        shown.push('\n');
    }
}

fn spell_out(line: &str, with_tabs: bool, shown: &mut String) {
    let end = line.trim_end_matches([' ', '\t']).len();
    for (at, ch) in line.char_indices() {
        match ch {
            ' ' if at >= end => shown.push('·'),
            '\t' if at >= end || with_tabs => shown.push_str("‹tab›"),
            '\t' => shown.push(ch),
            '\r' => shown.push_str("‹CR›"),
            _ if ch.is_control() || UNSEEN.iter().any(|range| range.contains(&ch)) => {
                shown.push_str(&format!("‹U+{:04X}›", u32::from(ch)));
            }
            _ => shown.push(ch),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_lines_that_differ_never_look_the_same() {
        for (diff, expected) in [
            ("-a\r\n+a\n", "-a‹CR›\n+a\n"),
            ("-a\n+a\n\\ No newline at end of file\n", "-a\n+a ‹no newline at the end›\n"),
            ("-a \n+a\n", "-a·\n+a\n"),
            ("-\ta\n+    a\n", "-‹tab›a\n+    a\n"),
            ("-\u{feff}a\n+a\n", "-‹U+FEFF›a\n+a\n"),
            ("-é\n+e\u{301}\n", "-é\n+e‹U+0301›\n"),
            ("-a b\n+a\u{a0}b\n", "-a b\n+a‹U+00A0›b\n"),
        ] {
            assert_eq!(reveal(diff), expected);
        }
    }

    #[test]
    fn a_file_that_keeps_to_its_line_endings_and_tabs_is_shown_plainly() {
        assert_eq!(reveal("@@ -1,2 +1,2 @@\n a\r\n-\tb\r\n+\tc\r\n"), "@@ -1,2 +1,2 @@\n a\n-\tb\n+\tc\n");
    }
}
