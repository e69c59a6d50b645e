//! The part of the inbox that needs nothing: what has finished unseen, and what is at work.

use leptos::prelude::*;
use perch_protocol::{Against, Changes, PaneId, SessionId, Workplace};

use super::sorting::Sorted;
use crate::api;
use crate::panes::card::{self, Place};
use crate::routes::chat_href;
use crate::ui::{Deed, Fetched, counts, perch_tile, section_title, two_lines};

fn row(id: PaneId) -> AnyView {
    card::row(id, Place::Anywhere, Signal::stored(false))
}

/// Adds how much is uncommitted in the pane's repository.
fn finished_row(id: PaneId) -> AnyView {
    let of = Workplace::Pane(id.clone());
    let changes = Fetched::new(move || api::changes::list(of.clone(), Against::Head));
    let size = Callback::new(move |()| {
        let (added, removed) = changes.with(|changes| changes.as_ref().map(Changes::lines))??;
        (added > 0 || removed > 0).then(|| counts(added, removed))
    });
    card::row_with(id, Place::Anywhere, Signal::stored(false), size, ().into_any())
}

#[component]
pub(super) fn Finished(ids: Memo<Vec<PaneId>>) -> impl IntoView {
    let deed = Deed::new();
    let clear = move |_| {
        deed.run(async move {
            for pane in ids.get_untracked() {
                api::panes::dismiss(pane).await?;
            }
            Ok(())
        });
    };
    view! {
        <Show when=move || !ids.read().is_empty()>
            <div class="section-head">
                {section_title("", "Finished", Signal::derive(move || ids.read().len()))}
                <button class="link-button" disabled=move || deed.is_blocked() on:click=clear>"Mark as seen"</button>
            </div>
            {deed.failure()}
            <ul class="card rows" aria-label="Finished"><For each=move || ids.get() key=PaneId::clone children=finished_row /></ul>
        </Show>
    }
}

#[component]
pub(super) fn Working(sorted: Sorted) -> impl IntoView {
    let count = Memo::new(move |_| sorted.working_count());
    let chat_row = |(id, title): (SessionId, String)| {
        let named = two_lines(perch_tile("tile"), &title, "Perch's own agent".into_any());
        view! { <li><a class="row pane-row" href=chat_href(&id)>{named}{card::worded("", "running", "Working".into_any())}</a></li> }
    };
    view! {
        <Show when=move || { count.get() > 0 }>
            {section_title("", "Working", count.into())}
            <ul class="card rows" aria-label="Working">
                <For each=move || sorted.working.get() key=PaneId::clone children=row />
                {move || sorted.working_chats.get().into_iter().map(chat_row).collect_view()}
            </ul>
        </Show>
    }
}
