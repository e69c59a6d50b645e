//! The foot of a pane's page: its own ask, what waits to be typed, and the ways to type.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{Ask, AskId, AskKind, Card, Held};

use super::composer::Composer;
use super::keys::{DirectField, KeyRow, Keyboard};
use super::limit::Limit;
use super::mode::StatusLine;
use crate::api;
use crate::ask::AskBody;
use crate::state::{Answers, use_live};
use crate::ui::{Deed, icon};

#[component]
pub fn Dock(card: Memo<Option<Arc<Card>>>, keyboard: Keyboard, on_terminal: Memo<bool>) -> impl IntoView {
    let is_direct = Memo::new(move |_| on_terminal.get() && keyboard.is_direct.get());
    // A reader model may find these on the screen of an agent that Perch does not know for one.
    let has_status = Memo::new(move |_| {
        card.read()
            .as_ref()
            .is_some_and(|card| card.is_agent() || card.details.mode.is_some() || card.details.model.is_some())
    });
    let switch = move || {
        let button = move |direct: bool, name: &'static str| {
            view! { <button aria-pressed=move || (is_direct.get() == direct).to_string() on:click=move |_| keyboard.is_direct.set(direct)>{name}</button> }
        };
        on_terminal.get().then(|| view! { <div class="switch" role="group" aria-label="How to type">{button(false, "Message")}{button(true, "Keys")}</div> })
    };
    view! {
        <PinnedAsks card on_terminal />
        <div class="dock" class:is-on-terminal=on_terminal class:is-direct=is_direct role="group" aria-label="Type into a pane">
            <Limit card />
            <HeldMessages card />
            {keyboard.queue.failure()}
            <Composer card keyboard on_terminal>
                {switch}
                <Show when=move || is_direct.get()><DirectField keyboard /></Show>
            </Composer>
            <Show when=move || on_terminal.get()><KeyRow keyboard /></Show>
            <Show when=move || has_status.get() && !on_terminal.get()><StatusLine card /></Show>
        </div>
    }
}

#[component]
fn PinnedAsks(card: Memo<Option<Arc<Card>>>, on_terminal: Memo<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    // The composer answers a question in prose, and the terminal's own keys a program that offers no options.
    let is_answered_below = move |ask: &Ask| {
        let is_agent = card.read().as_ref().is_some_and(|card| card.is_agent());
        is_agent && ask.is_open_question() || on_terminal.get() && ask.kind == AskKind::Picker && ask.options.is_empty()
    };
    let asks = Memo::new(move |_| {
        let pane = card.read().as_ref().map(|card| card.id.clone());
        let shown = answers.shown.read();
        let own = shown.iter().filter(|ask| ask.pane.is_some() && ask.pane == pane);
        own.map(|ask| (ask.id.clone(), is_answered_below(ask))).collect::<Vec<_>>()
    });
    let pinned = move |(id, in_one_line): (AskId, bool)| {
        if !in_one_line {
            return view! { <div class="ask is-pinned"><AskBody id /></div> }.into_any();
        }
        let ask = answers.ask(id);
        view! { <p class="pinned-line">{icon("question")}<span>{move || ask.get().map(|ask| ask.prompt)}</span></p> }
            .into_any()
    };
    view! { <div class="pinned" role="group" aria-label="This pane asks"><For each=move || asks.get() key=Clone::clone children=pinned /></div> }
}

#[component]
fn HeldMessages(card: Memo<Option<Arc<Card>>>) -> impl IntoView {
    let inbox = use_live().inbox;
    let deed = Deed::new();
    let held = move || {
        let pane = card.read().as_ref().map(|card| card.id.clone());
        let is_shown = |held: &&Held| Some(&held.pane) == pane.as_ref() && held.until.is_none();
        inbox.read().held.iter().filter(is_shown).cloned().collect::<Vec<_>>()
    };
    let row = move |Held { id, text, .. }| {
        view! {
            <div class="held">
                <span class="state">{icon("clock")}"Held until it rests"</span>
                <span class="clip grow">{text}</span>
                <button class="icon-button" aria-label="Cancel the held message" disabled=move || deed.is_blocked() on:click=move |_| deed.run(api::panes::cancel_held(id))>
                    {icon("close")}
                </button>
            </div>
        }
    };
    view! { <For each=held key=|held| held.id children=row />{deed.failure()} }
}
