use std::collections::BTreeSet;
use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{EventBody, Outcome, SessionId, ShownEvent};

use super::Outbox;
use crate::live::use_live;
use crate::ui::{Empty, StickToEnd, icon, loading, problem};

#[component]
pub fn TranscriptView(id: SessionId) -> impl IntoView {
    let (live, outbox) = (use_live(), expect_context::<Outbox>());
    let transcript = live.transcript;
    let waiting = Memo::new(move |_| waiting(&transcript.events.read()));
    let is_running = Memo::new(move |_| is_running(&transcript.events.read()));
    let unsent = Memo::new(move |_| {
        outbox
            .messages
            .read()
            .iter()
            .filter(|message| message.session == id && message.refusal.is_none())
            .map(|message| message.text.clone())
            .collect::<Vec<_>>()
    });
    let follow = Callback::new(move |()| {
        transcript.events.track();
        transcript.reply.track();
        unsent.track();
    });
    let pending = |texts: Vec<String>, note: &'static str| {
        texts
            .into_iter()
            .map(|text| view! { <div class="message is-pending">{text}<small>{note}</small></div> })
            .collect_view()
    };
    view! {
        <StickToEnd class="scroll" label="Transcript" follow>
            <div class="transcript">
                {move || match (transcript.missing.get(), transcript.loaded.get()) {
                    (true, _) => view! { <Empty title="There is no such chat"><a class="button" href="/chats/new">"Start a new one"</a></Empty> }.into_any(),
                    (false, false) => loading("the chat"),
                    (false, true) => ().into_any(),
                }}
                <For each=move || transcript.events.get() key=|shown| shown.event.seq let:shown>{event(&shown)}</For>
                <Show when=move || is_running.get()>
                    <Show when=move || !transcript.thinking.read().is_empty()>{thinking(transcript.thinking)}</Show>
                    <div class="markdown is-streaming" inner_html=transcript.reply></div>
                    <p class="state" role="status">{icon("running")}"Working"</p>
                </Show>
                {move || transcript.trouble.get().map(problem)}
                {move || pending(waiting.get(), "Waiting")}
                {move || pending(unsent.get(), if live.is_offline() { "Sends when Perch is back" } else { "Sending" })}
            </div>
        </StickToEnd>
    }
}

pub(super) fn is_running(events: &[Arc<ShownEvent>]) -> bool {
    let turns = events.iter().rev().find_map(|shown| match shown.event.body {
        EventBody::User { .. } => Some(true),
        EventBody::TurnEnded { .. } => Some(false),
        _ => None,
    });
    turns.unwrap_or(false)
}

/// Messages whose turn has not begun.
fn waiting(events: &[Arc<ShownEvent>]) -> Vec<String> {
    let mut begun = BTreeSet::new();
    let mut texts = Vec::new();
    for shown in events.iter().rev() {
        match &shown.event.body {
            EventBody::User { entry, .. } => _ = begun.insert(entry),
            EventBody::Queued { entry, text } if !begun.contains(entry) => texts.insert(0, text.clone()),
            _ => {}
        }
    }
    texts
}

fn event(shown: &ShownEvent) -> AnyView {
    let remark =
        |name, text: &str| view! { <p class="fallback">{icon(name)}<span>{text.to_owned()}</span></p> }.into_any();
    match &shown.event.body {
        EventBody::Queued { .. } | EventBody::TurnEnded { outcome: Outcome::Done, .. } => ().into_any(),
        EventBody::User { text, .. } => view! { <div class="message">{text.clone()}</div> }.into_any(),
        EventBody::Assistant { thinking: thoughts, .. } => view! {
            {(!thoughts.is_empty()).then(|| thinking(thoughts.clone()))}
            <div class="markdown" inner_html=shown.html.clone()></div>
        }
        .into_any(),
        EventBody::Warning { text } => remark("warn", text),
        EventBody::TurnEnded { outcome: Outcome::Stopped, .. } => {
            view! { <p class="state">{icon("stop")}"Stopped"</p> }.into_any()
        }
        EventBody::TurnEnded { outcome: Outcome::Interrupted, .. } => {
            remark("warn", "Perch ended during this turn. Send a message to go on.")
        }
        EventBody::TurnEnded { outcome: Outcome::Failed { reason }, .. } => remark("failed", reason),
    }
}

fn thinking(text: impl IntoView + 'static) -> AnyView {
    view! {
        <div class="work">
            <details>
                <summary>{icon("think")}<b>"Thinking"</b><span class="end">{icon("next")}</span></summary>
                <p class="thinking">{text}</p>
            </details>
        </div>
    }
    .into_any()
}
