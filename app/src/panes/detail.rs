//! One pane's page: a header, three tabs, and the dock.

use std::sync::Arc;

use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use perch_protocol::{Card, PaneId, RecordStatus, Workplace};

use super::card;
use super::conversation::ConversationTab;
use super::dock::Dock;
use super::history::HistoryTab;
use super::keys::Keyboard;
use super::menu::Menu;
use super::terminal::Terminal;
use crate::changes::{ChangesColumn, ChangesTab, Repository};
use crate::files::FilesSheet;
use crate::previews::Previews;
use crate::state::use_live;
use crate::ui::{self, Empty, back};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    /// This is the conversation, or the history of a pane that has none.
    Story,
    Terminal,
    Changes,
}

#[component]
pub fn PaneDetail(card: Memo<Option<Arc<Card>>>, is_open: Signal<bool>) -> impl IntoView {
    let id = Memo::new(move |_| card.read().as_ref().map(|card| card.id.clone()));
    let without = move || {
        match (id.read().is_some(), is_open.get()) {
        (true, _) => ().into_any(),
        (false, true) => view! { <Empty title="This pane has closed"><a class="button" href="/panes">"Back to the panes"</a></Empty> }.into_any(),
        (false, false) => view! { <Empty title="No pane chosen"><p>"Choose one to read it and type into it."</p></Empty> }.into_any(),
    }
    };
    view! {
        <section class="detail" aria-label="Selected pane">
            <For each=move || id.get() key=PaneId::clone let:id><Pane id /></For>
            {without}
        </section>
    }
}

#[component]
fn Pane(id: PaneId) -> impl IntoView {
    let own = id.clone();
    let card = use_live().card(move || Some(own.clone()));
    let present = Signal::derive(move || card.get().unwrap_or_default());
    // A pane that has just closed is not asked about.
    let activity = Memo::new(move |last: Option<&Option<_>>| {
        card.get().map(|card| (card.state, card.since, card.cwd.clone(), card.lost)).or_else(|| last?.clone())
    });
    let repository = Repository::follow(Workplace::Pane(id.clone()), move || activity.with(|_| ()));
    let of = Workplace::Pane(id.clone());
    let previews = Previews::follow();
    let ports = Memo::new(move |_| previews.ports_of(|card| card.id == id));
    let has_conversation = Memo::new(move |_| present.read().record == Some(RecordStatus::Read));
    let query = use_query_map();
    let wants_terminal = move || query.read().get_str("tab") == Some("terminal");
    // A pane opens on its conversation, where it has one. The tab never changes under somebody who is using another.
    let tab = RwSignal::new(if untrack(move || has_conversation.get() && !wants_terminal()) {
        Tab::Story
    } else {
        Tab::Terminal
    });
    Effect::new(move || {
        if wants_terminal() {
            tab.set(Tab::Terminal);
        }
    });
    let keyboard = Keyboard::new(card);

    let story = move || if has_conversation.get() { "Conversation" } else { "History" };
    let names =
        [(Tab::Story, story.into_any()), (Tab::Terminal, "Terminal".into_any()), (Tab::Changes, repository.tab())];
    let shown = Memo::new(move |_| (tab.get(), tab.get() == Tab::Story && has_conversation.get()));
    let panel = move || {
        match shown.get() {
        (Tab::Story, true) => view! { <ConversationTab card=present keyboard /> }.into_any(),
        (Tab::Story, false) => view! { <div class="scroll panel" tabindex="0" role="region" aria-label="History"><HistoryTab card=present /></div> }.into_any(),
        (Tab::Terminal, _) => view! { <Terminal card keyboard /> }.into_any(),
        (Tab::Changes, _) => view! { <ChangesTab repository /> }.into_any(),
    }
    };
    view! {
        <header class="bar pane-bar">
            {back("/panes", "Back to panes")}
            {move || card::heading(&present.read())}
            <Menu card=present keyboard in_worktree=Signal::derive(move || repository.is_worktree()) />
        </header>
        <div class="tabs" role="radiogroup" aria-label="View">{names.map(|(value, name)| ui::tab(tab, value, name))}</div>
        <Show when=move || !ports.read().is_empty() && tab.get() != Tab::Changes>
            <div class="pane-ports">{previews.buttons(ports)}</div>
        </Show>
        {panel}
        <FilesSheet of />
        <Dock card keyboard on_terminal=Memo::new(move |_| tab.get() == Tab::Terminal) />
        <ChangesColumn repository is_in_tab=Signal::derive(move || tab.get() == Tab::Changes) />
    }
}
