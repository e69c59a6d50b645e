//! The chats page: the list, one transcript with its composer, and its queue.

mod attach;
mod composer;
mod footer;
mod fork;
mod header;
mod history;
mod keys;
mod list;
mod queue;
mod row;
mod sheets;
mod state;
mod suggest;
mod transcript;
mod welcome;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use perch_protocol::{SessionId, Workplace};

use self::state::Chat;
use crate::changes::{ChangesTab, Repository};
use crate::files::FilesSheet;
use crate::previews::Previews;
use crate::routes::Section;
use crate::shell::Shell;
use crate::state::use_live;
use crate::ui::tab;

#[component]
pub fn ChatsPage() -> impl IntoView {
    let live = use_live();
    let params = use_params_map();
    let id = Memo::new(move |_| params.read().get("id").filter(|id| id != "new").map(SessionId::new));
    live.show(Signal::stored(None), id.into());
    let chat = Chat::new(id);
    provide_context(chat);
    keys::listen(chat);
    let preview = Previews::provide();
    // With no chat to choose, a phone goes straight to the new one.
    let has_detail = Signal::derive(move || params.read().get("id").is_some() || live.chats.read().is_empty());
    view! {
        <Shell section=Section::Chats detail=has_detail>
            <list::ChatList />
            <section class="detail" aria-label="Conversation">
                <header::Header />
                <queue::Counters />
                {move || match id.get() {
                    Some(id) => view! { <Conversation id /> }.into_any(),
                    None => view! { <div class="scroll"><welcome::Welcome /></div> }.into_any(),
                }}
                <composer::Composer />
            </section>
            <Show when=move || chat.queue_is_open.get()><queue::Queue /></Show>
            <sheets::Sheets />
            {preview}
        </Shell>
    }
}

/// Shows the transcript and, in a git repository, the changes.
#[component]
fn Conversation(id: SessionId) -> impl IntoView {
    let chat = expect_context::<Chat>();
    let shows_changes = RwSignal::new(false);
    let repository = Repository::follow(Workplace::Session(id.clone()), move || chat.is_busy.track());
    let has_tabs = Memo::new(move |_| repository.exists() || shows_changes.get());
    let tabs = move || {
        [(false, "Chat".into_any()), (true, repository.tab())].map(|(value, name)| tab(shows_changes, value, name))
    };
    let files = view! { <FilesSheet of=Workplace::Session(id.clone()) /> };
    view! {
        {files}
        <Show when=move || has_tabs.get()><div class="tabs chat-tabs" role="radiogroup" aria-label="View">{tabs()}</div></Show>
        {move || match shows_changes.get() {
            true => view! { <ChangesTab repository /> }.into_any(),
            false => view! { <transcript::TranscriptView id=id.clone() /> }.into_any(),
        }}
    }
}
