//! The History tab of a pane without a conversation: what it is at, its activity log and its finished turns.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{
    ActivityKind, Card, Note, NoteBody, RecordStatus, Timestamp, WorkOutcome, format_duration, plural,
};

use super::work;
use crate::browser::clock;
use crate::state::use_live;
use crate::ui::{StickToEnd, icon, loading};

#[component]
pub fn HistoryTab(card: Signal<Arc<Card>>) -> impl IntoView {
    let notes = use_live().notes;
    let is_agent = Memo::new(move |_| card.read().is_agent());
    view! {
        {move || present(&card.read())}
        <h2 class="section-title">"Activity"</h2>
        <Activity />
        <Show when=move || is_agent.get()>
            <h2 class="section-title">"Turns"</h2>
            {move || notes.read().as_deref().map_or_else(|| loading("the turns"), timeline)}
        </Show>
    }
}

fn present(card: &Card) -> AnyView {
    let not_found = (card.record == Some(RecordStatus::NotFound)).then_some(
        "Perch has found no conversation that is this agent's for certain, so it reads the screen. It looks again as the agent works.",
    );
    let remarks = [not_found, card.reader_note.as_ref().map(|note| note.reason.as_str())];
    let remarks = remarks.into_iter().flatten().map(|remark| view! { <p class="meta">{remark.to_owned()}</p> });
    view! {
        <div class="present">
            <h2>{card.headline.clone()}</h2>
            {remarks.collect_view()}
            {card.details.last_message.clone().map(|message| view! { <p class="last-message">{message}</p>{crate::ui::read_button()} })}
            {work::tasks(&card.details.tasks)}
            {work::subagents(&card.details.subagents)}
        </div>
    }
    .into_any()
}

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

fn timeline(notes: &[Note]) -> AnyView {
    let turns = notes.iter().rev().filter_map(|note| {
        let NoteBody::Turn { text, verb, secs, tokens, outcome } = &note.body else { return None };
        let facts = [
            verb.clone(),
            Some(format_duration(Duration::from_secs(*secs))),
            tokens.as_ref().map(|tokens| format!("{tokens} tokens")),
        ];
        let sign = match outcome {
            Some(WorkOutcome::Done) => "done",
            Some(WorkOutcome::Failed) => "failed",
            Some(WorkOutcome::Stopped) => "stop",
            None => "todo",
        };
        Some(entry(sign, text, Some(facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")), note.at))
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
        ActivityKind::Step => "arrive",
        ActivityKind::Message => "chat",
        ActivityKind::Asked => "bell",
        ActivityKind::Command => "shell",
        ActivityKind::Failure => "failed",
    }
}
