//! The panes page: the list by project, and one pane with the dock that types into it.

mod attach;
pub mod card;
mod completion;
mod composer;
mod conversation;
mod detail;
mod dock;
mod earlier;
mod folder;
pub mod history;
mod keys;
pub mod limit;
mod list;
mod menu;
mod mode;
mod new;
pub mod screen;
mod send;
mod terminal;
mod unsent;
mod usage;
mod work;
mod worktree_choice;
mod worktrees;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_params_map;
use perch_protocol::PaneId;

use crate::api;
use crate::previews::Previews;
use crate::routes::Section;
use crate::shell::Shell;
use crate::state::use_live;

#[component]
pub fn PanesPage() -> impl IntoView {
    let live = use_live();
    let params = use_params_map();
    let opened = Memo::new(move |_| params.read().get("id").map(PaneId::new));
    Effect::new(move || {
        if let Some(pane) = opened.get() {
            spawn_local(async { _ = api::panes::seen(pane, true).await });
        }
    });
    let card = live.card(move || opened.get());
    live.show(opened.into(), Signal::stored(None));

    // A turn that ends while the pane is open has been seen, but only if somebody is there.
    let unseen = Memo::new(move |_| card.read().as_ref().is_some_and(|card| card.unseen.is_some()));
    Effect::new(move || {
        if let Some(pane) = opened.get_untracked()
            && unseen.get()
            && live.is_attended()
        {
            spawn_local(async { _ = api::panes::seen(pane, false).await });
        }
        unseen.track();
    });

    let preview = Previews::provide();
    Previews::follow();
    let folder = folder::in_address("folder");
    let is_open = Signal::derive(move || opened.read().is_some());
    let detail = move || match folder.get() {
        Some(place) => view! { <folder::FolderDetail place /> }.into_any(),
        None => view! { <detail::PaneDetail card is_open /> }.into_any(),
    };
    view! {
        <Shell section=Section::Panes detail=Signal::derive(move || is_open.get() || folder.read().is_some())>
            <list::PaneList opened />
            {detail}
            <worktrees::WorktreesSheet />
            {preview}
        </Shell>
    }
}
