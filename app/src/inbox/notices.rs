use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::Notice;

use crate::api;
use crate::state::use_live;
use crate::ui::{age, icon};

/// Up to this many notices are quick to dismiss one by one, so they get no button that dismisses them all.
const FEW: usize = 5;

#[component]
pub fn Notices() -> impl IntoView {
    let live = use_live();
    let notices = Memo::new(move |_| live.inbox.read().notices.clone());
    let row = move |Notice { id, at, text }| {
        let dismiss = move |_| spawn_local(async move { _ = api::asks::dismiss_notice(id, false).await });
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
            <Show when=move || { notices.read().len() > FEW }><DismissAll notices /></Show>
        </Show>
    }
}

/// Dismisses all notices once the user has confirmed it. A notice that arrives between the two taps stays.
#[component]
fn DismissAll(notices: Memo<Vec<Notice>>) -> impl IntoView {
    let live = use_live();
    let newest = RwSignal::new(None::<i64>);
    let begin = move |_| newest.set(notices.read().last().map(|notice| notice.id));
    let confirm = move |_| {
        if let Some(id) = newest.write().take() {
            spawn_local(async move { _ = api::asks::dismiss_notice(id, true).await });
        }
    };
    let question = move || {
        view! {
            <button class="button is-quiet" on:click=move |_| newest.set(None)>"Keep them"</button>
            <button class="button" disabled=move || live.is_offline() on:click=confirm>"Yes, dismiss all"</button>
        }
    };
    view! {
        <div class="options">
            <Show when=move || newest.read().is_none() fallback=question>
                <button class="button is-quiet" on:click=begin>"Dismiss all"</button>
            </Show>
        </div>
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
