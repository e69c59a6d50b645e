//! What has failed: a pane's work, a host, a workflow or a schedule, or tmux itself with the agents in it.

use leptos::prelude::*;
use perch_protocol::{InterruptedAgent, Notice, PaneId};

use super::asks::failed_at;
use super::sorting::Sorted;
use crate::api;
use crate::panes::card;
use crate::panes::limit::Limit;
use crate::routes::{chat_href, pane_href};
use crate::state::use_live;
use crate::ui::{Deed, icon, perch_tile, section_title, tile, two_lines};

#[component]
pub(super) fn Failed(sorted: Sorted) -> impl IntoView {
    let inbox = use_live().inbox;
    let notices = move || inbox.read().notices.iter().filter(|notice| notice.is_failure).cloned().collect::<Vec<_>>();
    let interrupted = Memo::new(move |_| inbox.read().interrupted.clone());
    let count = Memo::new(move |_| sorted.failure_count());
    view! {
        <Show when=move || { count.get() > 0 }>
            {section_title("is-failed", "Failed", count.into())}
            <div class="card rows">
                {move || sorted.lost_hosts.get().into_iter().map(lost_host).collect_view()}
                <Show when=move || !interrupted.read().is_empty()><Interrupted agents=interrupted /></Show>
                <For each=move || sorted.failed.get() key=PaneId::clone children=pane />
                <For each=notices key=|notice| notice.id children=notice />
            </div>
        </Show>
    }
}

fn entry(head: AnyView, body: AnyView) -> AnyView {
    view! { <article class="ask is-failure"><header class="ask-head">{head}</header>{body}</article> }.into_any()
}

fn with_dismiss(cause: AnyView, deed: Deed, dismiss: Callback<()>) -> AnyView {
    view! {
        <div class="ask-line">
            <div class="grow">{cause}</div>
            <button class="icon-button" aria-label="Dismiss" disabled=move || deed.is_blocked() on:click=move |_| dismiss.run(())>{icon("close")}</button>
        </div>
        {deed.failure()}
    }
    .into_any()
}

fn cause(text: String) -> AnyView {
    view! { <p class="cause">{text}</p> }.into_any()
}

fn lost_host((name, reason): (String, String)) -> AnyView {
    let mark = view! { <span class="tile">{icon("host")}</span> }.into_any();
    let named = two_lines(mark, &name, "Its panes may be waiting unseen".into_any());
    let head = view! { <span class="ask-source">{named}</span>{card::worded("is-failed", "refused", "Out of reach".into_any())} };
    entry(head.into_any(), cause(format!("{reason} Perch keeps trying.")))
}

fn pane(id: PaneId) -> AnyView {
    let own = StoredValue::new(id);
    let card = use_live().card(move || Some(own.get_value()));
    let head = move || {
        card.get().map(|card| view! { <a class="ask-source" href=pane_href(&card.id)>{card::name(&card)}</a>{card::status(&card)} })
    };
    let is_on_a_limit = Memo::new(move |_| card.read().as_ref().is_some_and(|card| card.limit_lifts_at.is_some()));
    let last_words = move || {
        let card = card.get()?;
        let words = card.details.last_message.clone().unwrap_or_else(|| card.headline.clone());
        Some(if card.is_agent() { cause(words) } else { view! { <pre class="code">{words}</pre> }.into_any() })
    };
    let deed = Deed::new();
    let dismiss = Callback::new(move |()| deed.run(api::panes::dismiss(own.get_value())));
    let body = move || match is_on_a_limit.get() {
        true => view! { <Limit card /> }.into_any(),
        false => with_dismiss(last_words.into_any(), deed, dismiss),
    };
    entry(head.into_any(), body.into_any())
}

fn notice(Notice { id, at, text, chat, .. }: Notice) -> AnyView {
    let (title, reason) = text.split_once(". ").unwrap_or((&text, ""));
    let about = if chat.is_some() { "Open its chat" } else { "Perch" };
    let named = two_lines(perch_tile("tile"), title, about.into_any());
    let head = view! { <a class="ask-source is-wrapped" href=chat.as_ref().map(chat_href)>{named}</a>{failed_at(at)} };
    let deed = Deed::new();
    let dismiss = Callback::new(move |()| deed.run(api::asks::dismiss_notice(id, false)));
    entry(head.into_any(), with_dismiss(cause(reason.to_owned()), deed, dismiss))
}

#[component]
fn Interrupted(agents: Memo<Vec<InterruptedAgent>>) -> impl IntoView {
    let deed = Deed::new();
    let bring_back = move |_| {
        deed.run(async move {
            // One whose folder has gone must not keep the others from starting.
            let mut outcome = Ok(());
            for agent in agents.get_untracked() {
                let started = api::launch::resume(agent.id).await;
                outcome = outcome.and(started.map(drop));
            }
            outcome
        });
    };
    let dismiss = move |_| {
        deed.run(async move {
            for agent in agents.get_untracked() {
                api::history::dismiss(agent.id).await?;
            }
            Ok(())
        });
    };
    let row = |agent: InterruptedAgent| {
        let place = agent.host.map_or(agent.folder.clone(), |host| format!("{} on {host}", agent.folder));
        view! { <div class="ask-source">{two_lines(tile("tile", &agent.tool_mark, &agent.tool_name), &agent.task, place.into_any())}</div> }
    };
    view! {
        <article class="ask is-failure">
            <h3 class="ask-prompt">"tmux ended while these were open"</h3>
            {move || agents.get().into_iter().map(row).collect_view()}
            <div class="options">
                <button class="option" disabled=move || deed.is_blocked() on:click=bring_back>"Bring them back"</button>
                <button class="option" disabled=move || deed.is_blocked() on:click=dismiss>"Leave them in Earlier"</button>
            </div>
            {deed.failure()}
        </article>
    }
}
