//! The chats page: the list, one transcript, and the composer.

mod composer;
mod outbox;
mod transcript;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use perch_protocol::{ChatSetup, ChatSummary, SessionId};

pub use self::outbox::Outbox;
use crate::live::use_live;
use crate::shell::{Section, Shell};
use crate::ui::{Empty, age, back, icon, problem};

const EXAMPLE_CONFIG: &str = r#"[defaults]
model = "local:your-model"

[providers.local]
api = "openai-chat"
base_url = "http://127.0.0.1:8080/v1"

# If the provider needs a key:
# [auth.local]
# env = "YOUR_API_KEY""#;

pub fn href(chat: &SessionId) -> String {
    format!("/chats/{chat}")
}

#[component]
pub fn ChatsPage() -> impl IntoView {
    let live = use_live();
    let params = use_params_map();
    let id = Memo::new(move |_| params.read().get("id").filter(|id| id != "new").map(SessionId::new));
    let chat = Memo::new(move |_| live.chats.read().iter().find(|chat| Some(&chat.id) == id.read().as_ref()).cloned());
    live.show(Signal::stored(None), id.into());
    // With no chat to choose, a phone goes straight to the new one.
    let has_detail = Signal::derive(move || params.read().get("id").is_some() || live.chats.read().is_empty());
    let title = move || chat.read().as_ref().map_or("New chat", title_of).to_owned();
    view! {
        <Shell section=Section::Chats detail=has_detail>
            <section class="list" aria-label="Chats">
                <header class="bar">
                    <div class="bar-title"><h1>"Chats"</h1></div>
                    <a class="icon-button" href="/chats/new" aria-label="New chat">{icon("plus")}</a>
                </header>
                <div class="scroll">
                    <Show when=move || live.chats.read().is_empty()><p class="loading meta">"No chats yet."</p></Show>
                    {move || live.chats.read().iter().map(|chat| link(chat, id.read().as_ref() == Some(&chat.id))).collect_view()}
                </div>
            </section>
            <section class="detail" aria-label="Conversation">
                <header class="bar">
                    {back("/chats", "Back to chats")}
                    <div class="bar-title">
                        <h2 class="clip">{title}</h2>
                        <span class="meta clip desktop-only">{move || chat.get().map(|chat| chat.cwd)}</span>
                    </div>
                </header>
                {move || match id.get() {
                    Some(id) => view! { <transcript::TranscriptView id /> }.into_any(),
                    None => view! { <div class="scroll"><Welcome /></div> }.into_any(),
                }}
                <composer::Composer id chat />
            </section>
        </Shell>
    }
}

fn title_of(chat: &ChatSummary) -> &str {
    if chat.title.is_empty() { "New chat" } else { &chat.title }
}

fn link(chat: &ChatSummary, is_open: bool) -> impl IntoView + use<> {
    let line = if chat.running {
        view! { <span class="state">{icon("running")}"Working"</span> }.into_any()
    } else {
        view! { <span class="meta clip">{chat.preview.clone()}</span> }.into_any()
    };
    view! {
        <a class="chat-link" href=href(&chat.id) aria-current=is_open.then_some("true")>
            <span><b class="clip grow">{title_of(chat).to_owned()}</b><span class="meta">{age(chat.modified_at)}</span></span>
            <span>{line}</span>
        </a>
    }
}

#[component]
fn Welcome() -> impl IntoView {
    let setup = use_live().chat_setup;
    move || {
        match setup.get() {
        ChatSetup::Ready { model } => view! { <Empty title="Start a chat"><p>"Your message goes to "<code>{model}</code>"."</p></Empty> }.into_any(),
        ChatSetup::Broken { reason } => view! { <Empty title="The config needs mending">{problem(reason)}</Empty> }.into_any(),
        ChatSetup::NoModel { config_file } => view! {
            <Empty title="Add a model to chat">
                <p>"Put this in "<code>{config_file}</code>". This page notices when you save it. Panes work without a model."</p>
                <pre class="code" tabindex="0">{EXAMPLE_CONFIG}</pre>
            </Empty>
        }
        .into_any(),
    }
    }
}
