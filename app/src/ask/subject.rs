//! What an ask is about. All of it is shown, wrapped, since nobody should approve what they cannot see.

use leptos::prelude::*;
use perch_protocol::{Ask, AskKind};

use crate::routes::terminal_href;
use crate::ui::icon;

/// About this many characters of code fit in a phone's width.
const LINE_CHARS: usize = 42;
/// A subject with more lines than this would push its buttons off a phone's screen, and gets a page of its own.
const SHORT_LINES: usize = 12;

/// Gives the number of lines that the subject takes on a phone.
fn wrapped_lines(ask: &Ask) -> usize {
    let lines = ask.subject.iter().flat_map(|subject| subject.lines());
    lines.map(|line| line.chars().count().div_ceil(LINE_CHARS).max(1)).sum()
}

pub fn is_long(ask: &Ask) -> bool {
    ask.kind == AskKind::Approval && (ask.is_plan || wrapped_lines(ask) > SHORT_LINES)
}

pub fn line_count(ask: &Ask) -> usize {
    ask.subject.as_ref().map_or(0, |subject| subject.lines().count())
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
    let lines = text.lines().map(|line| {
        let without_number = line.trim_start_matches(|ch: char| ch == ' ' || ch.is_ascii_digit());
        let (sign, rest) = without_number.split_at_checked(1).unwrap_or_default();
        let class = match sign {
            "+" if !rest.starts_with('+') => "is-added",
            "-" if is_diff && !rest.starts_with('-') => "is-removed",
            _ if line.is_empty() => "is-blank",
            _ => "",
        };
        view! { <span class=class>{format!("{line}\n")}</span> }
    });
    view! { <pre class="code subject">{lines.collect_view()}</pre> }.into_any()
}
