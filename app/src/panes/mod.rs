//! The panes page: the list of cards, one pane in detail, and the bar that types into it.

mod attach;
mod bar;
pub mod card;
mod conversation;
pub mod detail;
mod earlier;
pub mod history;
mod list;
mod menu;
mod new;
pub mod send;
pub mod terminal;
mod unsent;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_params_map;
use perch_protocol::PaneId;

use crate::routes::Section;
use crate::shell::Shell;
use crate::state::use_live;
use crate::{api, browser};

const TARGET_KEY: &str = "target";

#[component]
pub fn PanesPage() -> impl IntoView {
    let live = use_live();
    let params = use_params_map();
    let opened = Memo::new(move |_| params.read().get("id").map(PaneId::new));

    // The bar keeps its target when a phone goes back to the list. It never picks one by itself.
    let remembered = RwSignal::new(None);
    Effect::new(move || match opened.get() {
        Some(pane) => {
            browser::store(TARGET_KEY, pane.as_str());
            remembered.set(Some(pane.clone()));
            spawn_local(async { _ = api::panes::seen(pane, true).await });
        }
        None => remembered.set(browser::load(TARGET_KEY).map(PaneId::new)),
    });
    let target = Memo::new(move |_| opened.get().or_else(|| remembered.get()));
    let card = live.card(move || target.get());
    live.show(target.into(), Signal::stored(None));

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

    let is_open = Signal::derive(move || opened.read().is_some());
    view! {
        <Shell section=Section::Panes detail=is_open>
            <list::PaneList target />
            <detail::PaneDetail card is_open />
            <bar::Bar card />
        </Shell>
    }
}
