//! What a chat adds to its rows: the actions on them, and rows for work that is still going on.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{Draft, Row, RowKind, format_duration};

use super::state::Chat;
use crate::routes::chat_href;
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
                <button class="icon-button" aria-label="Edit and fork" title="Edit this in a copy of the chat" on:click=move |_| chat.fork(seq, false)>{icon("edit")}</button>
                <button class="icon-button" aria-label="Retry" title="Send this again in a copy of the chat" on:click=move |_| chat.fork(seq, true)>{icon("retry")}</button>
            </span>
        }
        .into_any(),
        RowKind::Failure => {
            let is_last = move || !chat.is_busy.get() && chat.live.transcript.rows.read().last().is_some_and(|last| last.seq == seq);
            let again = move |_| {
                let draft = Draft { text: "Try again.".to_owned(), images: Vec::new() };
                _ = chat.id.get().map(|id| chat.outbox.send(id, draft, false));
            };
            view! { <Show when=is_last><button class="button" on:click=again>"Try again"</button></Show> }.into_any()
        }
        _ => ().into_any(),
    }
}

/// Shows a tool, a command or a child that is still at work.
pub fn running(chat: Chat, row: Row) -> AnyView {
    let at = row.at;
    let is_visible = is_shown(context(chat), &row);
    let elapsed = move || format_duration(chat.live.now.get().since(at));
    match (row.kind, &row.child) {
        (RowKind::Child, Some(child)) => {
            view! { <a class="child" href=chat_href(child)><b class="child-name">{icon("running")}{row.title}</b><span class="clip">{row.summary}</span><span class="meta">{elapsed}</span></a> }.into_any()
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
