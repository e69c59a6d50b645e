//! A pane's card, and the parts of it that other views show too.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{
    Card, Details, ModeKind, PaneState, ReadBy, Task, TaskStatus, WaitingOn, WorkOutcome, format_duration, plural,
};

use crate::ui::{age, icon, tile};

/// A card with more tasks shows only those around the current one.
const TASKS_ON_A_CARD: usize = 5;

/// Returns whether one line says enough about this card.
pub fn is_compact(card: &Card) -> bool {
    card.muted || card.state == PaneState::Idle && card.failure().is_none() && card.outcome != Some(WorkOutcome::Failed)
}

pub fn full(card: &Card) -> AnyView {
    let ask = card.ask.as_ref().map(|ask| {
        view! { <div class="pane-ask"><span class="clip grow">{ask.prompt.clone()}</span>{(!card.lost).then(|| ("Answer", icon("next")))}</div> }
    });
    let at_work = card.ask.is_none();
    view! {
        <div class="pane-head">
            {mark(card)}<b class="clip">{card.label.clone()}</b>{host(card)}{mode(&card.details)}<span class="grow"></span>{state(card)}
        </div>
        <h3 class="pane-headline">{card.headline.clone()}</h3>
        {at_work.then(|| (subline(card), chips(&card.details), tasks(&card.details.tasks, TASKS_ON_A_CARD)))}
        {card.reader_note.as_ref().and_then(|note| note.read_at).map(|at| view! { <p class="pane-stale meta">{icon("clock")}"Last read: "{age(at)}</p> })}
        {ask}
    }
    .into_any()
}

pub fn compact(card: &Card) -> AnyView {
    let sign = match card.state {
        _ if card.lost => {
            Some(view! { <span class="state" role="img" aria-label="Out of reach">{icon("refused")}</span> })
        }
        _ if card.muted => Some(view! { <span class="state" role="img" aria-label="Muted">{icon("muted")}</span> }),
        PaneState::Idle => None,
        PaneState::Running => {
            Some(view! { <span class="state" role="img" aria-label="Running">{icon("running")}</span> })
        }
        PaneState::Waiting => {
            Some(view! { <span class="state" role="img" aria-label="Waiting">{icon("clock")}</span> })
        }
    };
    view! {
        {mark(card)}
        <span class="row-text"><b class="clip">{card.label.clone()}</b>{host(card)}<span class="meta clip">{card.headline.clone()}</span></span>
        {sign}
        <span class="meta">{age(card.since)}</span>
    }
    .into_any()
}

pub fn mark(card: &Card) -> AnyView {
    tile("tile is-small", &card.tool_mark, &card.tool_name)
}

pub fn state(card: &Card) -> AnyView {
    let plain =
        |class: &'static str, name, text: String| view! { <span class=class>{icon(name)}{text}</span> }.into_any();
    match (card.state, card.waiting_on, card.failure()) {
        _ if card.lost => lost(),
        (_, Some(WaitingOn::User), _) => needs_you(card.since),
        (PaneState::Waiting, ..) => {
            view! { <span class="state">{icon("clock")}"Waiting "{age(card.since)}</span> }.into_any()
        }
        (PaneState::Running, ..) => plain("state", "running", "Running".into()),
        (_, _, Some(status)) => plain("state is-failed", "failed", format!("Exit {status}")),
        _ if card.outcome == Some(WorkOutcome::Failed) => plain("state is-failed", "failed", "Failed".into()),
        _ if card.dead => plain("state", "stop", "Ended".into()),
        _ => plain("state", outcome_sign(card).0, "Idle".into()),
    }
}

/// Gives the icon and the words for how a pane's work has ended. Only evidence of success earns a tick.
pub fn outcome_sign(card: &Card) -> (&'static str, &'static str) {
    match card.outcome {
        Some(WorkOutcome::Done) => ("done", "Done: "),
        Some(WorkOutcome::Failed) => ("failed", "Failed: "),
        Some(WorkOutcome::Stopped) => ("stop", "Stopped: "),
        None => ("todo", "At rest: "),
    }
}

pub fn host(card: &Card) -> Option<AnyView> {
    Some(view! { <span class="host">{icon("host")}{card.host.clone()?}</span> }.into_any())
}

pub fn lost() -> AnyView {
    view! { <span class="state">{icon("refused")}"Out of reach"</span> }.into_any()
}

pub fn needs_you(since: perch_protocol::Timestamp) -> AnyView {
    view! { <span class="state is-needs">{icon("needs")}<span class="hidden-label">"Needs you: "</span>{age(since)}</span> }.into_any()
}

pub fn mode(details: &Details) -> Option<AnyView> {
    let (class, name, text) = match details.mode.as_ref()?.kind {
        ModeKind::Normal => return None,
        ModeKind::Plan => ("mode is-plan", "plan", "Plan"),
        ModeKind::AcceptEdits => ("mode is-edits", "edit", "Accept edits"),
        ModeKind::Bypass => ("mode is-bypass", "warn", "Bypass"),
    };
    Some(view! { <span class=class>{icon(name)}{text}</span> }.into_any())
}

/// Shows the verb, the elapsed time and the tokens. For a shell, it shows the command and how long it ran.
pub fn subline(card: &Card) -> Option<AnyView> {
    let details = &card.details;
    let command = card.command.as_ref();
    let named_command = command.filter(|command| card.read_by != ReadBy::Shape && !command.text.is_empty());
    let lead = details.verb.clone().or_else(|| named_command.map(|command| command.text.clone()));
    let rest = [
        details.elapsed.clone(),
        details.tokens.as_ref().map(|tokens| format!("{tokens} tokens")),
        command
            .and_then(|command| command.ran_secs)
            .map(|secs| format!("ran {}", format_duration(Duration::from_secs(secs)))),
        command.and_then(|command| command.exit_status).filter(|status| *status == 0).map(|_| "exit 0".to_owned()),
    ];
    let rest = rest.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let rest = if lead.is_some() && !rest.is_empty() { format!(" · {rest}") } else { rest };
    (lead.is_some() || !rest.is_empty())
        .then(|| view! { <p class="pane-subline clip"><b>{lead}</b>{rest}</p> }.into_any())
}

pub fn chips(details: &Details) -> Option<AnyView> {
    let chip = |text: String| view! { <li>{text}</li> }.into_any();
    let context = details.context_used.map(|used| {
        view! { <li><progress class="meter" max="100" value=used aria-hidden="true"></progress>{format!("{used}% ctx")}</li> }.into_any()
    });
    let agents = (!details.subagents.is_empty()).then(|| plural(details.subagents.len(), "agent"));
    let chips: Vec<AnyView> =
        [details.model.clone().map(chip), context, details.cost.clone().map(chip), agents.map(chip)]
            .into_iter()
            .flatten()
            .collect();
    (!chips.is_empty()).then(|| view! { <ul class="chips">{chips}</ul> }.into_any())
}

pub fn tasks(tasks: &[Task], at_most: usize) -> Option<AnyView> {
    let is_done = |task: &Task| task.status == TaskStatus::Done;
    let next = tasks.iter().position(|task| !is_done(task)).unwrap_or(tasks.len());
    let skipped = next.saturating_sub(2).min(tasks.len().saturating_sub(at_most));
    let steps = tasks.iter().skip(skipped).take(at_most).map(|task| {
        let (name, spoken) = match task.status {
            TaskStatus::Done => ("done", "Done: "),
            TaskStatus::Doing => ("running", "Now: "),
            TaskStatus::Todo => ("todo", "To do: "),
        };
        view! {
            <li class:is-done=is_done(task) aria-current=(task.status == TaskStatus::Doing).then_some("step")>
                {icon(name)}<span class="hidden-label">{spoken}</span>{task.text.clone()}
            </li>
        }
    });
    let segments = tasks.iter().map(|task| view! { <i class:is-done=is_done(task)></i> });
    let progress = format!("{} of {}", tasks.iter().filter(|task| is_done(task)).count(), plural(tasks.len(), "task"));
    (!tasks.is_empty()).then(|| {
        view! {
            <div class="tasks">
                <div class="tasks-head">{progress}<span class="segments" aria-hidden="true">{segments.collect_view()}</span></div>
                <ol class="steps">{steps.collect_view()}</ol>
            </div>
        }
        .into_any()
    })
}
