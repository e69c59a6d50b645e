//! What an agent is in the middle of: its tasks and its subagents.

use leptos::prelude::*;
use perch_protocol::{Subagent, Task, TaskStatus, plural};

use crate::ui::icon;

pub fn tasks(tasks: &[Task]) -> Option<AnyView> {
    let is_done = |task: &Task| task.status == TaskStatus::Done;
    let steps = tasks.iter().map(|task| {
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

pub fn subagents(agents: &[Subagent]) -> Option<AnyView> {
    let children = agents.iter().map(|agent| {
        view! { <li class="child"><b class="child-name">{icon("fork")}{agent.name.clone()}</b><span>{agent.doing.clone()}</span></li> }
    });
    (!agents.is_empty())
        .then(|| view! { <ul class="children" aria-label="Subagents">{children.collect_view()}</ul> }.into_any())
}
