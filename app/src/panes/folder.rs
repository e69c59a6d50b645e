//! The page of a folder, such as a worktree whose pane has closed.

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use perch_protocol::Workplace;

use super::new::NewPane;
use crate::changes::{ChangesTab, Repository};
use crate::files::FilesSheet;
use crate::routes::worktrees_href;
use crate::ui::{back, icon};

#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    /// This is `None` for Perch's own machine.
    pub host: Option<String>,
    pub folder: String,
}

impl Place {
    pub fn workplace(&self) -> Workplace {
        Workplace::Folder { host: self.host.clone(), path: self.folder.clone() }
    }
}

/// Gives the folder that the page's address names under `key`, with its host.
pub fn in_address(key: &'static str) -> Memo<Option<Place>> {
    let query = use_location().query;
    Memo::new(move |_| {
        let query = query.read();
        Some(Place { host: query.get("host").filter(|host| !host.is_empty()), folder: query.get(key)? })
    })
}

#[component]
pub fn FolderDetail(place: Place) -> impl IntoView {
    let repository = Repository::follow(place.workplace(), || ());
    let is_adding = RwSignal::new(false);
    let name = place.folder.rsplit('/').next().unwrap_or_default().to_owned();
    let about = place.workplace().to_string();
    let worktrees = worktrees_href(place.host.as_deref(), &place.folder);
    let of = place.workplace();
    view! {
        <section class="detail" aria-label="Selected folder">
            <header class="bar pane-bar">
                {back(worktrees, "Back to the worktrees")}
                <div class="two-lines"><h1 class="clip page-name">{name}</h1><span class="meta clip">{about}</span></div>
                <button class="button" on:click=move |_| is_adding.set(true)>{icon("plus")}"Start here"</button>
            </header>
            <ChangesTab repository />
            <FilesSheet of />
            <Show when=move || is_adding.get()>
                <NewPane at=place.clone() on_close=Callback::new(move |()| is_adding.set(false)) />
            </Show>
        </section>
    }
}
