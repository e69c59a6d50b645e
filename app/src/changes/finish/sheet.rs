//! The Finish sheet. It acts on the files as they were shown when it opened, whatever the list does behind it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_navigate;
use perch_protocol::{CheckState, FinishPlan, ProblemCode, Seen, Standing, Trouble, UnseenScript, Workplace};

use super::hand_over::HandOver;
use super::menu::{OpenRequest, menu};
use super::outcome::{Outcome, output};
use super::step::{Choices, Step};
use crate::changes::repository::{Progress, Repository};
use crate::recipe::RecipeForm;
use crate::routes::worktrees_href;
use crate::state::use_live;
use crate::ui::{Dialog, Fetched, icon, kept, text_area};
use crate::{api, browser};

const SQUASH_KEY: &str = "squash";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Menu,
    Step(Step),
    Commands,
}

#[derive(Clone, Copy)]
struct Sheet {
    repository: Repository,
    progress: Progress,
    page: RwSignal<Option<Page>>,
    plan: Fetched<FinishPlan>,
    /// This is `None` after an action has moved the files on. The new plan then says how they are.
    shown_version: StoredValue<Option<String>>,
    outcome: Outcome,
    hand_over: HandOver,
}

#[component]
pub(super) fn FinishSheet(repository: Repository, progress: Progress, page: RwSignal<Option<Page>>) -> impl IntoView {
    let of = repository.of;
    let plan = Fetched::new(move || api::finish::plan(of.get_value()));
    let look_again = move || {
        plan.refresh();
        progress.refresh();
    };
    let shows_check = Memo::new(move |_| page.get() == Some(Page::Step(Step::Check)));
    let sheet = Sheet {
        repository,
        progress,
        page,
        plan,
        shown_version: StoredValue::new(Some(progress.version())),
        outcome: Outcome::follow(of, shows_check, look_again),
        hand_over: HandOver::new(of),
    };
    let close = Callback::new(move |()| page.set(None));
    let go = Callback::new(move |next: Page| {
        sheet.outcome.ending.set(None);
        page.set(Some(next));
    });
    let on_saved = Callback::new(move |()| {
        look_again();
        page.set(None);
    });
    let is_running = Memo::new(move |_| sheet.outcome.is_running());
    let shown_page = Memo::new(move |_| page.get());
    let body = move || match shown_page.get() {
        _ if is_running.get() => sheet.outcome.while_running(),
        Some(Page::Commands) => view! {
            <RecipeForm of=of.get_value() on_saved />
            <button class="button" on:click=move |_| go.run(Page::Menu)>"Back"</button>
        }
        .into_any(),
        Some(Page::Step(step)) => {
            plan.view("what it would do", move |plan| untrack(|| sheet.step_page(step, plan, go))).into_any()
        }
        _ => {
            let ways = plan.view("the ways to finish", move |plan| menu(plan, &sheet.standing(), go));
            view! { <OpenRequest of />{ways} }.into_any()
        }
    };
    let trouble = move || if shows_check.get() { Trouble::Check } else { Trouble::Failure };
    let branch = untrack(|| repository.with(|changes| changes.branch.clone())).flatten();
    view! {
        <Dialog title=format!("Finish {}", branch.as_deref().unwrap_or("this work")) class="finish" on_close=close>
            <div class="form">
                {move || (!is_running.get()).then(|| sheet.outcome.view(sheet.hand_over, trouble(), close))}
                {sheet.hand_over.status.view()}
                {body}
            </div>
        </Dialog>
    }
}

impl Sheet {
    fn standing(self) -> Standing {
        self.progress.with(Standing::clone).unwrap_or_default()
    }

    fn step_page(self, step: Step, plan: &FinishPlan, go: Callback<Page>) -> AnyView {
        let live = use_live();
        let standing = self.standing();
        let of = self.repository.of.get_value();
        let plan = StoredValue::new(plan.clone());
        let message = kept(format!("commit:{of}"), plan.read_value().message.clone());
        let squash = RwSignal::new(browser::load(SQUASH_KEY).is_some());
        let takes_message = Memo::new(move |_| step.takes_message(&plan.read_value(), squash.get()));
        let navigate = use_navigate();
        let worktrees = worktrees_href(self.repository.host(live).as_deref(), &plan.read_value().project_folder);
        let leave = move || navigate(&worktrees, Default::default());
        let take = move |_| {
            browser::store(SQUASH_KEY, if squash.get() { "on" } else { "" });
            let choices = Choices { message: takes_message.get().then(|| message.get()), squash: squash.get() };
            self.take(step, &plan.read_value(), choices, leave.clone());
        };
        let is_blocked = move || live.is_offline() || takes_message.get() && message.read().trim().is_empty();
        let name = step.name(&plan.read_value(), &standing);
        let has_conflicts = step.is_blocked_by_conflicts(&plan.read_value());
        let class = if step == Step::Discard { "button is-danger" } else { "button is-primary" };
        let action = match has_conflicts {
            true => self.hand_over.button(Trouble::Conflict, "Have the agent resolve it"),
            false => view! { <button class=class disabled=is_blocked on:click=take>{name.clone()}</button> }.into_any(),
        };
        let fields = (!has_conflicts).then(|| view! {
            {(step != Step::Discard).then(|| unseen(&plan.read_value().unseen))}
            {(step == Step::Merge).then(|| view! { <label class="choice"><input type="checkbox" bind:checked=squash />"Squash it into one commit"</label> })}
            {move || takes_message.get().then(|| text_area("Message", *message))}
        });
        let last_check = match (&standing.check, step) {
            (CheckState::Failed { output: printed }, Step::Check) if self.outcome.ending.read().is_none() => {
                output(printed)
            }
            _ => None,
        };
        view! {
            <h3>{name}</h3>
            <p class="meta">{step.effect(&plan.read_value(), &standing)}". "{warning(step, &plan.read_value(), &standing, &of)}</p>
            {last_check}
            {fields}
            <div class="actions"><button class="button" on:click=move |_| go.run(Page::Menu)>"Back"</button>{action}</div>
        }
        .into_any()
    }

    /// `leave` is called if the worktree has gone. By then this sheet may have gone too, with its pane.
    fn take(self, step: Step, plan: &FinishPlan, choices: Choices, leave: impl Fn() + 'static) {
        if untrack(|| self.outcome.is_running()) {
            return;
        }
        let of = self.repository.of.get_value();
        let version = self.shown_version.get_value().unwrap_or_else(|| plan.version.clone());
        let seen = Seen { version: Some(version), scripts: Some(plan.scripts.clone()) };
        let removes_worktree = step == Step::Discard && plan.is_worktree;
        let used_message = choices.message.is_some().then(|| format!("form:commit:{of}"));
        self.outcome.begin();
        spawn_local(async move {
            let ending = step.take(of, choices, seen).await.map_err(|error| error.0);
            if ending.is_ok() && removes_worktree {
                return leave();
            }
            if ending.is_ok() {
                used_message.inspect(|key| browser::store(key, ""));
                self.page.try_update(|page| *page = page.map(|_| Page::Menu));
            }
            // An action that has failed half way may have made its commit.
            let was_refused = ending.as_ref().is_err_and(|problem| problem.code != ProblemCode::Failed);
            if !was_refused && step != Step::Check {
                self.shown_version.try_set_value(None);
            }
            self.plan.clear();
            self.plan.refresh();
            self.progress.refresh();
            self.outcome.end(ending);
        });
    }
}

/// Gives what the user should know before the tap, beyond what the step does.
fn warning(step: Step, plan: &FinishPlan, standing: &Standing, of: &Workplace) -> &'static str {
    match (step, &standing.check) {
        _ if step.is_blocked_by_conflicts(plan) && matches!(of, Workplace::Folder { .. }) => {
            "Start an agent in this worktree, under Worktrees, to have it resolved."
        }
        (Step::Discard, _) if plan.is_worktree && matches!(of, Workplace::Pane(_)) => {
            "This pane closes too. You can bring the work back for a week, under Worktrees."
        }
        (Step::Discard, _) if plan.is_worktree => "You can bring the work back for a week, under Worktrees.",
        (Step::Discard, _) => "You can undo this for a week.",
        (Step::Merge | Step::PullRequest, CheckState::Failed { .. }) => "The check has failed on these files.",
        (Step::Merge | Step::PullRequest, CheckState::Running) => "The check is still running.",
        (Step::Merge | Step::PullRequest, CheckState::NotRun | CheckState::Outdated) => {
            "The check has not run on these files."
        }
        _ => "",
    }
}

fn unseen(scripts: &[UnseenScript]) -> AnyView {
    let script = |script: &UnseenScript| {
        let news = if script.has_changed { " has changed" } else { " has not been shown to you yet" };
        view! {
            <section class="unseen">
                <p>{icon("warn")}<span><code>{script.name.clone()}</code>{news}", and decides what runs as you."</span></p>
                <div inner_html=script.html.clone()></div>
            </section>
        }
    };
    scripts.iter().map(script).collect_view().into_any()
}
