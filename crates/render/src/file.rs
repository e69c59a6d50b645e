//! Shows a whole text file.

use std::fmt::Write;

use crate::code::Highlighter;
use crate::escape;

/// Gives one element for each line, whose id is `L` and its number. `path` tells the language.
pub fn code(text: &str, path: &str) -> String {
    let mut highlighter = Highlighter::new(path.rsplit(['.', '/']).next().unwrap_or_default());
    let mut html = String::new();
    for (number, line) in (1..).zip(text.lines()) {
        let code = highlighter.as_mut().and_then(|highlighter| highlighter.line(line)).unwrap_or_else(|| escape(line));
        // Writing to a string cannot fail.
        let _ = write!(html, r#"<code id="L{number}">{code}</code>"#);
    }
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_shown_as_its_source() {
        let html = code("<script>x()</script>\r\n<img src=x>", "index.html");
        assert!(!html.contains("<script") && !html.contains("<img") && html.contains(r#"<code id="L2">"#), "{html}");
    }
}
