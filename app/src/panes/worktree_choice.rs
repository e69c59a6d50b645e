//! The part of the New pane sheet that decides on a worktree, and asks once for the project's commands.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{ProjectInfo, Recipe, RecipeSource, WorktreeChoice, branch_for};

use super::folder::Place;
use crate::api;
use crate::recipe::RecipeFields;
use crate::ui::{Fetched, problem};

/// A folder is not asked about for every letter of its path.
const AFTER_TYPING: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Worktree {
    pub branch: RwSignal<String>,
    prompt: RwSignal<String>,
    /// This is `None` until the folder that is chosen now has been answered for.
    answer: Memo<Option<Result<Option<ProjectInfo>, String>>>,
    chosen: RwSignal<Option<bool>>,
    is_for_agent: Signal<bool>,
    fields: RecipeFields,
}

impl Worktree {
    pub fn new(
        place: Memo<Place>,
        branch: RwSignal<String>,
        prompt: RwSignal<String>,
        is_for_agent: Signal<bool>,
    ) -> Self {
        let settled = RwSignal::new(place.get_untracked());
        Effect::new(move || {
            let typed = place.get();
            let timer = set_timeout_with_handle(move || _ = settled.try_set(typed), AFTER_TYPING).ok();
            on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
        });
        let fetched = Fetched::new(move || {
            let asked = settled.get();
            async move {
                let answer = api::projects::describe(asked.workplace()).await;
                Ok((asked, answer.map_err(|error| error.message.clone())))
            }
        });
        let answer =
            Memo::new(move |_| fetched.get().filter(|(asked, _)| *asked == place.get()).map(|(_, answer)| answer));
        let this =
            Self { branch, prompt, answer, chosen: RwSignal::new(None), is_for_agent, fields: RecipeFields::default() };
        let offered = Memo::new(move |_| this.with(|project| project.recipe.clone()));
        Effect::new(move || offered.read().iter().for_each(|recipe| this.fields.fill(recipe)));
        this
    }

    fn with<R>(self, read: impl FnOnce(&ProjectInfo) -> R) -> Option<R> {
        self.answer.read().as_ref()?.as_ref().ok()?.as_ref().map(read)
    }

    /// A start must wait for this, or an agent would land in the repository's own checkout by a mere race.
    pub fn is_known(self) -> bool {
        self.answer.read().is_some()
    }

    /// A task for an agent gets a worktree, unless the user says otherwise or the folder is one already.
    fn is_on(self) -> bool {
        let is_task = self.is_for_agent.get() && !self.prompt.read().trim().is_empty();
        let fits = self.with(|project| project.can_branch && !project.is_worktree) == Some(true);
        self.chosen.get().unwrap_or(is_task && fits || !self.branch.read().is_empty())
    }

    fn is_existing(self) -> bool {
        self.with(|project| project.branches.iter().any(|name| name == self.branch.read().trim())) == Some(true)
    }

    fn is_asking(self) -> bool {
        let is_open =
            |project: &ProjectInfo| project.recipe_source == RecipeSource::Suggested && !project.recipe.is_empty();
        self.is_on() && self.with(is_open) == Some(true)
    }

    /// Gives `worktree` and `branch` for the request.
    pub fn choice(self) -> (WorktreeChoice, Option<String>) {
        match self.is_on() {
            false => (WorktreeChoice::IfNamed, None),
            true if self.is_existing() => (WorktreeChoice::Existing, Some(self.branch.get())),
            true => (WorktreeChoice::New, Some(self.branch.get())),
        }
    }

    /// Gives the commands that the user agrees to by starting, if they are being asked.
    pub fn agreed(self) -> Option<Recipe> {
        self.is_asking().then(|| self.fields.recipe())
    }

    pub fn view(self) -> AnyView {
        let is_on = Memo::new(move |_| self.is_on());
        let is_asking = Memo::new(move |_| self.is_asking());
        let branches = Memo::new(move |_| self.with(|project| project.branches.clone()).unwrap_or_default());
        let suggested = move || branch_for(&self.prompt.read(), &branches.read());
        let trouble = move || self.answer.get()?.err().filter(|_| is_on.get()).map(problem);
        view! {
            <label class="choice">
                <input type="checkbox" prop:checked=is_on on:change=move |event| self.chosen.set(Some(event_target_checked(&event))) />
                "In a git worktree"
            </label>
            <Show when=move || is_on.get()>
                <label>"Branch"<span class="field"><input list="branches" placeholder=suggested autocomplete="off" autocapitalize="off" bind:value=self.branch /></span></label>
                <datalist id="branches">{move || branches.get().into_iter().map(|name| view! { <option value=name></option> }).collect_view()}</datalist>
                <Show when=move || self.is_existing()><p class="meta">"This branch exists, so the pane opens it."</p></Show>
            </Show>
            <Show when=move || is_asking.get()>
                <p class="meta suggested-commands">{move || self.with(|project| project.name.clone())}" suggests these commands. Start keeps them for all its worktrees, so clear any that should not run."</p>
                {self.fields.view(false)}
            </Show>
            {trouble}
        }
        .into_any()
    }
}
