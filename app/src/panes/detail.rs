use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{Card, PaneId, ReadBy, RecordStatus, Workplace};

use super::card;
use super::conversation::ConversationTab;
use super::history::{Activity, Timeline};
use super::menu::Menu;
use super::terminal::Terminal;
use crate::ask::AskBody;
use crate::changes::{ChangesTab, Repository};
use crate::state::Answers;
use crate::ui::{self, Empty, age, back, icon};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Conversation,
    Terminal,
    Activity,
    Changes,
    Timeline,
}

#[component]
pub fn PaneDetail(card: Memo<Option<Arc<Card>>>, is_open: Signal<bool>) -> impl IntoView {
    let tab = RwSignal::new(Tab::Terminal);
    let id = Memo::new(move |_| card.read().as_ref().map(|card| card.id.clone()));
    let body = move || match id.get() {
        Some(id) => view! { <Pane id card=Signal::derive(move || card.get().unwrap_or_default()) tab /> }.into_any(),
        None if is_open.get() => view! {
            <Empty title="This pane has closed"><a class="button" href="/panes">"Back to the panes"</a></Empty>
        }
        .into_any(),
        None => {
            view! { <Empty title="No pane chosen"><p>"Choose a card to see its screen and type into it."</p></Empty> }
                .into_any()
        }
    };
    view! { <section class="detail" aria-label="Selected pane">{body}</section> }
}

#[component]
fn Pane(id: PaneId, card: Signal<Arc<Card>>, tab: RwSignal<Tab>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let asks = Memo::new(move |_| {
        let pane = Some(card.read().id.clone());
        answers.shown.read().iter().filter(|ask| ask.pane == pane).map(|ask| ask.id.clone()).collect::<Vec<_>>()
    });
    let activity = Memo::new(move |_| card.with(|card| (card.state, card.since, card.cwd.clone())));
    let repository = Repository::follow(Workplace::Pane(id), move || activity.track());
    let has_record = Memo::new(move |_| card.read().record.is_some());
    // A pane opens on its conversation, where it has one. The tab never changes under somebody who is using another.
    if card.read_untracked().record == Some(RecordStatus::Read) && tab.get_untracked() == Tab::Terminal {
        tab.set(Tab::Conversation);
    }
    Effect::new(move || {
        if !has_record.get() && tab.get() == Tab::Conversation {
            tab.set(Tab::Terminal);
        }
    });
    let conversation_tab = move || has_record.get().then(|| ui::tab(tab, Tab::Conversation, "Conversation".into_any()));
    let names = [
        (Tab::Terminal, "Terminal".into_any()),
        (Tab::Activity, "Activity".into_any()),
        (Tab::Changes, repository.tab()),
        (Tab::Timeline, "Timeline".into_any()),
    ];
    let tabs = names.map(|(value, name)| ui::tab(tab, value, name));
    let panel = move || match tab.get() {
        Tab::Conversation => view! { <ConversationTab card /> }.into_any(),
        Tab::Terminal => view! { <Terminal card /> }.into_any(),
        Tab::Activity => view! { <Activity />{move || work(&card.read())} }.into_any(),
        Tab::Changes => view! { <ChangesTab repository /> }.into_any(),
        Tab::Timeline => view! { <Timeline /> }.into_any(),
    };
    view! {
        <header class="bar">
            {back("/panes", "Back to panes")}
            {move || title(&card.read())}
            {move || card::state(&card.read())}
            <Menu card in_worktree=Signal::derive(move || repository.is_worktree()) />
        </header>
        <div class="scroll pane-body">
            {move || summary(&card.read())}
            <For each=move || asks.get() key=Clone::clone let:id><div class="card ask is-inline"><AskBody id /></div></For>
            <div class="tabs" role="radiogroup" aria-label="View">{conversation_tab}{tabs}</div>
            <div class="panel">{panel}</div>
        </div>
    }
}

pub fn title(card: &Card) -> AnyView {
    let facts = [Some(&card.tool_name), Some(&card.folder), card.branch.as_ref(), Some(&card.place)];
    let about = facts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" · ");
    view! {
        {card::mark(card)}
        <div class="bar-title"><h2 class="clip">{card.label.clone()}</h2>{card::host(card)}<span class="meta clip desktop-only">{about}</span></div>
    }
    .into_any()
}

pub fn summary(card: &Card) -> AnyView {
    let source = match card.read_by {
        ReadBy::Agent => "From the agent's own record",
        ReadBy::Model => "Read by the model",
        ReadBy::Shape => "Read from layout",
        ReadBy::Lua => "Read by an extension",
    };
    let note = card.reader_note.as_ref().map(|note| {
        view! { <p class="meta">{note.reason.clone()}{note.read_at.map(|at| (" Last read: ", age(at)))}</p> }
    });
    view! {
        <div class="summary">
            <h3>{card.headline.clone()}</h3>
            {card::subline(card)}
            <div class="summary-facts">{card::mode(&card.details)}{card::chips(&card.details)}<span class="source">{source}</span></div>
            {note}
        </div>
    }
    .into_any()
}

/// Shows the last message, the tasks and the background agents.
fn work(card: &Card) -> AnyView {
    let details = &card.details;
    let message = details.last_message.clone().map(|message| {
        view! { <h3 class="section-title">"Last message"</h3><p class="last-message">{message}</p> }
    });
    let agents = details.subagents.iter().map(|agent| {
        view! { <div class="child"><b class="child-name">{icon("fork")}{agent.name.clone()}</b><span>{agent.doing.clone()}</span></div> }
    });
    let agents = (!details.subagents.is_empty()).then(|| {
        view! {
            <h3 class="section-title">"Background agents "<span class="meta">{details.subagents.len()}</span></h3>
            <div class="children">{agents.collect_view()}</div>
        }
    });
    (message, card::tasks(&details.tasks, usize::MAX), agents).into_any()
}
