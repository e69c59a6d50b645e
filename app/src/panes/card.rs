//! How a pane is named, and how its state is shown, wherever it appears.

use leptos::prelude::*;
use perch_protocol::{Card, ModeKind, PaneId, PaneState, TaskStatus, Timestamp, WorkOutcome, plural};

use crate::routes::pane_href;
use crate::state::use_live;
use crate::ui::{age, icon, moment, tile, two_lines};

/// Where a row stands, which decides how much it has to say of its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    UnderItsProject,
}

pub fn row(id: PaneId, place: Place, is_current: Signal<bool>) -> AnyView {
    row_with(id, place, is_current, Callback::new(|()| None), ().into_any())
}

/// `last_fact` is added to those under the pane's name, and `aside` stands beside the link.
pub fn row_with(
    id: PaneId,
    place: Place,
    is_current: Signal<bool>,
    last_fact: Callback<(), Option<AnyView>>,
    aside: AnyView,
) -> AnyView {
    let address = pane_href(&id);
    let card = use_live().card(move || Some(id.clone()));
    let is = move |test: fn(&Card) -> bool| move || card.read().as_deref().is_some_and(test);
    let inside = move || {
        let card = card.get()?;
        let mut facts = place_of(&card, place);
        if place == Place::UnderItsProject {
            facts.extend(remark(&card));
        }
        facts.extend(last_fact.run(()));
        Some((two_lines(mark(&card), &card.task, joined(facts)), stops_asking(&card), status(&card)))
    };
    view! {
        <li>
            <a
                class="row pane-row"
                class:is-needs=is(|card| card.needs_user() && !card.asks_in_prose() && !card.muted)
                class:is-lost=is(|card| card.lost)
                href=address
                aria-current=move || is_current.get().then_some("true")
                data-label=move || card.read().as_ref().map(|card| card.label.clone())
            >
                {inside}
            </a>
            {aside}
        </li>
    }
    .into_any()
}

pub fn name(card: &Card) -> AnyView {
    two_lines(mark(card), &card.task, joined(place_of(card, Place::Anywhere)))
}

/// Names the pane at the top of a page.
pub fn heading(card: &Card) -> AnyView {
    let (class, sign, words) = standing(card);
    view! {
        {mark(card)}
        <div class="two-lines">
            <h1 class="clip page-name">{card.task.clone()}</h1>
            <span class="meta heading-facts"><span class="clip">{joined(place_of(card, Place::Anywhere))}</span>{worded(class, sign, words.into_any())}</span>
        </div>
    }
    .into_any()
}

fn mark(card: &Card) -> AnyView {
    tile("tile", &card.tool_mark, &card.tool_name)
}

fn joined(facts: Vec<AnyView>) -> AnyView {
    facts.into_iter().map(|fact| view! { <span class="fact">{fact}</span> }).collect_view().into_any()
}

fn place_of(card: &Card, place: Place) -> Vec<AnyView> {
    let project = (place == Place::Anywhere).then_some(&card.project);
    // A name that somebody gave its window tells two panes with the same task apart.
    let said = [Some(&card.tool), Some(&card.tool_name), Some(&card.project), card.branch.as_ref()];
    let label = Some(&card.label).filter(|label| !card.task.starts_with(*label) && !said.contains(&Some(*label)));
    let words = [label, project, card.branch.as_ref()].into_iter().flatten().filter(|word| !word.is_empty());
    let host = card.host.clone().map(|host| view! { <span class="host">{icon("host")}{host}</span> }.into_any());
    host.into_iter().chain(words.map(|word| word.clone().into_any())).collect()
}

/// Gives the one thing that is most worth knowing beside its name.
fn remark(card: &Card) -> Option<AnyView> {
    if let Some(lifts_at) = card.limit_lifts_at {
        return Some(("Resets ", moment(lifts_at)).into_any());
    }
    let tasks = &card.details.tasks;
    let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
    let words = match &card.ask {
        _ if card.asks_in_prose() => "Asked a question".to_owned(),
        Some(ask) => ask.prompt.clone(),
        None if card.has_failed() => card.details.last_message.as_ref()?.lines().next_back()?.to_owned(),
        None if card.serves => "Server".to_owned(),
        None if done < tasks.len() => format!("{done} of {}", plural(tasks.len(), "task")),
        None if card.headline.starts_with(&card.task) => card.details.verb.clone()?,
        None => card.headline.clone(),
    };
    Some(words.into_any())
}

fn stops_asking(card: &Card) -> Option<AnyView> {
    card.details.mode.as_ref().filter(|mode| mode.kind == ModeKind::Bypass)?;
    Some(view! { <span class="mode is-bypass" role="img" aria-label="Asks for no permission" title="Asks for no permission">{icon("warn")}</span> }.into_any())
}

/// Gives the class, the sign and the words of its state. Only evidence of success earns a tick.
fn standing(card: &Card) -> (&'static str, &'static str, String) {
    let (class, sign, words) = match (card.state, card.outcome) {
        _ if card.lost => ("", "refused", "Out of reach"),
        _ if card.asks_in_prose() => ("", "question", "Asked"),
        _ if card.needs_user() => ("is-needs", "needs", "Needs you"),
        (PaneState::Waiting, _) => ("", "clock", "Waiting"),
        (PaneState::Running, _) if card.serves => ("", "live", "Serving"),
        (PaneState::Running, _) => ("", "running", "Working"),
        _ if card.limit_lifts_at.is_some() => ("is-failed", "failed", "Limit"),
        (_, Some(WorkOutcome::Failed)) => ("is-failed", "failed", "Failed"),
        (_, Some(WorkOutcome::Done)) => ("", "done", "Finished"),
        (_, Some(WorkOutcome::Stopped)) => ("", "stop", "Stopped"),
        (_, None) if card.dead => ("", "stop", "Ended"),
        (_, None) => ("", "todo", "At rest"),
    };
    let exit = card.failure().filter(|_| words == "Failed");
    (class, sign, exit.map_or_else(|| words.to_owned(), |status| format!("Exit {status}")))
}

/// Shows its state as a sign with its age. A failure is also spelled out.
pub fn status(card: &Card) -> AnyView {
    let (class, sign, words) = standing(card);
    match class {
        _ if card.lost => worded(class, sign, words.into_any()),
        _ if card.muted => timed("", "muted", format!("Muted, {words}"), card.since),
        "is-failed" => worded(class, sign, (words, " · ", age(card.since)).into_any()),
        _ => timed(class, sign, words, card.since),
    }
}

pub fn needs_you(since: Timestamp) -> AnyView {
    timed("is-needs", "needs", "Needs you".to_owned(), since)
}

fn timed(class: &'static str, sign: &'static str, spoken: String, since: Timestamp) -> AnyView {
    worded(class, sign, view! { <span class="hidden-label">{spoken}": "</span>{age(since)} }.into_any())
}

pub fn worded(class: &'static str, sign: &'static str, words: AnyView) -> AnyView {
    view! { <span class=format!("state {class}")>{icon(sign)}<span>{words}</span></span> }.into_any()
}
