//! The first page of the Finish sheet: each way on, with what it will do, and the pull request if there is one.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{FinishPlan, PullRequest, RemoteCheck, Standing, StepState, Workplace};

use super::sheet::Page;
use super::step::Step;
use crate::api;
use crate::panes::card::worded;
use crate::ui::{Fetched, every, icon, with_code};

const BETWEEN_LOOKS: Duration = Duration::from_secs(20);

pub fn menu(plan: &FinishPlan, standing: &Standing, go: Callback<Page>) -> AnyView {
    let row = |page: Page, sign: &'static str, name: String, effect: String| {
        let is_danger = page == Page::Step(Step::Discard) && !plan.is_merged;
        view! {
            <li><button type="button" class="row is-tall" class:is-danger=is_danger on:click=move |_| go.run(page)>
                {icon(sign)}<span class="grow"><b>{name}</b><span class="meta">{effect}</span></span>
            </button></li>
        }
    };
    let steps = Step::IN_THE_MENU.into_iter().filter(|step| step.applies(plan, standing));
    let steps =
        steps.map(|step| row(Page::Step(step), step.sign(), step.name(plan, standing), step.effect(plan, standing)));
    let commands =
        row(Page::Commands, "settings", "Commands".to_owned(), "The project's set-up, check and run".to_owned());
    view! { <ul class="card rows finish-menu">{steps.collect_view()}{commands}</ul> }.into_any()
}

#[component]
pub fn OpenRequest(of: StoredValue<Workplace>) -> impl IntoView {
    let request = Fetched::new(move || api::finish::pull_request_status(of.get_value()));
    every(BETWEEN_LOOKS, move || {
        if request.with(Option::is_some) == Some(true) {
            request.refresh_if_idle();
        }
    });
    move || {
        let PullRequest { url, state, checks, note } = request.get()??;
        let name = format!("Pull request #{}", url.rsplit('/').next().unwrap_or_default());
        let note = note.or_else(|| checks.is_empty().then(|| "It has no checks.".to_owned()));
        Some(view! {
            <ul class="card rows" aria-label="Pull request">
                <li><a class="row" href=url target="_blank" rel="noopener noreferrer">{icon("pull")}<b class="grow">{name}</b><span class="meta">{state}</span>{icon("open")}</a></li>
                {checks.into_iter().map(check).collect_view()}
                {note.map(|note| view! { <li class="row is-tall meta"><span>{with_code(&note)}</span></li> })}
            </ul>
        })
    }
}

fn check(RemoteCheck { name, state }: RemoteCheck) -> AnyView {
    let (class, sign, words) = match state {
        StepState::Waiting => ("", "clock", "Waiting"),
        StepState::Running => ("", "running", "Running"),
        StepState::Done => ("is-good", "done", "Passed"),
        StepState::Failed => ("is-failed", "failed", "Failed"),
        StepState::Skipped => ("", "refused", "Skipped"),
    };
    view! { <li class="row"><span class="clip grow">{name}</span>{worded(class, sign, words.into_any())}</li> }
        .into_any()
}
