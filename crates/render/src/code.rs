//! Highlights code.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::{escape, icon};

/// Code that takes longer, or has longer lines, stays plain.
const DEADLINE: Duration = Duration::from_secs(2);
const LONGEST_LINE: usize = 1000;
const CLASSES: [(&str, &str); 5] = [
    ("comment", "comment"),
    ("string", "string"),
    ("constant", "string"),
    ("storage", "keyword"),
    ("keyword.control", "keyword"),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

pub(crate) fn block(code: &str, language: &str) -> String {
    let html = highlight(code, language).unwrap_or_else(|| escape(code));
    let button = format!(
        r#"<button type="button" class="icon-button" data-copy aria-label="Copy code">{}</button>"#,
        icon("copy")
    );
    format!(r#"<div class="code-block"><pre class="code" tabindex="0">{html}</pre>{button}</div>"#)
}

fn highlight(code: &str, language: &str) -> Option<String> {
    let mut highlighter = Highlighter::new(language)?;
    let lines: Option<Vec<String>> = code.split('\n').map(|line| highlighter.line(line)).collect();
    Some(lines?.join("\n"))
}

/// Highlights one text, a line at a time.
pub(crate) struct Highlighter {
    syntax: &'static SyntaxReference,
    parser: ParseState,
    open_scopes: ScopeStack,
    classes: Vec<(Scope, &'static str)>,
    started: Instant,
}

impl Highlighter {
    /// `language` is a name or a file's extension. An unknown one gives `None`.
    pub fn new(language: &str) -> Option<Self> {
        let token = match language {
            "" => return None,
            "ts" | "typescript" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
            "shell" | "console" | "zsh" => "sh",
            other => other,
        };
        let syntax = SYNTAXES.find_syntax_by_token(token)?;
        Some(Self {
            syntax,
            parser: ParseState::new(syntax),
            open_scopes: ScopeStack::new(),
            classes: CLASSES.iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, *class))).collect(),
            started: Instant::now(),
        })
    }

    /// Forgets any open string or comment, for text that does not follow on from the last line.
    pub fn start_again(&mut self) {
        self.parser = ParseState::new(self.syntax);
        self.open_scopes = ScopeStack::new();
    }

    /// `line` is without its line break. `None` means that it should stay plain.
    pub fn line(&mut self, line: &str) -> Option<String> {
        if line.len() > LONGEST_LINE || self.started.elapsed() > DEADLINE {
            return None;
        }
        let line = format!("{line}\n");
        let steps = self.parser.parse_line(&line, &SYNTAXES).ok()?;
        let mut html = String::new();
        for (text, step) in ScopeRegionIterator::new(&steps, &line) {
            self.open_scopes.apply(step).ok()?;
            let text = escape(text.trim_end_matches('\n'));
            match self.class() {
                Some(class) if !text.is_empty() => write!(html, r#"<span class="{class}">{text}</span>"#).ok()?,
                _ => html += &text,
            }
        }
        Some(html)
    }

    fn class(&self) -> Option<&'static str> {
        let is_open = |prefix: Scope| self.open_scopes.scopes.iter().any(|scope| prefix.is_prefix_of(*scope));
        self.classes.iter().find(|(prefix, _)| is_open(*prefix)).map(|(_, class)| *class)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_highlighted_and_stays_text() {
        let html = block("let a = \"<b>\"; // c\n", "rust");
        assert!(html.contains(r#"<span class="keyword">let</span>"#) && html.contains("&lt;b&gt;"), "{html}");
    }
}
