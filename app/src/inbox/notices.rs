use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::Notice;

use crate::api;
use crate::state::use_live;
use crate::ui::{age, icon, section_title};

/// Up to this many notices are quick to dismiss one by one, so they get no button that dismisses them all.
const FEW: usize = 5;

#[component]
pub fn Notices() -> impl IntoView {
    let live = use_live();
    let notices = Memo::new(move |_| {
        live.inbox.read().notices.iter().filter(|notice| !notice.is_failure).cloned().collect::<Vec<_>>()
    });
    let row = move |Notice { id, at, text, .. }| {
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
            {section_title("", "Notices", Signal::derive(move || notices.read().len()))}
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
