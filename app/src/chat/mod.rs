//! The chats page: the list, one transcript with its composer, and its queue.

mod composer;
mod footer;
mod header;
mod history;
mod keys;
mod list;
mod outbox;
mod queue;
mod row;
mod sheets;
mod state;
mod suggest;
mod transcript;
mod welcome;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use perch_protocol::SessionId;

pub use self::keys::chord;
pub use self::outbox::Outbox;
use self::state::Chat;
use crate::live::use_live;
use crate::shell::{Section, Shell};

pub fn href(chat: &SessionId) -> String {
    format!("/chats/{chat}")
}

#[component]
pub fn ChatsPage() -> impl IntoView {
    let (live, params) = (use_live(), use_params_map());
    let id = Memo::new(move |_| params.read().get("id").filter(|id| id != "new").map(SessionId::new));
    live.show(Signal::stored(None), id.into());
    let chat = Chat::new(id);
    provide_context(chat);
    keys::listen(chat);
    // With no chat to choose, a phone goes straight to the new one.
    let has_detail = Signal::derive(move || params.read().get("id").is_some() || live.chats.read().is_empty());
    view! {
        <Shell section=Section::Chats detail=has_detail>
            <list::ChatList />
            <section class="detail" aria-label="Conversation">
                <header::Header />
                <queue::Counters />
                {move || match id.get() {
                    Some(id) => view! { <transcript::TranscriptView id /> }.into_any(),
                    None => view! { <div class="scroll"><welcome::Welcome /></div> }.into_any(),
                }}
                <composer::Composer />
            </section>
            <Show when=move || chat.queue_is_open.get()><queue::Queue /></Show>
            <sheets::Sheets />
        </Shell>
    }
}
