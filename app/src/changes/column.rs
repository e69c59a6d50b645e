//! The changes as a column beside a pane's page, on a screen that is wide enough.

use leptos::prelude::*;

use super::{ChangesTab, Repository};
use crate::browser;
use crate::ui::icon;

/// It shows once there are changes, until it is closed. `is_in_tab` says whether the page itself shows them.
#[component]
pub fn ChangesColumn(repository: Repository, is_in_tab: Signal<bool>) -> impl IntoView {
    let has_room = RwSignal::new(false);
    Effect::new(move || {
        let measure = move || has_room.set(browser::has_room_for_changes());
        measure();
        let listener = window_event_listener(leptos::ev::resize, move |_| measure());
        on_cleanup(move || listener.remove());
    });
    // A commit must not take the column away under its reader.
    let has_had_changes = Memo::new(move |had: Option<&bool>| {
        had == Some(&true) || repository.with(|changes| !changes.files.is_empty()) == Some(true)
    });
    let is_closed = RwSignal::new(false);
    view! {
        <Show when=move || has_room.get() && has_had_changes.get() && !is_closed.get() && !is_in_tab.get()>
            <div class="changes-column" role="group" aria-label="Changes">
                <header class="bar">
                    <div class="bar-title"><h2>{repository.tab()}</h2></div>
                    <button class="icon-button" aria-label="Close the changes" on:click=move |_| is_closed.set(true)>{icon("close")}</button>
                </header>
                <ChangesTab repository />
            </div>
        </Show>
    }
}
