//! Shows, on a desktop, what led to the current ask.

use leptos::prelude::*;

use super::Selection;
use crate::panes::card;
use crate::panes::history::Activity;
use crate::panes::screen::LiveScreen;
use crate::routes::{chat_href, pane_href};
use crate::state::{Answers, use_live};
use crate::ui::{Empty, icon};

#[component]
pub fn Context() -> impl IntoView {
    let live = use_live();
    let answers = expect_context::<Answers>();
    let current = expect_context::<Selection>().current;
    let ask =
        Memo::new(move |_| answers.shown.read().iter().find(|ask| Some(&ask.id) == current.read().as_ref()).cloned());
    let pane = Memo::new(move |_| ask.read().as_ref()?.pane.clone());
    live.show(pane.into(), Signal::stored(None));
    let card = live.card(move || pane.get());
    let chat = move || {
        let session = ask.get()?.agent?.session?;
        let chat = live.chats.read().iter().find(|chat| chat.id == session)?.clone();
        let link = view! { <a class="button" href=chat_href(&session)>"Open the chat"{icon("open")}</a> };
        Some(view! { <Empty title=chat.title><p>{chat.preview}</p>{link}</Empty> })
    };
    view! {
        {chat}
        <Show when=move || card.read().is_some()>
            <header class="bar">
                {move || card.read().as_deref().map(card::heading)}
                <a class="button is-quiet" href=move || pane.read().as_ref().map(pane_href)>"Open pane"{icon("open")}</a>
            </header>
            <div class="scroll">
                <div class="panel">
                    <h2 class="section-title">"What led here"</h2>
                    <Activity />
                    <h2 class="section-title">"On screen now"</h2>
                    <LiveScreen card />
                </div>
            </div>
        </Show>
    }
}
