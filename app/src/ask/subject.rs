//! What an ask is about. All of it is shown, wrapped, since nobody should approve what they cannot see.

use leptos::prelude::*;
use perch_protocol::{Ask, AskKind};

use crate::routes::terminal_href;
use crate::ui::icon;

/// About this many characters of code fit in a phone's width.
const LINE_CHARS: usize = 42;
/// A subject with more lines than this would push its buttons off a phone's screen, and gets a page of its own.
const SHORT_LINES: usize = 12;

/// Gives the number of lines that the subject and an extension's view take on a phone.
fn wrapped_lines(ask: &Ask) -> usize {
    text_of(ask).lines().map(|line| line.chars().count().div_ceil(LINE_CHARS).max(1)).sum()
}

fn text_of(ask: &Ask) -> String {
    let preview = ask.agent.as_ref().and_then(|agent| agent.preview_html.as_deref());
    ask.subject.clone().unwrap_or_default() + &text_in(preview.unwrap_or_default())
}

/// This serves only to tell its size. The server has escaped each `<` and `>` that is no part of a tag.
fn text_in(html: &str) -> String {
    let mut text = String::new();
    for (tag, words) in html.split('<').filter_map(|part| part.split_once('>')) {
        if matches!(tag, "/p" | "/li" | "/tr" | "/h3") && !words.starts_with('\n') {
            text.push('\n');
        }
        text += words;
    }
    text
}

pub fn is_long(ask: &Ask) -> bool {
    ask.kind == AskKind::Approval && (ask.is_plan || wrapped_lines(ask) > SHORT_LINES)
}

pub fn line_count(ask: &Ask) -> usize {
    text_of(ask).lines().count()
}

pub fn partial_note(ask: &Ask) -> Option<AnyView> {
    let text = match ask.kind {
        _ if !ask.partial => return None,
        AskKind::Approval => "Perch can see only part of this, so it can be allowed once or refused.",
        _ => "Perch can see only part of this.",
    };
    let link = ask.pane.as_ref().map(|pane| view! { " "<a href=terminal_href(pane)>"Open terminal"</a> });
    Some(view! { <p class="ask-partial">{icon("warn")}<span>{text}{link}</span></p> }.into_any())
}

pub fn subject(text: &str) -> AnyView {
    let is_diff = text.contains("\n+") || text.contains(" + ") || text.contains("@@");
    let mut numbers = Numbers::default();
    let lines = text.lines().map(|line| {
        let number = numbers.of(line);
        let without_number = line.trim_start_matches(|ch: char| ch == ' ' || ch.is_ascii_digit());
        let (sign, rest) = without_number.split_at_checked(1).unwrap_or_default();
        let class = match (number, sign) {
            (Some(_), _) if line.starts_with('+') => "is-added",
            (Some(_), _) if line.starts_with('-') => "is-removed",
            (Some(_), _) => "",
            (_, "+") if !rest.starts_with('+') => "is-added",
            (_, "-") if is_diff && !rest.starts_with('-') => "is-removed",
            _ if line.is_empty() => "is-blank",
            _ => "",
        };
        view! { <span class=class data-line=number>{format!("{line}\n")}</span> }
    });
    view! { <pre class="code subject">{lines.collect_view()}</pre> }.into_any()
}

/// The numbers that the next line of a unified diff has in the old and in the new file, once a hunk has begun.
#[derive(Default)]
struct Numbers(Option<(u32, u32)>);

impl Numbers {
    /// A removed line has its old number, and any other its new one.
    fn of(&mut self, line: &str) -> Option<u32> {
        if let Some((old, new)) = line.strip_prefix("@@ -").and_then(|ranges| ranges.split_once(" +")) {
            let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
            self.0 = start(old).zip(start(new));
            return None;
        }
        let (old, new) = self.0?;
        let (number, old_step, new_step) = match line.chars().next()? {
            '-' => (old, 1, 0),
            '+' => (new, 0, 1),
            ' ' => (new, 1, 1),
            _ => return None,
        };
        self.0 = Some((old.saturating_add(old_step), new.saturating_add(new_step)));
        Some(number)
    }
}
