//! The Conversation tab: what an agent in a pane has said and done, from its own record.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Card, Key, PaneState};

use super::keys::Keyboard;
use super::work;
use crate::api;
use crate::rows::{self, RowContext};
use crate::state::{ShownConversation, use_live};
use crate::ui::{Empty, StickToEnd, icon, loading, problem};

const BETWEEN_STOPS: Duration = Duration::from_millis(1200);

#[component]
pub fn ConversationTab(card: Signal<Arc<Card>>, keyboard: Keyboard) -> impl IntoView {
    let live = use_live();
    let state = live.conversation;
    let pane = card.read_untracked().id.clone();
    state.read_while_mounted(pane.clone());
    let context = RowContext { preferences: expect_context(), chat: None, opens_files: true };

    let failure = RwSignal::new(None::<String>);
    let show_earlier = move |_| {
        let before = state.first_row();
        let fetching = api::panes::conversation(card.read_untracked().id.clone(), before);
        spawn_local(async move {
            match fetching.await {
                Ok(page) => {
                    failure.try_set(None);
                    state.prepend(before, page.unwrap_or_default());
                }
                Err(error) => _ = failure.try_set(Some(error.message.clone())),
            }
        });
    };
    let is_running = Memo::new(move |_| card.read().state == PaneState::Running);
    let subagents = Memo::new(move |_| card.read().details.subagents.clone());
    let doing = move || {
        let details = &card.read().details;
        let verb = details.verb.as_deref().unwrap_or("Working");
        details.elapsed.as_ref().map_or_else(|| verb.to_owned(), |elapsed| format!("{verb} · {elapsed}"))
    };
    // An agent takes a second Escape as the wish to rewind.
    let has_stopped = RwSignal::new(false);
    let stop = move |_| {
        has_stopped.set(true);
        set_timeout(move || _ = has_stopped.try_set(false), BETWEEN_STOPS);
        keyboard.press(&[Key::Escape]);
    };
    let follow = Callback::new(move |()| {
        state.rows.track();
        card.track();
    });
    let status = move || {
        match state.shown.get() {
            ShownConversation::Loading if live.is_offline() => problem("Perch cannot be reached."),
            // A pane that has lost its conversation gets its History tab in a moment.
            ShownConversation::Loading | ShownConversation::Missing => loading("the conversation"),
            ShownConversation::Present { more: true } => {
                view! { <button class="button is-quiet earlier" on:click=show_earlier>"Show earlier"</button> }
                    .into_any()
            }
            ShownConversation::Present { .. } if state.rows.read().is_empty() => {
                view! { <Empty title="Nothing has been said yet" /> }.into_any()
            }
            ShownConversation::Present { .. } => ().into_any(),
        }
    };
    view! {
        <StickToEnd class="scroll pane-conversation" label="Conversation" follow>
            <div class="transcript">
                {status}
                {move || failure.get().map(problem)}
                <For each=move || state.rows.get() key=|(key, _)| *key children=move |(_, row)| rows::if_shown(context, row) />
                {move || work::subagents(&subagents.read())}
                <Show when=move || is_running.get()>
                    <div class="ask-line">
                        <p class="state grow">{icon("running")}<span class="clip">{doing}</span></p>
                        <button class="button" disabled=move || keyboard.is_off() || has_stopped.get() on:click=stop>{icon("stop")}"Stop"</button>
                    </div>
                </Show>
            </div>
        </StickToEnd>
    }
}
