use leptos::prelude::*;
use perch_protocol::{Switch, short_count};

use super::state::{Chat, Sheet};
use crate::routes::chat_href;
use crate::ui::{back, icon};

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
    let badge = move |switch: Switch, word: &'static str| {
        let is_on = move || chat.preferences.is_on(switch);
        view! {
            <button class="badge" title=format!("/show {}", switch.words().1) aria-pressed=move || is_on().to_string() on:click=move |_| chat.preferences.set(switch, !untrack(is_on))>
                {word}<span aria-hidden="true">{move || if is_on() { "✓" } else { "✗" }}</span>
            </button>
        }
    };
    view! {
        <header class="bar">
            {back("/chats", "Back to chats")}
            <div class="bar-title"><h2 class="clip">{title}</h2>{about}</div>
            <Show when=move || !transcript.thinking.read().is_empty()>
                <span class="badge is-thinking">{icon("think")}<span class="desktop-only">"thinking"</span>{move || short_count(transcript.thinking_tokens.get())}</span>
            </Show>
            {badge(Switch::ShowMemory, "mem")}
            {badge(Switch::ShowTools, "tools")}
            <button class="icon-button" aria-label="Commands and switches" on:click=move |_| chat.sheet.set(Some(Sheet::Menu))>{icon("more")}</button>
        </header>
    }
}
