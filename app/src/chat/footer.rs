use leptos::prelude::*;
use perch_protocol::{ChatSetup, ChatStatus, dollars, short_count};

use super::state::Chat;
use crate::ui::icon;

#[component]
pub fn Footer() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let status = chat.live.transcript.status;
    let controls = chat.live.transcript.controls;
    let model = move || match (status.read().as_ref(), chat.live.chat_setup.get()) {
        (Some(status), _) => status.model.clone(),
        (None, ChatSetup::Ready { model }) => Some(model),
        (None, _) => None,
    };
    let hint = move || match chat.is_busy.get() {
        _ if chat.offers.read().is_some() => ("Tab", "complete"),
        true if !chat.draft.is_empty() => ("Ctrl ⏎", "steer"),
        true => ("Esc", "interrupt"),
        false if chat.draft.is_empty() => ("/", "commands"),
        false => ("⇧ ⏎", "new line"),
    };
    let segments = move || {
        status.read().as_ref().map(|_| {
            controls.get().segments.into_iter().map(|text| view! { <span class="segment">{text}</span> }).collect_view()
        })
    };
    view! {
        <footer class="footer">
            {move || status.read().as_ref().map(|status| mode_chip(chat, status))}
            <button title="Choose the model" on:click=move |_| chat.run("/model")><b>{move || model().unwrap_or_else(|| "No model".to_owned())}</b></button>
            {move || status.get().map(|status| figures(chat, status))}
            {segments}
            <span class="hint end desktop-only"><kbd>{move || hint().0}</kbd>{move || hint().1}</span>
        </footer>
    }
}

fn mode_chip(chat: Chat, status: &ChatStatus) -> AnyView {
    let mode = status.mode.word();
    view! {
        <button class=format!("mode is-{mode}") title="Choose what the agent may do unasked" on:click=move |_| chat.run("/mode")>{mode}{icon("next")}</button>
    }
    .into_any()
}

fn figures(chat: Chat, status: ChatStatus) -> AnyView {
    let used = status.totals.context_tokens;
    let tokens = status.totals.usage.total();
    let context = match status.context_window.and_then(|window| used.saturating_mul(100).checked_div(window)) {
        Some(percent) => view! {
            <span title=format!("{} tokens", short_count(used))><progress class="meter" max="100" value=percent aria-hidden="true"></progress>{format!("{percent}% context")}</span>
        }
        .into_any(),
        None => (used > 0).then(|| view! { <span>{format!("{} context", short_count(used))}</span> }).into_any(),
    };
    view! {
        {status.reasoning.map(|level| view! { <button title="Choose the reasoning level" on:click=move |_| chat.run("/reasoning")>{level.word()}</button> })}
        {context}
        {(tokens > 0).then(|| view! { <span class="desktop-only">{format!("{} tokens", short_count(tokens))}</span> })}
        {status.totals.cost.map(|cost| view! { <span>{dollars(cost)}</span> })}
        <span class="mono desktop-only" title="The id of this chat">{status.short_id}</span>
    }
    .into_any()
}
