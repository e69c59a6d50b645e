//! Follows an action while it runs, and shows what has come of it.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{AskId, DIRTY_BASE, Finished, Job, Problem, ProblemCode, Trouble, Workplace};

use super::hand_over::HandOver;
use crate::ask::AskBody;
use crate::routes::terminal_href;
use crate::state::Answers;
use crate::ui::{Fetched, every, icon, problem, with_code};
use crate::{api, browser};

const SHOWN_KEY: &str = "failure-shown";
const BETWEEN_LOOKS: Duration = Duration::from_millis(700);

/// An action goes on without its page, so this also picks up one that a reload or a lost connection has left behind.
#[derive(Clone, Copy)]
pub struct Outcome {
    job: Fetched<Option<Job>>,
    is_awaited: RwSignal<bool>,
    pub ending: RwSignal<Option<Result<Finished, Problem>>>,
}

impl Outcome {
    /// `on_end` is called when an action that was picked up has ended. A check runs beside the other actions, so it is
    /// picked up only while `shows_check` holds.
    pub fn follow(of: StoredValue<Workplace>, shows_check: Memo<bool>, on_end: impl Fn() + 'static) -> Self {
        let job = Fetched::new(move || api::finish::job(of.get_value(), Some(shows_check.get())));
        let this = Self { job, is_awaited: RwSignal::new(false), ending: RwSignal::new(None) };
        every(BETWEEN_LOOKS, move || {
            if this.is_running() || job.has_failed() {
                job.refresh_if_idle();
            }
        });
        Effect::new(move |was_running: Option<Option<bool>>| {
            let was_running = was_running.flatten();
            let Some(known) = job.get() else { return was_running };
            let is_running = known.as_ref().is_some_and(Job::is_running);
            if !is_running && !this.is_awaited.get_untracked() {
                let ending = known.and_then(|job| job.done.map(Ok).or(job.failure.map(Err)));
                // An earlier success is no news, and must not pass for that of a request which never arrived.
                match was_running {
                    Some(true) if ending.is_some() => {
                        this.ending.set(ending);
                        on_end();
                    }
                    None => this.ending.set(ending.filter(|ending| ending.is_err() && !was_shown(ending))),
                    Some(_) => {}
                }
            }
            Some(is_running)
        });
        Effect::new(move || this.ending.read().iter().for_each(remember_as_shown));
        this
    }

    pub fn is_running(self) -> bool {
        self.is_awaited.get() || self.job.with(|job| job.as_ref().is_some_and(Job::is_running)) == Some(true)
    }

    pub fn begin(self) {
        self.ending.set(None);
        self.is_awaited.set(true);
    }

    pub fn end(self, ending: Result<Finished, Problem>) {
        // Without an answer it may well run on, and the next look at it says so.
        if !ending.as_ref().is_err_and(|problem| problem.code == ProblemCode::Offline) {
            self.job.set(None);
        }
        self.ending.try_set(Some(ending));
        self.is_awaited.try_set(false);
        self.job.refresh();
    }

    pub fn while_running(self) -> AnyView {
        let answers = expect_context::<Answers>();
        let job = Memo::new(move |_| self.job.get().flatten().filter(Job::is_running));
        let pane = Memo::new(move |_| job.read().as_ref()?.pane.clone());
        let asks = move || {
            let shown = answers.shown.read();
            let own = shown.iter().filter(|ask| ask.pane.is_some() && ask.pane == pane.get());
            own.map(|ask| ask.id.clone()).collect::<Vec<_>>()
        };
        let title = move || job.read().as_ref().map_or_else(|| "Starting…".to_owned(), |job| job.title.clone());
        view! {
            <div class="ask-line">
                <p class="state grow" role="status">{icon("running")}<span class="clip">{title}</span></p>
                {move || pane.get().map(|pane| view! { <a class="button is-quiet" href=terminal_href(&pane)>"Open its pane"</a> })}
            </div>
            {move || job.read().as_ref().and_then(|job| output(&job.output))}
            <For each=asks key=AskId::clone let:id><div class="ask card"><AskBody id /></div></For>
        }
        .into_any()
    }

    /// `trouble` is what a failure is to the agent.
    pub fn view(self, hand_over: HandOver, trouble: Trouble, close: Callback<()>) -> AnyView {
        let ending = move || {
            Some(match self.ending.get()? {
                Ok(finished) => success(&finished),
                Err(problem) => failure(&problem, hand_over.button(trouble, "Hand this to the agent"), close),
            })
        };
        ending.into_any()
    }
}

fn remember_as_shown(ending: &Result<Finished, Problem>) {
    if let Err(problem) = ending {
        browser::store(SHOWN_KEY, &problem.message);
    }
}

fn was_shown(ending: &Result<Finished, Problem>) -> bool {
    ending.as_ref().is_err_and(|problem| browser::load(SHOWN_KEY).as_ref() == Some(&problem.message))
}

fn success(finished: &Finished) -> AnyView {
    let link = finished.link.clone().map(|href| {
        view! { <a class="button link" href=href.clone() target="_blank" rel="noopener noreferrer"><span class="clip">{href.clone()}</span>{icon("open")}</a> }
    });
    let printed = output(&finished.output)
        .map(|text| view! { <details><summary>"What it has printed"</summary>{text}</details> });
    view! { <p class="finished" role="status">{with_code(&finished.text)}</p>{link}{printed} }.into_any()
}

fn failure(failure: &Problem, hand_over: AnyView, close: Callback<()>) -> AnyView {
    let (sentence, printed) = failure.message.split_once("\n\n").unwrap_or((&failure.message, ""));
    let remedy = match failure.code {
        ProblemCode::Stale => view! { <button type="button" class="button" on:click=move |_| close.run(())>"Look at the changes"</button> }.into_any(),
        ProblemCode::Failed if !sentence.starts_with(DIRTY_BASE) => hand_over,
        _ => ().into_any(),
    };
    // The page shows what is unseen as diffs.
    let printed = output(printed).filter(|_| failure.code != ProblemCode::Unseen);
    (problem(sentence), printed, remedy).into_any()
}

/// It opens at its end, where a program says what has gone wrong.
pub fn output(text: &str) -> Option<AnyView> {
    (!text.is_empty()).then(|| {
        view! { <div class="printed" tabindex="0" role="group" aria-label="Output"><pre class="code">{text.to_owned()}</pre></div> }.into_any()
    })
}
