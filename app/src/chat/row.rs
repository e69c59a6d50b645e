//! What a chat adds to its rows: the actions on them, and rows for work that is still going on.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{Ask, Draft, Image, Row, RowKind, SET_ASIDE, TRY_AGAIN, format_duration};

use super::fork::{Forking, offer_fork};
use super::state::Chat;
use crate::routes::{chat_href, pane_href};
use crate::rows::{RowContext, content, is_shown};
use crate::ui::icon;

fn context(chat: Chat) -> RowContext {
    RowContext { preferences: chat.preferences, chat: Some(chat.id), opens_files: true }
}

pub fn stored(chat: Chat, row: Arc<Row>) -> AnyView {
    let own = row.clone();
    let is_visible = Memo::new(move |_| own.seq > chat.cleared.get() && is_shown(context(chat), &own));
    (move || is_visible.get().then(|| content(context(chat), &row, actions(chat, &row)))).into_any()
}

fn actions(chat: Chat, row: &Row) -> AnyView {
    let seq = row.seq;
    match row.kind {
        RowKind::Message => view! {
            <span class="message-actions">
                <button class="icon-button" aria-label="Edit and fork" title="Edit this in a copy of the chat" on:click=move |_| offer_fork(chat, Forking { seq, sends_again: false })>{icon("edit")}</button>
                <button class="icon-button" aria-label="Retry" title="Send this again in a copy of the chat" on:click=move |_| offer_fork(chat, Forking { seq, sends_again: true })>{icon("retry")}</button>
            </span>
        }
        .into_any(),
        RowKind::Failure => {
            let transcript = chat.live.transcript;
            let is_tapped = RwSignal::new(false);
            let is_last = move || transcript.rows.read().last().is_some_and(|last| last.seq == seq);
            let is_offered = move || !is_tapped.get() && !chat.is_busy.get() && !transcript.work.read().paused && is_last();
            let again = move |_| {
                if !std::mem::replace(&mut *is_tapped.write(), true) {
                    _ = chat.id.get().map(|id| chat.outbox.send(id, to_try_again(&transcript.rows.read()), false));
                }
            };
            view! { <Show when=is_offered><button class="button" on:click=again>"Try again"</button></Show> }.into_any()
        }
        _ => ().into_any(),
    }
}

/// The model no longer sees a message that was set aside, so that one is sent again. `rows` end with the failure.
fn to_try_again(rows: &[Arc<Row>]) -> Draft {
    let mut earlier = rows.iter().rev().skip(1);
    let was_set_aside = earlier.next().is_some_and(|row| row.kind == RowKind::Warning && row.title == SET_ASIDE);
    let message = earlier.take_while(|row| row.kind != RowKind::Tool).find(|row| row.kind == RowKind::Message);
    match message.filter(|message| was_set_aside && !message.truncated) {
        Some(message) => {
            let images = message.images.iter().map(|id| Image { id: id.clone(), ..Image::default() }).collect();
            Draft { text: message.details.clone(), images }
        }
        None => Draft { text: TRY_AGAIN.to_owned(), images: Vec::new() },
    }
}

/// Shows a tool, a command or a child that is still at work.
pub fn running(chat: Chat, row: Row) -> AnyView {
    let at = row.at;
    let is_visible = is_shown(context(chat), &row);
    let elapsed = move || format_duration(chat.live.now.get().since(at));
    let href = row.pane.as_ref().map(pane_href).or(row.child.as_ref().map(chat_href));
    match (row.kind, href) {
        (RowKind::Child, Some(href)) => {
            let child = row.child.clone();
            let is_of_child = move |ask: &Ask| {
                child.is_some() && ask.agent.as_ref().is_some_and(|agent| agent.child_session == child)
            };
            let pane_asks = !row.status.is_empty();
            let needs_you = move || {
                (pane_asks || chat.asks.read().iter().any(&is_of_child))
                    .then(|| view! { <span class="state is-needs">{icon("needs")}"Needs you"</span> })
            };
            let steps = (!row.details.is_empty()).then(|| view! {
                <details class="child-steps"><summary class="meta">"Its steps"</summary><pre class="code" tabindex="0">{row.details.clone()}</pre></details>
            });
            view! {
                <a class="child" href=href><b class="child-name">{icon("running")}{row.title}</b><span class="clip">{row.summary}</span>{needs_you}<span class="meta">{elapsed}</span></a>
                {steps}
            }
            .into_any()
        }
        _ if !is_visible => ().into_any(),
        _ => {
            let has_output = !row.details.is_empty() && !chat.preferences.tools_collapsed();
            view! {
                <div class="work is-running">
                    <p class="work-head">{icon("running")}<b>{row.title}</b><span class="mono clip">{row.summary}</span><span class="end">{elapsed}</span></p>
                    {(!row.html.is_empty()).then(|| view! { <div class="markdown" inner_html=row.html.clone()></div> })}
                    {has_output.then(|| view! { <pre class="code is-tail"><span>{row.details}</span></pre> })}
                </div>
            }
            .into_any()
        }
    }
}
