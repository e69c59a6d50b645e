//! The hosts: their list in the sidebar, and what is wrong with any of them.

use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use perch_protocol::{Card, HostInfo, TmuxStatus};

use crate::state::use_live;
use crate::ui::{icon, problem};

pub const OWN_HOST: &str = "This machine";

/// Returns the host to which the address narrows the list of panes. Perch's own host has an empty name.
pub fn chosen() -> Memo<Option<String>> {
    let query = use_query_map();
    Memo::new(move |_| query.read().get("host"))
}

pub fn is_on(card: &Card, host: &str) -> bool {
    card.host.as_deref().unwrap_or_default() == host
}

#[component]
pub fn HostLinks() -> impl IntoView {
    let live = use_live();
    let chosen = chosen();
    let link = move |name: &str, is_lost: bool| {
        let current = (chosen.read().as_deref() == Some(name)).then_some("true");
        let label = if name.is_empty() { OWN_HOST.to_owned() } else { name.to_owned() };
        let host = name.to_owned();
        let count = move || live.cards.read().iter().filter(|card| is_on(card, &host)).count();
        let end = if is_lost { (icon("refused"), "Lost").into_any() } else { count.into_any() };
        view! {
            <a class="nav-link" href=format!("/panes?host={name}") aria-current=current>
                {icon(if name.is_empty() { "laptop" } else { "host" })}<span class="clip">{label}</span><span class="state end">{end}</span>
            </a>
        }
    };
    move || {
        let hosts = live.hosts.get();
        let links =
            hosts.iter().map(|host| link(&host.name, matches!(host.tmux, TmuxStatus::Failed { .. }))).collect_view();
        (!hosts.is_empty()).then(
            || view! { <div class="nav-hosts desktop-only"><p class="meta">"Hosts"</p>{link("", false)}{links}</div> },
        )
    }
}

pub fn trouble(host: &HostInfo) -> AnyView {
    let note = |text: String| view! { <p class="host-note meta">{icon("host")}{text}</p> }.into_any();
    match &host.tmux {
        TmuxStatus::Watching => ().into_any(),
        TmuxStatus::Starting => note(format!("Connecting to {}…", host.name)),
        TmuxStatus::NotRunning { .. } => note(format!("tmux is not running on {}. A new pane starts it.", host.name)),
        TmuxStatus::Failed { reason } if reason.contains(&host.name) => {
            problem(format!("{reason} Perch keeps trying."))
        }
        TmuxStatus::Failed { reason } => problem(format!("{}: {reason} Perch keeps trying.", host.name)),
    }
}
