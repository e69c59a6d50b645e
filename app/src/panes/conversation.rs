//! The Conversation tab: what an agent in a pane has said and done, from its own record.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Card, PaneState};

use crate::api;
use crate::rows::{self, RowContext};
use crate::state::{ShownConversation, use_live};
use crate::ui::{Empty, StickToEnd, icon, loading, problem};

#[component]
pub fn ConversationTab(card: Signal<Arc<Card>>) -> impl IntoView {
    let live = use_live();
    let state = live.conversation;
    let pane = card.read_untracked().id.clone();
    state.read_while_mounted(pane.clone());
    let context = RowContext { preferences: expect_context(), chat: None };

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
    let follow = Callback::new(move |()| {
        state.rows.track();
        is_running.track();
    });
    let status = move || {
        match state.shown.get() {
        ShownConversation::Loading if live.is_offline() => problem("Perch cannot be reached."),
        ShownConversation::Loading => loading("the conversation"),
        ShownConversation::Missing => view! {
            <Empty title="No conversation found">
                <p>"Perch cannot tell for certain which of this agent's sessions runs here, so it reads the screen. It looks again as the agent works."</p>
            </Empty>
        }
        .into_any(),
        ShownConversation::Present { more: true } => {
            view! { <button class="button is-quiet earlier" on:click=show_earlier>"Show earlier"</button> }.into_any()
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
                <Show when=move || is_running.get()><p class="state" role="status">{icon("running")}"Working"</p></Show>
            </div>
        </StickToEnd>
    }
}
