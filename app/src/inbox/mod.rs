//! The first screen: what needs the user, what has finished, and what is at work.

mod keyboard;
mod notices;
mod rest;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use perch_protocol::{AskId, PaneId};

use crate::ask::AskBody;
use crate::panes::history::Activity;
use crate::panes::terminal::Screen;
use crate::panes::{self, card};
use crate::routes::{Section, chat_href, pane_href};
use crate::shell::Shell;
use crate::state::{Answers, use_live};
use crate::ui::{Empty, icon, perch_tile, tile};

#[component]
pub fn InboxPage() -> impl IntoView {
    let live = use_live();
    let answers = expect_context::<Answers>();
    let params = use_params_map();
    // A notification leads to one ask, which then stands first.
    let linked = Memo::new(move |_| params.read().get("ask").map(AskId::new));
    let ids = Memo::new(move |_| {
        let (linked, others): (Vec<_>, Vec<_>) =
            answers.shown.read().iter().map(|ask| ask.id.clone()).partition(|id| linked.read().as_ref() == Some(id));
        [linked, others].concat()
    });
    let chosen = RwSignal::new(None::<AskId>);
    let current =
        Memo::new(move |_| chosen.get().filter(|id| ids.read().contains(id)).or_else(|| ids.read().first().cloned()));
    let pane = Memo::new(move |_| {
        answers.shown.read().iter().find(|ask| Some(&ask.id) == current.read().as_ref())?.pane.clone()
    });
    live.show(pane.into(), Signal::stored(None));
    Effect::new(move || keyboard::listen(ids, current, chosen));

    let was_gone = linked.read_untracked().as_ref().is_some_and(|id| !ids.read_untracked().contains(id));
    let title = move || match answers.open_count.get() {
        0 => "Inbox".to_owned(),
        1 => "1 needs you".to_owned(),
        count => format!("{count} need you"),
    };
    view! {
        <Shell section=Section::Inbox>
            <section class="list" aria-label="Inbox">
                <header class="bar">
                    <div class="bar-title"><h1>{title}</h1><span class="meta clip">{move || (ids.read().len() > 1).then_some("Oldest first")}</span></div>
                    <a class="icon-button phone-only" href="/settings" aria-label="Settings">{icon("settings")}</a>
                </header>
                <div class="scroll">
                    <Show when=move || was_gone && linked.read().as_ref().is_some_and(|id| !ids.read().contains(id))>
                        <p class="card note" role="status">"That question is no longer open."</p>
                    </Show>
                    <Show when=move || ids.read().is_empty()>
                        <Empty title="Nothing needs you"><p>"Questions and approvals from your panes and chats appear here."</p></Empty>
                    </Show>
                    <div class="stack"><For each=move || ids.get() key=AskId::clone let:id><AskCard id current chosen /></For></div>
                    <notices::Notices />
                    <rest::Finished />
                    <rest::Working />
                    <notices::SetupLink />
                </div>
                <footer class="shortcuts desktop-only">
                    <span><kbd>"J"</kbd><kbd>"K"</kbd>"move"</span>
                    <span><kbd>"1"</kbd>"–"<kbd>"9"</kbd>"answer"</span>
                    <span><kbd>"R"</kbd>"reply"</span>
                    <span><kbd>"O"</kbd>"open pane"</span>
                </footer>
            </section>
            <Context pane current />
        </Shell>
    }
}

#[component]
fn AskCard(id: AskId, current: Memo<Option<AskId>>, chosen: RwSignal<Option<AskId>>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let ask = answers.ask(id.clone());
    let card = use_live().card(move || ask.read().as_ref()?.pane.clone());
    let own = StoredValue::new(id.clone());
    let source = move || {
        let (href, mark, name, about) = match (card.read().as_deref(), ask.read().as_ref().map(|ask| &ask.pane)) {
            (Some(card), _) => (
                Some(pane_href(&card.id)),
                tile("tile", &card.tool_mark, &card.tool_name),
                card.label.clone(),
                card.headline.clone(),
            ),
            (None, Some(Some(_))) => (None, tile("tile", "$", "Pane"), "A pane".to_owned(), "It has closed".to_owned()),
            (None, _) => match ask.get().and_then(|ask| ask.agent) {
                Some(agent) => (
                    agent.session.as_ref().map(chat_href),
                    perch_tile("tile"),
                    agent.name,
                    "Perch's own agent".to_owned(),
                ),
                None => (None, perch_tile("tile"), "A script".to_owned(), "Asks through perch ask".to_owned()),
            },
        };
        view! { <a class="ask-source" href=href>{mark}<span class="grow"><span class="ask-name"><b class="clip">{name}</b>{card.read().as_deref().and_then(card::host)}</span><span class="meta clip">{about}</span></span></a> }
    };
    let attempt = Memo::new(move |_| answers.attempt(&own.read_value()));
    let is_stale = move || {
        attempt.read().as_ref().is_some_and(|attempt| attempt.failure.is_some()) && !answers.is_open(&own.read_value())
    };
    let is_lost = move || card.read().as_ref().is_some_and(|card| card.lost);
    let state = move || match attempt.read().as_ref() {
        Some(attempt) if attempt.failure.is_none() => {
            view! { <span class="state">{icon("running")}"Sending"</span> }.into_any()
        }
        _ if is_lost() => card::lost(),
        _ if is_stale() => view! { <span class="state is-failed">{icon("refused")}"Not confirmed"</span> }.into_any(),
        _ => ask.read().as_ref().map(|ask| card::needs_you(ask.opened_at)).into_any(),
    };
    let choose = move || chosen.set(Some(own.get_value()));
    view! {
        <article
            class="card ask"
            class:is-current=move || current.read().as_ref() == Some(&*own.read_value())
            class:is-stale=is_stale
            class:is-lost=is_lost
            on:click=move |_| choose()
            on:focusin=move |_| choose()
        >
            <header class="ask-head">{source}{state}</header>
            <AskBody id />
        </article>
    }
}

/// Shows, on a desktop, what led to the current ask.
#[component]
fn Context(pane: Memo<Option<PaneId>>, current: Memo<Option<AskId>>) -> impl IntoView {
    let live = use_live();
    let chat = move || {
        let session = live
            .asks
            .read()
            .iter()
            .find(|ask| Some(&ask.id) == current.read().as_ref())?
            .agent
            .as_ref()?
            .session
            .clone()?;
        let chat = live.chats.read().iter().find(|chat| chat.id == session)?.clone();
        Some(
            view! { <Empty title=chat.title><p>{chat.preview}</p><a class="button" href=chat_href(&session)>"Open the chat"{icon("open")}</a></Empty> },
        )
    };
    let card = use_live().card(move || pane.get());
    view! {
        <section class="detail" aria-label="What led here">
            {chat}
            <Show when=move || card.read().is_some()>
                <header class="bar">
                    {move || card.read().as_deref().map(panes::detail::title)}
                    <a class="button is-quiet" href=move || pane.read().as_ref().map(pane_href)>"Open pane"{icon("open")}</a>
                </header>
                <div class="scroll">
                    {move || card.read().as_deref().map(panes::detail::summary)}
                    <div class="panel">
                        <h3 class="section-title">"What led here"</h3>
                        <Activity />
                        <h3 class="section-title">"On screen now"</h3>
                        <Screen />
                    </div>
                </div>
            </Show>
        </section>
    }
}
