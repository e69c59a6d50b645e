//! The part of the inbox under the asks: what has finished unseen, and what is at work.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Card, PaneId, PaneState, WorkOutcome};

use crate::api;
use crate::panes::card;
use crate::panes::send::{SendStatus, Sender};
use crate::routes::{chat_href, pane_href};
use crate::state::use_live;
use crate::ui::{Field, age, icon, perch_tile, tile};

fn panes_where(test: impl Fn(&Card) -> bool + Send + Sync + 'static) -> Memo<Vec<PaneId>> {
    let cards = use_live().cards;
    Memo::new(move |_| {
        cards.read().iter().filter(|card| !card.muted && test(card)).map(|card| card.id.clone()).collect()
    })
}

#[component]
pub fn Finished() -> impl IntoView {
    // Typing to a pane marks it as seen, but its card stays until the reply is known to have arrived.
    let replying = RwSignal::new(BTreeSet::new());
    let ids = panes_where(move |card| card.unseen.is_some() || replying.read().contains(&card.id));
    view! {
        <Show when=move || !ids.read().is_empty()>
            <h2 class="section-title">"Finished "<span class="meta">{move || ids.read().len()}</span></h2>
            <div class="stack"><For each=move || ids.get() key=PaneId::clone let:id><FinishedCard id replying /></For></div>
        </Show>
    }
}

#[component]
fn FinishedCard(id: PaneId, replying: RwSignal<BTreeSet<PaneId>>) -> impl IntoView {
    let own = StoredValue::new(id);
    let card = use_live().card(move || Some(own.get_value()));
    let sender = Sender::new(card);
    Effect::new(move || {
        let id = own.get_value();
        let mut replying = replying.write();
        _ = if sender.is_unsettled() { replying.insert(id) } else { replying.remove(&id) };
    });
    let head = move || {
        let card = card.get()?;
        let (sign, spoken) = card::outcome_sign(&card);
        Some(view! {
            <a class="ask-source" href=pane_href(&card.id)>
                {tile("tile", &card.tool_mark, &card.tool_name)}
                <span class="grow"><span class="ask-name"><b class="clip">{card.label.clone()}</b>{card::host(&card)}</span><span class="meta clip">{card.headline.clone()}</span></span>
            </a>
            <span class="state" class:is-failed=card.outcome == Some(WorkOutcome::Failed)>{icon(sign)}<span class="hidden-label">{spoken}</span>{card.unseen.map(|rest| age(rest.at))}</span>
        })
    };
    let message =
        move || Some(view! { <p class="last-message" tabindex="0">{card.get()?.details.last_message.clone()?}</p> });
    let prompt = Signal::derive(move || format!("Reply to {}", card.read().as_ref().map_or("", |card| &card.label)));
    let dismiss = move |_| {
        let pane = own.get_value();
        sender.report(None);
        spawn_local(async move { _ = api::panes::seen(pane, false).await });
    };
    view! {
        <article class="card ask is-finished">
            <header class="ask-head">{head}</header>
            {message}
            <SendStatus sender />
            <div class="entry">
                <Field draft=sender.draft label=prompt placeholder=prompt on_enter=Callback::new(move |()| sender.send()) verbatim=true />
                <button class="icon-button is-send" aria-label="Send" disabled=move || !sender.can_send() on:click=move |_| sender.send()>{icon("send")}</button>
                <button class="icon-button" aria-label="Dismiss" on:click=dismiss>{icon("close")}</button>
            </div>
        </article>
    }
}

#[component]
pub fn Working() -> impl IntoView {
    let live = use_live();
    let panes = panes_where(|card| card.state != PaneState::Idle && !card.needs_user());
    let chats = Memo::new(move |_| {
        live.chats
            .read()
            .iter()
            .filter(|chat| chat.running && !live.is_asked_by(&chat.id))
            .map(|chat| (chat.id.clone(), chat.title.clone()))
            .collect::<Vec<_>>()
    });
    let count = move || panes.read().len() + chats.read().len();
    let pane_row = move |id: PaneId| {
        let address = pane_href(&id);
        let card = live.card(move || Some(id.clone()));
        view! { <li><a class="row" href=address>{move || card.read().as_deref().map(card::compact)}</a></li> }
    };
    let chat_row = |(id, title)| {
        view! {
            <li>
                <a class="row" href=chat_href(&id)>
                    {perch_tile("tile is-small")}
                    <span class="row-text"><b class="clip">{title}</b></span>
                    <span class="state" role="img" aria-label="Running">{icon("running")}</span>
                </a>
            </li>
        }
    };
    view! {
        <Show when=move || { count() > 0 }>
            <h2 class="section-title">"Working now "<span class="meta">{count}</span></h2>
            <ul class="card rows working">
                <For each=move || panes.get() key=PaneId::clone children=pane_row />
                {move || chats.get().into_iter().map(chat_row).collect_view()}
            </ul>
        </Show>
    }
}
