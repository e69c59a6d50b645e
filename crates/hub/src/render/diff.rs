//! Diffs, from the unified format.

use perch_protocol::{DiffLine, DiffPage, LineKind, clip, limits};
use perch_text::reveal;

use super::code::Highlighter;
use super::escape;

/// A longer line is not highlighted, and is cut unless it has changed.
const LINE_CHARS: usize = 2000;
const CHANGED_LINE_CHARS: usize = 200_000;

/// Its kind, its old and new numbers, and its text.
type Line<'a> = (LineKind, Option<u32>, Option<u32>, &'a str);

/// A diff without hunks' headers, as people write them, has no numbers.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut numbers = None::<(u32, u32)>;
    text.lines().filter_map(move |line| {
        let start = |sign: char| line.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
        let (kind, code) = match line.split_at_checked(1) {
            _ if line.starts_with("@@") => {
                let is_first = std::mem::replace(&mut numbers, start('-').zip(start('+'))).is_none();
                let context = line.splitn(3, "@@").nth(2).unwrap_or_default().trim();
                return (!is_first).then_some((LineKind::Gap, None, None, context));
            }
            _ if line.starts_with("diff ") => {
                numbers = None;
                return Some((LineKind::Gap, None, None, line));
            }
            _ if numbers.is_none() && ["old mode ", "new mode "].iter().any(|head| line.starts_with(head)) => {
                return Some((LineKind::Gap, None, None, line));
            }
            _ if numbers.is_none() && ["--- ", "+++ ", "index "].iter().any(|head| line.starts_with(head)) => {
                return None;
            }
            Some(("+", code)) => (LineKind::Added, code),
            Some(("-", code)) => (LineKind::Removed, code),
            Some((" ", code)) if numbers.is_some() => (LineKind::Same, code),
            _ => return Some((LineKind::Same, None, None, line)),
        };
        let advance = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
        let old = numbers.as_mut().filter(|_| kind != LineKind::Added).map(|(old, _)| advance(old));
        let new = numbers.as_mut().filter(|_| kind != LineKind::Removed).map(|(_, new)| advance(new));
        Some((kind, old, new, code))
    })
}

/// For the transcript.
pub(super) fn figure(text: &str) -> String {
    let row = |(kind, old, new, code): Line| {
        let (class, sign) = match kind {
            LineKind::Same => ("", ""),
            LineKind::Added => (" is-added", "+"),
            LineKind::Removed => (" is-removed", "−"),
            LineKind::Gap => (" is-gap", ""),
        };
        let number = new.or(old).map(|number| number.to_string()).unwrap_or_default();
        let code = escape(if kind == LineKind::Gap && code.is_empty() { "⋯" } else { code });
        format!(r#"<div class="diff-line{class}"><span>{number}</span><span>{sign}</span><code>{code}</code></div>"#)
    };
    format!(r#"<figure class="diff" tabindex="0">{}</figure>"#, lines(&reveal(text)).map(row).collect::<String>())
}

/// For the Changes tab. `path` tells the language.
pub(crate) fn page(patch: &str, path: &str, skip: usize) -> DiffPage {
    let is_header = |(kind, old, new, code): &Line| {
        if *kind == LineKind::Gap { code.starts_with("diff --git") } else { old.or(*new).is_none() }
    };
    let patch = reveal(patch);
    let mut rest = lines(&patch).filter(|line| !is_header(line)).skip(skip);
    let language = path.rsplit(['.', '/']).next().unwrap_or_default();
    // Each side is a text of its own, in which a string or a comment may go on.
    let (mut before, mut after) = (Highlighter::new(language), Highlighter::new(language));
    let line = |(kind, old, new, code): Line| {
        let is_changed = matches!(kind, LineKind::Added | LineKind::Removed);
        let text = clip(code, if is_changed { CHANGED_LINE_CHARS } else { LINE_CHARS });
        let is_short = text.chars().nth(LINE_CHARS).is_none();
        let through = |side: &mut Option<Highlighter>| side.as_mut().filter(|_| is_short)?.line(&text);
        let html = match kind {
            LineKind::Added => through(&mut after),
            LineKind::Removed => through(&mut before),
            LineKind::Same => through(&mut before).and(through(&mut after)),
            LineKind::Gap => {
                [&mut before, &mut after].into_iter().flatten().for_each(Highlighter::start_again);
                None
            }
        };
        DiffLine { kind, old, new, html: html.unwrap_or_else(|| escape(&text)), text }
    };
    DiffPage { lines: rest.by_ref().take(limits::DIFF_LINES).map(line).collect(), more: rest.count() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_numbers_each_line_by_its_own_side() {
        let html = figure("@@ -7,2 +9,2 @@\n a\n-<b>\n+c\n");
        assert!(
            html.contains("<span>8</span><span>−</span><code>&lt;b&gt;") && html.contains("<span>10</span><span>+"),
            "{html}"
        );
    }

    #[test]
    fn a_page_shows_a_change_of_mode_of_line_endings_and_at_the_end_of_a_long_line() {
        let long = "x".repeat(5000);
        let patch = format!("diff --git a/a b/a\nold mode 100644\nnew mode 100755\n@@ -1 +1 @@\n-{long}\r\n+{long}\n");
        let texts: Vec<String> = page(&patch, "a.rs", 0).lines.into_iter().map(|line| line.text).collect();
        assert_eq!(texts, ["old mode 100644", "new mode 100755", &format!("{long}‹CR›"), &long]);
    }

    #[test]
    fn a_page_has_no_headers_and_takes_lines_that_look_like_them_for_code() {
        let patch = "diff --git a/a b/a\nnew file mode 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- <i>\r\n+let a;\n\
                     \\ No newline at end of file\n@@ -9 +9 @@ fn far()\n b\n";
        let lines = page(patch, "src/a.rs", 0).lines;
        assert_eq!(
            lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>(),
            ["-- <i>", "let a; ‹no newline at the end›", "fn far()", "b"]
        );
        assert!(
            lines[0].html.contains("&lt;") && lines[1].html.starts_with(r#"<span class="keyword">let"#),
            "{lines:?}"
        );
        assert_eq!((page(patch, "a", 3).lines[0].new, page(patch, "a", 9)), (Some(9), DiffPage::default()));
    }
}
