//! What the Changes tab offers beside its diffs: the files, the running app, and taking a change back.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{PaneId, Undoable};

use super::repository::{Progress, Repository};
use crate::api;
use crate::previews::Previews;
use crate::routes::{file_href, terminal_href};
use crate::state::use_live;
use crate::ui::{Deed, ago, icon};

const UNDOS_SHOWN: usize = 5;
/// For this long after a revert, its Undo stays in sight wherever the list is scrolled to.
const UNDO_IN_SIGHT: Duration = Duration::from_secs(30);

#[component]
pub(super) fn Tools(repository: Repository, progress: Progress) -> impl IntoView {
    let live = use_live();
    let previews = Previews::follow();
    let folder = Memo::new(move |last: Option<&Option<String>>| {
        repository.with(|changes| changes.folder.clone()).or_else(|| last?.clone())
    });
    // Any pane in this worktree may run its app.
    let ports = Memo::new(move |_| {
        let Some(top) = folder.get().map(|folder| folder + "/") else { return Vec::new() };
        let host = repository.host(live);
        previews.ports_of(|card| card.host == host && format!("{}/", card.folder).starts_with(&top))
    });
    let starting = Deed::new();
    let started = RwSignal::new(None::<PaneId>);
    let run = move |_| {
        let running = api::projects::run(repository.of.get_value());
        starting.run(async move { running.await.map(|pane| started.try_set(Some(pane.id))) });
    };
    let run_pane = live.card(move || started.get());
    let can_run =
        Memo::new(move |_| progress.with(|standing| standing.can_run) == Some(true) && ports.read().is_empty());
    let runner = move || {
        can_run.get().then(|| match run_pane.get() {
            Some(card) => {
                let (sign, words) = if card.dead { ("failed", "The app has ended") } else { ("running", "The app is starting") };
                view! { <a class="button" href=terminal_href(&card.id)>{icon(sign)}{words}</a> }.into_any()
            }
            None => view! { <button class="button" disabled=move || starting.is_blocked() on:click=run>{icon("live")}"Run the app"</button> }.into_any(),
        })
    };
    view! {
        <div class="changes-tools">
            <a class="button" href=move || file_href(&folder.get().unwrap_or_default())>{icon("folder")}"Files"</a>
            {previews.buttons(ports)}
            {runner}
        </div>
        {starting.failure()}
    }
}

#[derive(Clone, Copy)]
pub struct Reverts {
    repository: Repository,
    progress: Progress,
    deed: Deed,
}

impl Reverts {
    pub(super) fn new(repository: Repository, progress: Progress) -> Self {
        Self { repository, progress, deed: Deed::new() }
    }

    /// It asks nothing, since it can be undone.
    pub fn button(self, path: StoredValue<String>) -> AnyView {
        let revert = move |_| {
            let Repository { of, against, .. } = self.repository;
            let version = Some(self.progress.version());
            self.follow(api::finish::revert(of.get_value(), path.get_value(), against.get_untracked(), version));
        };
        view! { <button class="button is-quiet" aria-label=format!("Revert {}", path.read_value()) disabled=move || self.deed.is_blocked() on:click=revert>{icon("retry")}"Revert"</button> }.into_any()
    }

    fn follow<T>(self, call: impl Future<Output = Result<T, api::ApiError>> + 'static) {
        self.deed.run(async move {
            let result = call.await;
            self.progress.refresh();
            result
        });
    }

    /// Lists what can be brought back.
    pub fn view(self) -> AnyView {
        let latest =
            move || self.progress.with(|own| own.reverted.iter().take(UNDOS_SHOWN).cloned().collect::<Vec<_>>());
        let now = use_live().now;
        let row = move |Undoable { id, name, at }| {
            let label = format!("Undo the revert of {name}");
            let undo = move |_| self.follow(api::finish::undo(self.repository.of.get_value(), id.clone(), None));
            view! {
                <div class="held" class:is-fresh=move || now.get().since(at) < UNDO_IN_SIGHT>
                    <span class="clip grow">"Reverted "{name}</span><span class="meta">{ago(at)}</span>
                    <button class="button is-quiet" aria-label=label disabled=move || self.deed.is_blocked() on:click=undo>"Undo"</button>
                </div>
            }
        };
        view! {
            <For each=move || latest().unwrap_or_default() key=|one| one.id.clone() children=row />
            <div class="revert-failure">{self.deed.failure()}</div>
        }
        .into_any()
    }
}
