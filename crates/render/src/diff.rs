//! Shows diffs that come in the unified format.

use perch_protocol::{DiffLine, DiffPage, LineKind, clip, limits};
use perch_text::reveal;

use crate::code::Highlighter;
use crate::escape;

/// A longer line is not highlighted, and is cut unless it has changed.
const LINE_CHARS: usize = 2000;
const CHANGED_LINE_CHARS: usize = 200_000;

/// Gives a whole diff as HTML, for a transcript.
pub fn figure(text: &str) -> String {
    let rows: String = lines(&reveal(text)).map(figure_row).collect();
    format!(r#"<figure class="diff" tabindex="0">{rows}</figure>"#)
}

fn figure_row(line: Line) -> String {
    let (class, sign) = match line.kind {
        LineKind::Same => ("", ""),
        LineKind::Added => (" is-added", "+"),
        LineKind::Removed => (" is-removed", "−"),
        LineKind::Gap => (" is-gap", ""),
    };
    let number = line.new.or(line.old).map(|number| number.to_string()).unwrap_or_default();
    let code = escape(if line.kind == LineKind::Gap && line.code.is_empty() { "⋯" } else { line.code });
    format!(r#"<div class="diff-line{class}"><span>{number}</span><span>{sign}</span><code>{code}</code></div>"#)
}

/// Gives the page that starts after `skip` lines, for the Changes tab. `path` tells the language.
pub fn page(patch: &str, path: &str, skip: usize) -> DiffPage {
    let patch = reveal(patch);
    let language = path.rsplit(['.', '/']).next().unwrap_or_default();
    let mut sides = Sides { before: Highlighter::new(language), after: Highlighter::new(language) };
    let mut rest = lines(&patch).filter(|line| !line.is_file_header()).skip(skip);
    let lines = rest.by_ref().take(limits::DIFF_LINES).map(|line| sides.show(line)).collect();
    DiffPage { lines, more: rest.count() }
}

/// Each side of a diff is a text of its own, in which a string or a comment may go on over lines.
struct Sides {
    before: Option<Highlighter>,
    after: Option<Highlighter>,
}

impl Sides {
    fn show(&mut self, line: Line) -> DiffLine {
        let is_changed = matches!(line.kind, LineKind::Added | LineKind::Removed);
        let text = clip(line.code, if is_changed { CHANGED_LINE_CHARS } else { LINE_CHARS });
        let html = self.highlight(line.kind, &text).unwrap_or_else(|| escape(&text));
        DiffLine { kind: line.kind, old: line.old, new: line.new, html, text }
    }

    fn highlight(&mut self, kind: LineKind, text: &str) -> Option<String> {
        let before = self.before.as_mut()?;
        let after = self.after.as_mut()?;
        match kind {
            LineKind::Added => after.line(text),
            LineKind::Removed => before.line(text),
            LineKind::Same => before.line(text).and(after.line(text)),
            LineKind::Gap => {
                before.start_again();
                after.start_again();
                None
            }
        }
    }
}

struct Line<'a> {
    kind: LineKind,
    old: Option<u32>,
    new: Option<u32>,
    code: &'a str,
}

impl<'a> Line<'a> {
    fn without_numbers(kind: LineKind, code: &'a str) -> Self {
        Self { kind, old: None, new: None, code }
    }

    fn is_file_header(&self) -> bool {
        match self.kind {
            LineKind::Gap => self.code.starts_with("diff --git"),
            _ => self.old.is_none() && self.new.is_none(),
        }
    }
}

/// The numbers of the next line on each side.
struct Numbers {
    old: u32,
    new: u32,
}

impl Numbers {
    /// Reads a header such as `@@ -7,2 +9,2 @@`.
    fn of_hunk(header: &str) -> Option<Self> {
        let start = |sign: char| header.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
        Some(Self { old: start('-')?, new: start('+')? })
    }

    fn count<'a>(&mut self, kind: LineKind, code: &'a str) -> Line<'a> {
        let advance = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
        let old = (kind != LineKind::Added).then(|| advance(&mut self.old));
        let new = (kind != LineKind::Removed).then(|| advance(&mut self.new));
        Line { kind, old, new, code }
    }
}

/// A diff without the headers of hunks, as people write them, gets no numbers.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut numbers = None;
    text.lines().filter_map(move |line| read_line(line, &mut numbers))
}

/// `numbers` is `None` outside a hunk. A line that is not shown gives `None`.
fn read_line<'a>(line: &'a str, numbers: &mut Option<Numbers>) -> Option<Line<'a>> {
    let is_in_hunk = numbers.is_some();
    let is_header = |starts: &[&str]| !is_in_hunk && starts.iter().any(|start| line.starts_with(start));
    if line.starts_with("@@") {
        *numbers = Numbers::of_hunk(line);
        let context = line.splitn(3, "@@").nth(2).unwrap_or_default().trim();
        // Only a hunk that follows another has a gap before it.
        return is_in_hunk.then(|| Line::without_numbers(LineKind::Gap, context));
    }
    if line.starts_with("diff ") || is_header(&["old mode ", "new mode "]) {
        *numbers = None;
        return Some(Line::without_numbers(LineKind::Gap, line));
    }
    if is_header(&["--- ", "+++ ", "index "]) {
        return None;
    }
    let (kind, code) = match line.split_at_checked(1) {
        Some(("+", code)) => (LineKind::Added, code),
        Some(("-", code)) => (LineKind::Removed, code),
        Some((" ", code)) if is_in_hunk => (LineKind::Same, code),
        _ => return Some(Line::without_numbers(LineKind::Same, line)),
    };
    Some(match numbers {
        Some(numbers) => numbers.count(kind, code),
        None => Line::without_numbers(kind, code),
    })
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
