//! The sheet that lists all worktrees of a project, with or without a pane, and those that were discarded.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use perch_protocol::{ProjectInfo, Undoable, WorktreeInfo};

use super::folder::{self, Place};
use crate::api;
use crate::hosts::OWN_HOST;
use crate::routes::{folder_href, pane_href};
use crate::state::{Live, use_live};
use crate::ui::{Deed, Dialog, Empty, Fetched, ago, icon, select_input};

#[component]
pub fn WorktreesSheet() -> impl IntoView {
    let wanted = folder::in_address("worktrees");
    let navigate = use_navigate();
    let on_close = Callback::new(move |()| navigate("/panes", NavigateOptions { replace: true, ..Default::default() }));
    move || {
        wanted
            .get()
            .map(|place| view! { <Dialog title="Worktrees" class="worktrees" on_close><Projects place /></Dialog> })
    }
}

/// With an empty folder, it opens on the one that was used last.
#[component]
fn Projects(place: Place) -> impl IntoView {
    let live = use_live();
    let host_name = RwSignal::new(place.host.unwrap_or_else(|| OWN_HOST.to_owned()));
    let host = Memo::new(move |_| Some(host_name.get()).filter(|name| name != OWN_HOST));
    let folder = RwSignal::new(place.folder);
    let options = Fetched::new(move || api::launch::options(host.get()));
    Effect::watch(
        move || host.track(),
        move |(), _, _| {
            options.clear();
            folder.set(String::new());
        },
        false,
    );
    let folders = Memo::new(move |_| {
        let mut recent = options.get()?.folders;
        recent.retain(|recent| !recent.contains(".worktrees/"));
        let chosen = Some(folder.get()).filter(|chosen| !chosen.is_empty() && !recent.contains(chosen));
        Some(chosen.into_iter().chain(recent).collect::<Vec<_>>())
    });
    Effect::new(move || {
        if let Some(first) = folders.get().and_then(|all| all.into_iter().next()).filter(|_| folder.read().is_empty()) {
            folder.set(first);
        }
    });
    let names: Vec<String> = live.hosts.read_untracked().iter().map(|host| host.name.clone()).collect();
    let hosts =
        (!names.is_empty()).then(|| select_input("Host", [vec![OWN_HOST.to_owned()], names].concat(), host_name));
    let project = move || match folder.get() {
        folder if folder.is_empty() => options
            .view("the projects", |_| {
                view! { <Empty title="No project yet"><p>"Start a pane in one first."</p></Empty> }.into_any()
            })
            .into_any(),
        folder => view! { <Project place=Place { host: host.get(), folder } /> }.into_any(),
    };
    view! {
        <div class="form">
            {hosts}
            {move || folders.get().filter(|all| !all.is_empty()).map(|all| select_input("Project", all, folder))}
            {project}
        </div>
    }
}

#[component]
fn Project(place: Place) -> impl IntoView {
    let live = use_live();
    let place = StoredValue::new(place);
    let project = Fetched::new(move || api::projects::describe(place.read_value().workplace()));
    let undoing = Deed::new();
    let discarded = move |Undoable { id, name, at }| {
        let label = format!("Bring back {name}");
        let undo = move |_| {
            let call = api::finish::undo(place.read_value().workplace(), id.clone(), None);
            undoing.run(async move { call.await.map(|_| project.refresh()) });
        };
        view! {
            <li class="row is-tall">
                {icon("trash")}<span class="grow"><b>{name}</b><span class="meta">"Discarded "{ago(at)}</span></span>
                <button class="button" aria-label=label disabled=move || undoing.is_blocked() on:click=undo>"Undo"</button>
            </li>
        }
    };
    let lists = project.view("the worktrees", move |project| {
        let Some(ProjectInfo { worktrees, discarded: gone, .. }) = project else {
            return view! { <Empty title="No repository"><p>"This folder is not in a git repository."</p></Empty> }.into_any();
        };
        let rows = worktrees.iter().map(|worktree| row(live, place.read_value().host.as_deref(), worktree));
        let gone = (!gone.is_empty()).then(|| view! { <ul class="card rows" aria-label="Discarded">{gone.iter().cloned().map(discarded).collect_view()}</ul> });
        view! { <ul class="card rows" aria-label="Worktrees">{rows.collect_view()}</ul>{gone} }.into_any()
    });
    (lists, undoing.failure())
}

/// It leads to the agent that works there, or else to the folder's own page.
fn row(live: Live, host: Option<&str>, worktree: &WorktreeInfo) -> AnyView {
    let top = format!("{}/", worktree.path);
    let cards = live.cards.read_untracked();
    let inside = cards.iter().filter(|card| card.host.as_deref() == host && format!("{}/", card.cwd).starts_with(&top));
    let pane = inside.max_by_key(|card| card.is_agent());
    let (href, about) = match pane {
        _ if worktree.is_missing => {
            (None, "Its folder has gone. Start a pane on this branch to make it again.".to_owned())
        }
        Some(card) if card.is_agent() => (Some(pane_href(&card.id)), card.task.clone()),
        Some(_) => (Some(folder_href(host, &worktree.folder)), worktree.folder.clone()),
        None => (Some(folder_href(host, &worktree.folder)), format!("No pane · {}", worktree.folder)),
    };
    let name = worktree.branch.clone().unwrap_or_else(|| "Detached HEAD".to_owned());
    view! { <li><a class="row is-tall" href=href>{icon("fork")}<span class="grow"><b>{name}</b><span class="meta">{about}</span></span></a></li> }.into_any()
}
