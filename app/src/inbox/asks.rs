//! The inbox's asks: a card for each that blocks work, and a row for each question that ends an agent's turn.

use leptos::prelude::*;
use perch_protocol::{Ask, AskId, Card};

use super::Selection;
use crate::ask::{AskBody, Refusal, Reply};
use crate::panes::card;
use crate::routes::{chat_href, pane_href};
use crate::state::{Answers, use_live};
use crate::ui::{Deed, Draft, age, back, icon, perch_tile, section_title, tile, two_lines};
use crate::{api, ask};

/// Names who asks, as a link to them.
fn source(ask: &Ask, card: Option<&Card>) -> AnyView {
    let (href, inside) = match (card, &ask.pane, &ask.agent) {
        (Some(card), ..) => (Some(pane_href(&card.id)), card::name(card)),
        (None, Some(_), _) => (None, two_lines(tile("tile", "$", "Pane"), "A pane", "It has closed".into_any())),
        (None, None, Some(agent)) => (
            agent.session.as_ref().map(chat_href),
            two_lines(perch_tile("tile"), &agent.name, "Perch's own agent".into_any()),
        ),
        (None, None, None) => (None, two_lines(perch_tile("tile"), "A script", "Asks through perch ask".into_any())),
    };
    view! { <a class="ask-source" href=href>{inside}</a> }.into_any()
}

pub(super) fn page_header(id: AskId, way_back: Memo<String>) -> AnyView {
    let ask = expect_context::<Answers>().ask(id);
    let card = use_live().card(move || ask.read().as_ref()?.pane.clone());
    let inside = move || ask.get().map(|ask| (source(&ask, card.read().as_deref()), card::needs_you(ask.opened_at)));
    view! { <header class="bar">{move || back(way_back.get(), "Back")}<h1 class="hidden-label">"The whole ask"</h1>{inside}</header> }.into_any()
}

/// Draws the frame and the heading that a card and a row share.
fn framed(id: AskId, class: &'static str, body: AnyView) -> AnyView {
    let answers = expect_context::<Answers>();
    let Selection { current, chosen } = expect_context();
    let ask = answers.ask(id.clone());
    let card = use_live().card(move || ask.read().as_ref()?.pane.clone());
    let own = StoredValue::new(id);
    let attempt = Memo::new(move |_| answers.attempt(&own.read_value()));
    let is_stale = move || {
        attempt.read().as_ref().is_some_and(|attempt| attempt.failure.is_some()) && !answers.is_open(&own.read_value())
    };
    let is_lost = move || card.read().as_ref().is_some_and(|card| card.lost);
    let state = move || match (attempt.read().as_ref(), card.read().as_deref()) {
        (Some(attempt), _) if attempt.failure.is_none() => card::worded("", "running", "Sending".into_any()),
        _ if is_stale() && !is_lost() => card::worded("is-failed", "refused", "Not confirmed".into_any()),
        (_, Some(card)) if card.lost || card.asks_in_prose() => card::status(card),
        _ => ask.read().as_ref().map(|ask| card::needs_you(ask.opened_at)).into_any(),
    };
    let choose = move || chosen.set(Some(own.get_value()));
    view! {
        <article
            class=class
            class:is-current=move || current.read().as_ref() == Some(&*own.read_value())
            class:is-stale=is_stale
            class:is-lost=is_lost
            data-label=move || card.read().as_ref().map(|card| card.label.clone())
            on:click=move |_| choose()
            on:focusin=move |_| choose()
        >
            <header class="ask-head">{move || ask.read().as_ref().map(|ask| source(ask, card.read().as_deref()))}{state}</header>
            {body}
        </article>
    }
    .into_any()
}

#[component]
pub(super) fn AskCard(id: AskId) -> impl IntoView {
    framed(id.clone(), "card ask", view! { <AskBody id /> }.into_any())
}

#[component]
pub(super) fn Questions(ids: Memo<Vec<AskId>>) -> impl IntoView {
    view! {
        <Show when=move || !ids.read().is_empty()>
            {section_title("", "Questions", Signal::derive(move || ids.read().len()))}
            <div class="card rows"><For each=move || ids.get() key=AskId::clone children=question /></div>
        </Show>
    }
}

fn question(id: AskId) -> AnyView {
    let answers = expect_context::<Answers>();
    let current = answers.ask(id.clone());
    let Some(first) = current.get_untracked() else { return ().into_any() };
    let pane = first.pane.clone().unwrap_or_default();
    let ask = Memo::new(move |_| current.get().unwrap_or_else(|| first.clone()));
    let locked = Signal::derive(move || !answers.can_answer(&ask.read().id));
    let is_replying = RwSignal::new(false);
    Effect::new(move || is_replying.set(Draft::is_stored_for(&ask.with_untracked(ask::reply_key))));
    let deed = Deed::new();
    let dismiss = move |_| deed.run(api::panes::dismiss(pane.clone()));
    let body = view! {
        <div class="ask-line">
            <p class="grow question">{move || ask.read().prompt.clone()}</p>
            <button class="button" data-reply hidden=is_replying on:click=move |_| is_replying.set(true)>"Reply"</button>
            <button class="icon-button" aria-label="It needs no answer" disabled=move || deed.is_blocked() on:click=dismiss>{icon("close")}</button>
        </div>
        <Show when=move || is_replying.get()><Reply ask locked takes_focus=true /></Show>
        {deed.failure()}
        <Refusal id=id.clone() />
    };
    framed(id, "ask", body.into_any())
}

/// Shows how long ago something that has no card happened.
pub(super) fn failed_at(at: perch_protocol::Timestamp) -> AnyView {
    card::worded("is-failed", "failed", age(at).into_any())
}
