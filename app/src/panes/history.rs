//! A pane's activity log and its timeline of finished turns.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{ActivityKind, Note, NoteBody, Timestamp, format_duration, plural};

use crate::browser::clock;
use crate::state::use_live;
use crate::ui::{StickToEnd, icon, loading};

#[component]
pub fn Activity() -> impl IntoView {
    let notes = use_live().notes;
    view! {
        <StickToEnd class="activity" label="Activity" follow=Callback::new(move |()| notes.track())>
            {move || notes.read().as_deref().map_or_else(|| loading("the activity"), activity)}
        </StickToEnd>
    }
}

fn activity(notes: &[Note]) -> AnyView {
    let entries = |wanted: &dyn Fn(Timestamp) -> bool| -> Vec<AnyView> {
        let entries = notes.iter().filter(|note| wanted(note.at)).filter_map(|note| match &note.body {
            NoteBody::Activity { kind, text } => Some(entry(icon_name(*kind), text, None, note.at)),
            _ => None,
        });
        entries.collect()
    };
    let mut folded_until = Timestamp(i64::MIN);
    let mut folds = Vec::new();
    for note in notes {
        let NoteBody::Summary { from, to, text, count } = &note.body else { continue };
        folds.push(view! {
            <details class="earlier">
                <summary>{icon("next")}<span class="grow">{text.clone()}</span><span class="meta">{plural(*count, "event")}</span></summary>
                <p class="meta">{format!("{} to {}", clock(*from), clock(*to))}</p>
                <ol class="feed">{entries(&|at| folded_until < at && at <= *to)}</ol>
            </details>
        });
        folded_until = *to;
    }
    let latest = entries(&|at| at > folded_until);
    if folds.is_empty() && latest.is_empty() {
        return view! { <p class="meta">"Nothing has happened here since Perch began to watch."</p> }.into_any();
    }
    view! { {folds}<ol class="feed">{latest}</ol> }.into_any()
}

#[component]
pub fn Timeline() -> impl IntoView {
    let notes = use_live().notes;
    move || notes.read().as_deref().map_or_else(|| loading("the timeline"), timeline)
}

fn timeline(notes: &[Note]) -> AnyView {
    let turns = notes.iter().rev().filter_map(|note| {
        let NoteBody::Turn { text, verb, secs, tokens } = &note.body else { return None };
        let facts = [
            verb.clone(),
            Some(format_duration(Duration::from_secs(*secs))),
            tokens.as_ref().map(|tokens| format!("{tokens} tokens")),
        ];
        Some(entry("done", text, Some(facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")), note.at))
    });
    match turns.collect::<Vec<_>>() {
        turns if turns.is_empty() => view! { <p class="meta">"No agent has finished a turn here yet."</p> }.into_any(),
        turns => view! { <ol class="feed">{turns}</ol> }.into_any(),
    }
}

fn entry(icon_name: &'static str, text: &str, facts: Option<String>, at: Timestamp) -> AnyView {
    view! {
        <li>{icon(icon_name)}<div><p>{text.to_owned()}</p>{facts.map(|facts| view! { <p class="meta">{facts}</p> })}</div><time>{clock(at)}</time></li>
    }
    .into_any()
}

fn icon_name(kind: ActivityKind) -> &'static str {
    match kind {
        ActivityKind::Step => "done",
        ActivityKind::Message => "chat",
        ActivityKind::Asked => "bell",
        ActivityKind::Command => "shell",
        ActivityKind::Failure => "failed",
    }
}
