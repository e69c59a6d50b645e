use leptos::html::Input;
use leptos::prelude::*;
use perch_protocol::{Card, PaneId, PaneState, ReaderUsage, TmuxStatus, plural, short_count};

use super::card;
use super::earlier::Earlier;
use super::new::NewPane;
use crate::hosts;
use crate::routes::pane_href;
use crate::state::use_live;
use crate::ui::{Empty, icon, loading, problem};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    NeedsYou,
    Waiting,
    Running,
    Idle,
    Muted,
}

impl Group {
    const ALL: [(Self, &str); 5] = [
        (Self::NeedsYou, "Needs you"),
        (Self::Waiting, "Waiting on something else"),
        (Self::Running, "Running"),
        (Self::Idle, "Idle"),
        (Self::Muted, "Muted"),
    ];

    fn of(card: &Card) -> Self {
        match card.state {
            _ if card.muted => Self::Muted,
            _ if card.needs_user() => Self::NeedsYou,
            PaneState::Waiting => Self::Waiting,
            PaneState::Running => Self::Running,
            PaneState::Idle => Self::Idle,
        }
    }
}

type Filter = (&'static str, fn(&Card) -> bool);

const FILTERS: [Filter; 4] = [
    ("All", |_| true),
    ("Active", |card| card.state != PaneState::Idle),
    ("Agents", Card::is_agent),
    ("Shells", |card| !card.is_agent()),
];

fn matches(card: &Card, query: &str) -> bool {
    let text = [&card.label, &card.headline, &card.tool_name, &card.place, &card.folder, &card.tmux_pane]
        .map(String::as_str)
        .join(" ");
    let [host, branch] = [&card.host, &card.branch].map(|name| name.as_deref().unwrap_or_default());
    let text = format!("{text} {host} {} {branch}", card.project).to_lowercase();
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

#[component]
pub fn PaneList(target: Memo<Option<PaneId>>) -> impl IntoView {
    let live = use_live();
    let searching = RwSignal::new(false);
    let query = RwSignal::new(String::new());
    let filter = RwSignal::new(0);
    let host = hosts::chosen();
    let is_adding = RwSignal::new(false);
    let shows_earlier = RwSignal::new(false);
    let shown = Memo::new(move |_| {
        let query = query.read();
        let keep = FILTERS[filter.get()].1;
        let cards = live.cards.read();
        let kept = cards.iter().filter(|card| {
            keep(card) && matches(card, &query) && host.read().as_ref().is_none_or(|host| hosts::is_on(card, host))
        });
        kept.map(|card| (Group::of(card), card::is_compact(card), card.id.clone())).collect::<Vec<_>>()
    });
    let toggle_search = move |_| {
        searching.update(|searching| *searching = !*searching);
        query.write().clear();
        filter.set(0);
    };
    let groups = Group::ALL.map(|(group, title)| {
        let ids = move |compact| {
            Memo::new(move |_| {
                shown
                    .read()
                    .iter()
                    .filter(|(of, is_compact, _)| (*of, *is_compact) == (group, compact))
                    .map(|(.., id)| id.clone())
                    .collect::<Vec<_>>()
            })
        };
        view! { <CardGroup title urgent=group == Group::NeedsYou full=ids(false) compact=ids(true) target /> }
    });
    let status = move || {
        match live.tmux.get() {
        TmuxStatus::Starting => loading("the panes"),
        TmuxStatus::Watching => {
            (shown.read().is_empty()).then(|| view! { <Empty title="No pane matches" /> }).into_any()
        }
        TmuxStatus::Failed { reason } => problem(format!("{reason} Perch keeps trying.")),
        TmuxStatus::NotRunning { .. } if !live.cards.read().is_empty() => ().into_any(),
        TmuxStatus::NotRunning { start_with } => view! {
            <Empty title="tmux is not running">
                <p>"Start it on this machine, and run an agent or anything else in it. Its panes will appear here."</p>
                <pre class="code command">{start_with}</pre>
                <button class="button is-primary" on:click=move |_| is_adding.set(true)>"Or start one from here"</button>
            </Empty>
        }
        .into_any(),
    }
    };
    let count = move || match (host.get(), live.hosts.read().len()) {
        (Some(host), _) => {
            format!("{} on {}", shown.read().len(), if host.is_empty() { "this machine" } else { &host })
        }
        (None, 0) => plural(live.cards.read().len(), "pane"),
        (None, others) => format!("{} on {} hosts", live.cards.read().len(), others + 1),
    };
    let troubles = move || live.hosts.read().iter().map(hosts::trouble).collect_view();
    view! {
        <section class="list" aria-label="Panes">
            <header class="bar">
                <div class="bar-title"><h1>"Panes"</h1><span class="meta clip">{count}</span></div>
                <button class="icon-button" aria-label="Earlier sessions" on:click=move |_| shows_earlier.set(true)>{icon("clock")}</button>
                <button class="icon-button" aria-label="New pane" on:click=move |_| is_adding.set(true)>{icon("plus")}</button>
                <button class="icon-button" aria-label="Filter panes" aria-expanded=move || searching.get().to_string() on:click=toggle_search>
                    {move || icon(if searching.get() { "close" } else { "search" })}
                </button>
            </header>
            <Show when=move || searching.get()><Search query filter /></Show>
            <div class="scroll">{troubles}{status}{groups}{move || reader_line(&live.reader.read())}</div>
            <Show when=move || is_adding.get()><NewPane on_close=Callback::new(move |()| is_adding.set(false)) /></Show>
            <Show when=move || shows_earlier.get()><Earlier on_close=Callback::new(move |()| shows_earlier.set(false)) /></Show>
        </section>
    }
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

#[component]
fn CardGroup(
    title: &'static str,
    urgent: bool,
    full: Memo<Vec<PaneId>>,
    compact: Memo<Vec<PaneId>>,
    target: Memo<Option<PaneId>>,
) -> impl IntoView {
    let count = move || full.read().len() + compact.read().len();
    let class = if urgent { "card pane is-needs" } else { "card pane" };
    view! {
        <Show when=move || { count() > 0 }>
            <h2 class="section-title" class:is-needs=urgent>{title}" "<span class="meta">{count}</span></h2>
            <div class="stack">
                <For each=move || full.get() key=PaneId::clone let:id>{link(id, class, card::full, target)}</For>
                <Show when=move || !compact.read().is_empty()>
                    <ul class="card rows">
                        <For each=move || compact.get() key=PaneId::clone let:id><li>{link(id, "row", card::compact, target)}</li></For>
                    </ul>
                </Show>
            </div>
        </Show>
    }
}

fn link(id: PaneId, class: &'static str, draw: fn(&Card) -> AnyView, target: Memo<Option<PaneId>>) -> impl IntoView {
    let address = pane_href(&id);
    let own = id.clone();
    let card = use_live().card(move || Some(id.clone()));
    view! {
        <a class=class class:is-lost=move || card.read().as_ref().is_some_and(|card| card.lost) href=address aria-current=move || (target.read().as_ref() == Some(&own)).then_some("true")>
            {move || card.read().as_deref().map(draw)}
        </a>
    }
}

fn reader_line(usage: &ReaderUsage) -> AnyView {
    let text = match &usage.model {
        None => "Read from layout and agents' records. No screen goes to a model.".to_owned(),
        Some(model) => {
            let millis = usage.cost.map(|cost| (cost * 1000.0).round() as u64);
            let cost = millis.map(|millis| format!(" · ${}.{:03}", millis / 1000, millis % 1000)).unwrap_or_default();
            let spent =
                if usage.over_budget { " · Budget spent: reading from layout alone until midnight UTC" } else { "" };
            format!(
                "Read by {model} · {} of {} reads today · {} tokens{cost}{spent}",
                usage.reads,
                usage.daily_reads,
                short_count(usage.tokens)
            )
        }
    };
    view! { <p class="reader-line meta">{text}</p> }.into_any()
}
