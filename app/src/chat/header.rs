use leptos::prelude::*;
use perch_protocol::short_count;

use super::state::{Chat, Sheet};
use crate::panes::card::worded;
use crate::routes::chat_href;
use crate::ui::{back, icon, perch_tile};

#[component]
pub fn Header() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let transcript = chat.live.transcript;
    // The list of chats has the summary before the transcript loads, but it does not hold child chats.
    let summary = Memo::new(move |_| {
        let listed = || chat.live.chats.read().iter().find(|own| Some(&own.id) == chat.id.read().as_ref()).cloned();
        transcript.status.read().as_ref().map(|status| status.chat.clone()).or_else(listed)
    });
    let title = move || {
        summary
            .get()
            .map(|summary| summary.title)
            .filter(|title| !title.is_empty())
            .unwrap_or_else(|| "New chat".to_owned())
    };
    let about = move || {
        summary.get().map(|summary| match summary.parent {
            Some(parent) => view! { <a class="meta clip parent-link" href=chat_href(&parent)>{format!("{} · back to its parent", summary.agent)}</a> }.into_any(),
            None if summary.agent == "default" => view! { <span class="meta clip">{summary.cwd}</span> }.into_any(),
            None => view! { <span class="meta clip">{format!("{} · {}", summary.agent, summary.cwd)}</span> }.into_any(),
        })
    };
    let state = move || match chat.is_busy.get() {
        _ if chat.id.read().as_ref().is_some_and(|id| chat.live.is_asked_by(id)) => {
            Some(worded("is-needs", "needs", "Needs you".into_any()))
        }
        true if transcript.thinking.read().is_empty() => Some(worded("", "running", "Working".into_any())),
        true => Some(worded(
            "",
            "think",
            format!("Thinking · {} tokens", short_count(transcript.thinking_tokens.get())).into_any(),
        )),
        false => None,
    };
    view! {
        <header class="bar">
            {back("/chats", "Back to chats")}
            {perch_tile("tile")}
            <div class="two-lines"><h1 class="clip page-name">{title}</h1><span class="meta heading-facts">{about}{state}</span></div>
            {crate::ui::call_button()}
            <button class="icon-button" aria-label="Commands and switches" on:click=move |_| chat.sheet.set(Some(Sheet::Menu))>{icon("more")}</button>
        </header>
    }
}
