//! Highlighted code, and diffs.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{escape, icon};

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

pub(super) fn block(code: &str, language: &str) -> String {
    let html = highlight(code, language).unwrap_or_else(|| escape(code));
    let button = format!(
        r#"<button type="button" class="icon-button" data-copy aria-label="Copy code">{}</button>"#,
        icon("copy")
    );
    format!(r#"<div class="code-block"><pre class="code" tabindex="0">{html}</pre>{button}</div>"#)
}

fn highlight(code: &str, language: &str) -> Option<String> {
    let token = match language {
        "" => return None,
        "ts" | "typescript" | "tsx" | "jsx" => "js",
        "shell" | "console" | "zsh" => "sh",
        other => other,
    };
    let mut state = ParseState::new(SYNTAXES.find_syntax_by_token(token)?);
    let classes: Vec<(Scope, &str)> =
        CLASSES.iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, *class))).collect();
    let (mut stack, mut html, started) = (ScopeStack::new(), String::new(), Instant::now());
    for line in code.split_inclusive('\n') {
        if line.len() > LONGEST_LINE || started.elapsed() > DEADLINE {
            return None;
        }
        for (text, step) in ScopeRegionIterator::new(&state.parse_line(line, &SYNTAXES).ok()?, line) {
            stack.apply(step).ok()?;
            match classes.iter().find(|(prefix, _)| stack.scopes.iter().any(|scope| prefix.is_prefix_of(*scope))) {
                Some((_, class)) if !text.is_empty() => {
                    write!(html, r#"<span class="{class}">{}</span>"#, escape(text)).ok()?
                }
                _ => html += &escape(text),
            }
        }
    }
    Some(html)
}

/// From the unified format.
pub(super) fn diff(text: &str) -> String {
    let (mut html, mut numbers) = (String::new(), None::<(u64, u64)>);
    for line in text.lines().filter(|line| !line.starts_with('\\')) {
        let start = |sign: char| line.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
        let (class, number, sign, code) = match (line.split_at_checked(1), &mut numbers) {
            _ if line.starts_with("@@") => {
                if std::mem::replace(&mut numbers, start('-').zip(start('+'))).is_none() {
                    continue;
                }
                (" is-gap", None, "", "⋯")
            }
            _ if line.starts_with("diff ") => {
                numbers = None;
                (" is-gap", None, "", line)
            }
            (_, None) if ["--- ", "+++ ", "index "].iter().any(|head| line.starts_with(head)) => continue,
            (Some(("+", code)), numbers) => (" is-added", numbers.as_mut().map(|(_, new)| advance(new)), "+", code),
            (Some(("-", code)), numbers) => (" is-removed", numbers.as_mut().map(|(old, _)| advance(old)), "−", code),
            (Some((" ", code)), Some((old, new))) => {
                advance(old);
                ("", Some(advance(new)), "", code)
            }
            _ => ("", None, "", line),
        };
        let (number, code) = (number.map(|number| number.to_string()).unwrap_or_default(), escape(code));
        html += &format!(
            r#"<div class="diff-line{class}"><span>{number}</span><span>{sign}</span><code>{code}</code></div>"#
        );
    }
    format!(r#"<figure class="diff" tabindex="0">{html}</figure>"#)
}

fn advance(number: &mut u64) -> u64 {
    std::mem::replace(number, number.saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_highlighted_and_stays_text() {
        let html = block("let a = \"<b>\"; // c\n", "rust");
        assert!(html.contains(r#"<span class="keyword">let</span>"#) && html.contains("&lt;b&gt;"), "{html}");
    }

    #[test]
    fn a_diff_numbers_each_line_by_its_own_side() {
        let html = diff("@@ -7,2 +9,2 @@\n a\n-<b>\n+c\n");
        assert!(
            html.contains("<span>8</span><span>−</span><code>&lt;b&gt;") && html.contains("<span>10</span><span>+"),
            "{html}"
        );
    }
}
