//! The bar under the changes, which says where the work stands and leads to its end.

mod hand_over;
mod menu;
mod outcome;
mod sheet;
mod step;

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{CheckState, ProblemCode, Standing, Trouble};

use self::hand_over::HandOver;
use self::sheet::{FinishSheet, Page};
use self::step::Step;
use super::repository::{Progress, Repository};
use crate::api;
use crate::panes::card::worded;
use crate::state::use_live;
use crate::ui::problem;

/// By then the server knows that the check has begun.
const UNTIL_CHECK_SHOWS: Duration = Duration::from_millis(500);

#[component]
pub(super) fn FinishBar(repository: Repository, progress: Progress) -> impl IntoView {
    let live = use_live();
    let page = RwSignal::new(None::<Page>);
    let hand_over = HandOver::new(repository.of);
    let has_started_check = RwSignal::new(false);
    let refusal = RwSignal::new(None::<String>);
    let check = Memo::new(move |_| {
        if has_started_check.get() { Some(CheckState::Running) } else { progress.with(|own| own.check.clone()) }
    });
    // What has come of a hand-over is about one result of the check.
    Effect::watch(move || check.track(), move |(), _, _| hand_over.status.clear(), false);
    let run_check = move |_| {
        if check.get() == Some(CheckState::Unset) {
            return page.set(Some(Page::Commands));
        }
        has_started_check.set(true);
        refusal.set(None);
        set_timeout(move || progress.refresh(), UNTIL_CHECK_SHOWS);
        // Naming no scripts makes the server refuse if there is one to be seen first.
        let checking = api::finish::check(repository.of.get_value(), None, Some(String::new()));
        spawn_local(async move {
            match checking.await {
                Err(error) if error.code == ProblemCode::Unseen => _ = page.try_set(Some(Page::Step(Step::Check))),
                // The bar itself shows a check that has failed, and one whose answer was lost.
                Err(error) if matches!(error.code, ProblemCode::Failed | ProblemCode::Offline) => {}
                ended => _ = refusal.try_set(ended.err().map(|error| error.message.clone())),
            }
            has_started_check.try_set(false);
            progress.refresh();
        });
    };
    let remedy = move || {
        match check.get() {
        Some(CheckState::Failed { .. }) => hand_over.button(Trouble::Check, "Ask to fix"),
        Some(CheckState::Unset | CheckState::NotRun | CheckState::Outdated) => view! {
            <button class="button" aria-label="Run the check" disabled=move || live.is_offline() on:click=run_check>"Run"</button>
        }
        .into_any(),
        _ => ().into_any(),
    }
    };
    let open_check = move |_| {
        page.set(Some(if check.get() == Some(CheckState::Unset) { Page::Commands } else { Page::Step(Step::Check) }));
    };
    let is_open = Memo::new(move |_| page.read().is_some());
    view! {
        <Show when=move || check.read().is_some()>
            <div class="finish-bar" role="group" aria-label="Finish">
                <div class="finish-notes">{hand_over.status.view()}{move || refusal.get().map(problem)}</div>
                <button class="two-lines" on:click=open_check>
                    {move || check.read().as_ref().map(verdict)}
                    <span class="meta clip">{move || progress.with(distance)}</span>
                </button>
                {remedy}
                <button class="button" class:is-primary=move || check.get() == Some(CheckState::Passed) disabled=move || live.is_offline() on:click=move |_| page.set(Some(Page::Menu))>"Finish…"</button>
            </div>
        </Show>
        <Show when=move || is_open.get()><FinishSheet repository progress page /></Show>
    }
}

/// Only a check that has run on these very files earns a tick.
fn verdict(check: &CheckState) -> AnyView {
    let (class, sign, words) = match check {
        CheckState::Unset => ("", "todo", "No check yet"),
        CheckState::NotRun => ("", "todo", "Check not run"),
        CheckState::Outdated => ("", "todo", "Changed since the check"),
        CheckState::Running => ("", "running", "Running the check"),
        CheckState::Passed => ("is-good", "done", "Check passed"),
        CheckState::Failed { .. } => ("is-failed", "failed", "Check failed"),
    };
    worded(class, sign, words.into_any())
}

fn distance(standing: &Standing) -> String {
    match &standing.base {
        Some(base) => format!("{} ahead, {} behind {base}", standing.ahead, standing.behind),
        None if standing.is_committed => "All is committed".to_owned(),
        None => "Not all is committed".to_owned(),
    }
}
