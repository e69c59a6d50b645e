use leptos::prelude::*;
use perch_protocol::ChatSummary;

use super::state::Chat;
use crate::routes::chat_href;
use crate::ui::{age, icon};

#[component]
pub fn ChatList() -> impl IntoView {
    let chat = expect_context::<Chat>();
    // A chat in which nothing has been said, done or drafted is listed only while it is open.
    let listed = Memo::new(move |_| {
        let all = chat.live.chats.read();
        all.iter()
            .filter(|own| own.is_used() || Some(&own.id) == chat.id.read().as_ref() || Chat::has_draft_for(&own.id))
            .cloned()
            .collect::<Vec<_>>()
    });
    let projects = move || {
        let mut projects: Vec<String> = Vec::new();
        for own in listed.read().iter().filter(|own| !own.archived) {
            projects.extend((!projects.contains(&own.project)).then(|| own.project.clone()));
        }
        projects
    };
    let links = move |is_wanted: &dyn Fn(&ChatSummary) -> bool| {
        listed.read().iter().filter(|own| is_wanted(own)).map(|own| link(chat, own)).collect_view()
    };
    let group = move |project: String| {
        let name = project.rsplit('/').find(|name| !name.is_empty()).unwrap_or("/").to_owned();
        let path = project.clone();
        view! { <h2 class="section-title" title=path>{name}</h2>{move || links(&|own| !own.archived && own.project == project)} }
    };
    view! {
        <section class="list" aria-label="Chats">
            <header class="bar">
                <div class="bar-title"><h1>"Chats"</h1></div>
                <button class="icon-button" aria-label="Search" on:click=move |_| chat.palette.is_open.set(true)>{icon("search")}</button>
                <a class="icon-button" href="/chats/new" aria-label="New chat">{icon("plus")}</a>
            </header>
            <div class="scroll">
                <Show when=move || listed.read().is_empty()><p class="loading meta">"No chats yet."</p></Show>
                <For each=projects key=String::clone children=group />
                <Show when=move || listed.read().iter().any(|own| own.archived)>
                    <details class="archived"><summary class="section-title">"Archived"</summary>{move || links(&|own| own.archived)}</details>
                </Show>
            </div>
        </section>
    }
}

fn link(chat: Chat, own: &ChatSummary) -> AnyView {
    let line = match own.running {
        _ if chat.live.is_asked_by(&own.id) => {
            view! { <span class="state is-needs">{icon("needs")}"Needs you"</span> }.into_any()
        }
        true => view! { <span class="state">{icon("running")}"Working"</span> }.into_any(),
        false => view! { <span class="meta clip">{own.preview.clone()}</span> }.into_any(),
    };
    let title = if own.title.is_empty() { "New chat" } else { &own.title }.to_owned();
    view! {
        <a class="chat-link" href=chat_href(&own.id) aria-current=(chat.id.read().as_ref() == Some(&own.id)).then_some("true")>
            <span>
                <b class="clip grow">{title}</b>
                {own.unread.then(|| view! { <span class="unread" role="img" aria-label="Unread"></span> })}
                <span class="meta">{age(own.modified_at)}</span>
            </span>
            <span>{line}</span>
        </a>
    }
    .into_any()
}
