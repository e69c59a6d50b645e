//! The list of panes by project, between the usage and the way to earlier sessions.

use std::collections::BTreeMap;

use leptos::html::Input;
use leptos::prelude::*;
use perch_protocol::{Card, PaneId, PaneState, TmuxStatus};

use super::card::{self, Place};
use super::earlier::Earlier;
use super::new::NewPane;
use super::usage::UsageStrip;
use crate::hosts;
use crate::previews::Previews;
use crate::routes::worktrees_href;
use crate::state::use_live;
use crate::ui::{Empty, icon, loading, problem};

/// A phone has room for this many rows, and so folds none of them away.
const FEW: usize = 8;

/// Within a project, panes are in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    NeedsYou,
    Failed,
    Question,
    Working,
    Server,
    AtRest,
}

impl Rank {
    fn of(card: &Card) -> Self {
        match card.state {
            _ if card.muted => Self::AtRest,
            _ if card.asks_in_prose() => Self::Question,
            _ if card.needs_user() => Self::NeedsYou,
            _ if card.has_failed() => Self::Failed,
            PaneState::Idle => Self::AtRest,
            _ if card.serves => Self::Server,
            _ => Self::Working,
        }
    }
}

type Filter = (&'static str, fn(&Card) -> bool);
type Projects = BTreeMap<String, Vec<(Rank, PaneId)>>;

const FILTERS: [Filter; 4] = [
    ("All", |_| true),
    ("Active", |card| card.state != PaneState::Idle),
    ("Agents", Card::is_agent),
    ("Shells", |card| !card.is_agent()),
];

fn matches(card: &Card, query: &str) -> bool {
    let text = [&card.task, &card.label, &card.headline, &card.tool_name, &card.place, &card.folder, &card.tmux_pane]
        .map(String::as_str)
        .join(" ");
    let [host, branch] = [&card.host, &card.branch].map(|name| name.as_deref().unwrap_or_default());
    let text = format!("{text} {host} {} {branch}", card.project).to_lowercase();
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

#[component]
pub fn PaneList(opened: Memo<Option<PaneId>>) -> impl IntoView {
    let live = use_live();
    let searching = RwSignal::new(false);
    let query = RwSignal::new(String::new());
    let filter = RwSignal::new(0);
    let host = hosts::chosen();
    let is_adding = RwSignal::new(false);
    let shows_earlier = RwSignal::new(false);
    let projects = Memo::new(move |_| {
        let query = query.read();
        let keep = FILTERS[filter.get()].1;
        let is_on_host = |card: &Card| host.read().as_ref().is_none_or(|host| hosts::is_on(card, host));
        let mut projects = Projects::new();
        for card in live.cards.read().iter().filter(|card| keep(card) && matches(card, &query) && is_on_host(card)) {
            let rows = projects.entry(card.project.clone()).or_default();
            let rank = Rank::of(card);
            rows.insert(rows.partition_point(|(other, _)| *other <= rank), (rank, card.id.clone()));
        }
        projects
    });
    let may_fold = Memo::new(move |_| !searching.get() && projects.read().values().map(Vec::len).sum::<usize>() > FEW);
    let toggle_search = move |_| {
        searching.update(|searching| *searching = !*searching);
        query.write().clear();
        filter.set(0);
    };
    let status = move || match live.tmux.get() {
        TmuxStatus::Starting => loading("the panes"),
        TmuxStatus::Watching => {
            projects.read().is_empty().then(|| view! { <Empty title="No pane matches" /> }).into_any()
        }
        TmuxStatus::Failed { reason } => problem(format!("{reason} Perch keeps trying.")),
        TmuxStatus::NotRunning { .. } if !live.cards.read().is_empty() => ().into_any(),
        TmuxStatus::NotRunning { start_with } => without_tmux(start_with, is_adding),
    };
    let narrowed =
        move || host.get().map(|host| format!("on {}", if host.is_empty() { "this machine" } else { &host }));
    let troubles = move || live.hosts.read().iter().map(hosts::trouble).collect_view();
    view! {
        <section class="list" aria-label="Panes">
            <header class="bar">
                <div class="bar-title"><h1>"Panes"</h1><span class="meta clip">{narrowed}</span></div>
                <button class="icon-button" aria-label="Filter panes" aria-expanded=move || searching.get().to_string() on:click=toggle_search>
                    {move || icon(if searching.get() { "close" } else { "search" })}
                </button>
                <button class="icon-button" aria-label="New pane" on:click=move |_| is_adding.set(true)>{icon("plus")}</button>
            </header>
            <UsageStrip />
            <Show when=move || searching.get()><Search query filter /></Show>
            <div class="scroll">
                {troubles}{status}
                <For each=move || { projects.read().keys().cloned().collect::<Vec<_>>() } key=String::clone let:name>
                    <Project name projects may_fold opened />
                </For>
                <a class="card row earlier-link" href=move || worktrees_href(host.read().as_deref(), "")>
                    {icon("fork")}<span class="grow">"Worktrees"</span>{icon("next")}
                </a>
                <button class="card row earlier-link" aria-label="Earlier sessions" on:click=move |_| shows_earlier.set(true)>
                    {icon("clock")}<span class="grow">"Earlier"</span>{icon("next")}
                </button>
            </div>
            <Show when=move || is_adding.get()><NewPane on_close=Callback::new(move |()| is_adding.set(false)) /></Show>
            <Show when=move || shows_earlier.get()><Earlier on_close=Callback::new(move |()| shows_earlier.set(false)) /></Show>
        </section>
    }
}

fn without_tmux(start_with: String, is_adding: RwSignal<bool>) -> AnyView {
    view! {
        <Empty title="tmux is not running">
            <p>"Start it on this machine, and run an agent or anything else in it. Its panes will appear here."</p>
            <pre class="code command">{start_with}</pre>
            <button class="button is-primary" on:click=move |_| is_adding.set(true)>"Or start one from here"</button>
        </Empty>
    }
    .into_any()
}

#[component]
fn Search(query: RwSignal<String>, filter: RwSignal<usize>) -> impl IntoView {
    let input = NodeRef::<Input>::new();
    Effect::new(move || _ = input.get().map(|input| input.focus()));
    let buttons = FILTERS.iter().enumerate().map(|(index, (name, _))| {
        view! { <button class="key" aria-pressed=move || (filter.get() == index).to_string() on:click=move |_| filter.set(index)>{*name}</button> }
    });
    view! {
        <search class="filters">
            <label class="field">
                {icon("search")}
                <input type="search" node_ref=input aria-label="Search panes" placeholder="Name, task or folder" on:input=move |event| query.set(event_target_value(&event)) />
            </label>
            <div class="filter-buttons">{buttons.collect_view()}</div>
        </search>
    }
}

/// On a phone with many panes, those at rest are folded away, unless the project has no others.
#[component]
fn Project(
    name: String,
    projects: Memo<Projects>,
    may_fold: Memo<bool>,
    opened: Memo<Option<PaneId>>,
) -> impl IntoView {
    let title = if name.is_empty() { "Other".to_owned() } else { name.clone() };
    let rows = Memo::new(move |_| projects.read().get(&name).cloned().unwrap_or_default());
    let foldable = Memo::new(move |_| {
        let resting = rows.read().iter().filter(|(rank, _)| *rank == Rank::AtRest).count();
        if may_fold.get() && resting < rows.read().len() { resting } else { 0 }
    });
    let previews = Previews::follow();
    let is_unfolded = RwSignal::new(false);
    let ids = move |folded: bool| {
        let rows = rows.get();
        let (always, rest) = rows.split_at(rows.len().saturating_sub(foldable.get()));
        (if folded { rest } else { always }).iter().map(|(_, id)| id.clone()).collect::<Vec<_>>()
    };
    let row = move |id: PaneId| {
        let own = id.clone();
        let is_current = Signal::derive(move || opened.read().as_ref() == Some(&own));
        // A row has room for one port. The pane's page has them all, and an agent's row says how its work stands.
        let own = id.clone();
        let ports = Memo::new(move |_| {
            previews
                .ports_of(|card| card.id == own && !card.is_agent() && !card.needs_user())
                .into_iter()
                .take(1)
                .collect()
        });
        card::row_with(id, Place::UnderItsProject, is_current, Callback::new(|()| None), previews.buttons(ports))
    };
    view! {
        <div class="section-head">
            <h2 class="section-title project clip">{title}</h2>
            <Show when=move || { foldable.get() > 0 }>
                <button class="link-button phone-only" aria-expanded=move || is_unfolded.get().to_string() on:click=move |_| is_unfolded.set(!is_unfolded.get())>
                    {foldable}" at rest"{icon("next")}
                </button>
            </Show>
        </div>
        <div class="card project-panes">
            <ul class="rows"><For each=move || ids(false) key=PaneId::clone children=row /></ul>
            <ul class="rows" class:desktop-only=move || !is_unfolded.get()><For each=move || ids(true) key=PaneId::clone children=row /></ul>
        </div>
    }
}
