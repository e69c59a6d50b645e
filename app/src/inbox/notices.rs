use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::Notice;

use crate::api;
use crate::live::use_live;
use crate::ui::{age, icon};

#[component]
pub fn Notices() -> impl IntoView {
    let live = use_live();
    let notices = Memo::new(move |_| live.inbox.read().notices.clone());
    let row = move |Notice { id, at, text }| {
        let dismiss = move |_| spawn_local(async move { _ = api::asks::dismiss_notice(id).await });
        view! {
            <li class="row is-tall">
                {icon("bell")}
                <span class="grow last-message">{text}</span>
                <span class="meta">{age(at)}</span>
                <button class="icon-button" aria-label="Dismiss the notice" disabled=move || live.is_offline() on:click=dismiss>{icon("close")}</button>
            </li>
        }
    };
    view! {
        <Show when=move || !notices.read().is_empty()>
            <h2 class="section-title">"Notices "<span class="meta">{move || notices.read().len()}</span></h2>
            <ul class="card rows"><For each=move || notices.get() key=|notice| notice.id children=row /></ul>
        </Show>
    }
}

#[component]
pub fn SetupLink() -> impl IntoView {
    let inbox = use_live().inbox;
    view! {
        <Show when=move || inbox.read().suggest_setup>
            <a class="card row is-tall setup-link" href="/settings/setup">
                {icon("phone")}
                <span class="grow"><b>"Get Perch onto your phone"</b><span class="meta">"A checklist of about ten minutes"</span></span>
                {icon("next")}
            </a>
        </Show>
    }
}
