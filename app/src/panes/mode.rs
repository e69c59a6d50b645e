//! The slim line under an agent's composer: its mode, which a tap switches, its model, its context and its cost.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{Card, Details, ModeKind};

use crate::api;
use crate::ui::{Deed, Fetched, icon};

/// Gives a mode's class, its sign, its name, and what it means.
fn words_for(mode: ModeKind) -> (&'static str, &'static str, &'static str, &'static str) {
    match mode {
        ModeKind::Normal => ("mode", "question", "Manual", "asks each time"),
        ModeKind::AcceptEdits => ("mode is-edits", "edit", "Accept edits", "asks for commands"),
        ModeKind::Plan => ("mode is-plan", "plan", "Plan", "changes nothing"),
        ModeKind::Bypass => ("mode is-bypass", "warn", "Auto", "stops asking"),
    }
}

#[component]
pub fn StatusLine(card: Memo<Option<Arc<Card>>>) -> impl IntoView {
    let agent =
        Memo::new(move |_| card.read().as_ref().map(|card| (card.id.clone(), card.tool.clone())).unwrap_or_default());
    let details = Memo::new(move |_| card.read().as_ref().map(|card| card.details.clone()).unwrap_or_default());
    let shown = Memo::new(move |_| details.read().mode.as_ref().map(|mode| mode.kind));
    let modes = Fetched::new(move || api::panes::modes(agent.get().0));
    let deed = Deed::new();
    let choice = move |mode: ModeKind| {
        let (class, sign, name, meaning) = words_for(mode);
        let is_current = move || shown.get().unwrap_or(ModeKind::Normal) == mode;
        let switch = move |_| deed.run(api::panes::switch_mode(agent.get_untracked().0, mode));
        view! {
            <button class=format!("row {}", class.trim_start_matches("mode")) popovertarget="modes" popovertargetaction="hide" aria-pressed=move || is_current().to_string() on:click=switch>
                {icon(sign)}<span class="grow">{name}<span class="meta">" · "{meaning}</span></span>{move || is_current().then(|| icon("done"))}
            </button>
        }
    };
    let chip = move || {
        let offered = modes.get().unwrap_or_default();
        let mode = shown.get().or(offered.first().copied())?;
        let (class, sign, name, _) = words_for(mode);
        Some(match offered.is_empty() {
            true => view! { <span class=class>{icon(sign)}{name}</span> }.into_any(),
            false => view! {
                <button class=class aria-label=format!("Mode: {name}") popovertarget="modes" disabled=move || deed.is_blocked()>{icon(sign)}{name}{icon("next")}</button>
            }
            .into_any(),
        })
    };
    view! {
        {deed.failure()}
        <div class="status-line">{chip}{move || figures(&details.read())}</div>
        <div class="menu is-low" id="modes" popover="auto">{move || modes.get().unwrap_or_default().into_iter().map(choice).collect_view()}</div>
    }
}

fn figures(details: &Details) -> AnyView {
    let context = details.context_used.map(|used| {
        view! { <span><progress class="meter" max="100" value=used aria-hidden="true"></progress>{format!("{used}% context")}</span> }
    });
    let spent = details.cost.clone().or_else(|| details.tokens.as_ref().map(|tokens| format!("{tokens} tokens")));
    view! { <span class="clip">{details.model.clone()}</span>{context}<span class="end">{spent}</span> }.into_any()
}
