//! The fields for a project's commands.

use leptos::prelude::*;
use perch_protocol::{ProjectInfo, Recipe, RecipeSource, Workplace};

use crate::api;
use crate::state::use_live;
use crate::ui::{Fetched, Status};

#[derive(Clone, Copy, Default)]
pub struct RecipeFields {
    copy: RwSignal<String>,
    setup: RwSignal<String>,
    check: RwSignal<String>,
    run: RwSignal<String>,
}

impl RecipeFields {
    pub fn fill(self, recipe: &Recipe) {
        self.copy.set(recipe.copy.join(", "));
        self.setup.set(recipe.setup.clone());
        self.check.set(recipe.check.clone());
        self.run.set(recipe.run.clone());
    }

    pub fn recipe(self) -> Recipe {
        let [copy, setup, check, run] =
            [self.copy, self.setup, self.check, self.run].map(|field| field.get_untracked().trim().to_owned());
        let patterns = copy.split([',', '\n']).map(str::trim).filter(|pattern| !pattern.is_empty());
        Recipe { copy: patterns.map(str::to_owned).collect(), setup, check, run }
    }

    /// Each field grows with its text, since nobody should agree to a command of which they see a part.
    pub fn view(self, is_fixed: bool) -> AnyView {
        let field = |label: &'static str, value: RwSignal<String>| {
            let rows = move || value.read().lines().map(|line| 1 + line.len() / 28).sum::<usize>().max(1);
            view! {
                <label>{label}<span class="field">
                    <textarea rows=rows placeholder="None" autocapitalize="off" spellcheck="false" readonly=is_fixed bind:value=value></textarea>
                </span></label>
            }
        };
        let fields = [("Copy", self.copy), ("Set-up", self.setup), ("Check", self.check), ("Run", self.run)];
        view! { <div class="recipe">{fields.map(|(label, value)| field(label, value))}</div> }.into_any()
    }
}

/// Shows a project's commands, and saves them.
#[component]
pub fn RecipeForm(
    of: Workplace,
    on_saved: Callback<()>,
    /// With this, it shows only while there is a suggestion to decide on.
    #[prop(optional)]
    only_to_ask: bool,
) -> impl IntoView {
    let live = use_live();
    let of = StoredValue::new(of);
    let project = Fetched::new(move || api::projects::describe(of.get_value()));
    let fields = RecipeFields::default();
    let status = Status::default();
    let save = move |_| {
        let saving = api::projects::set_recipe(of.get_value(), fields.recipe());
        status.attempt(async move {
            saving.await?;
            project.refresh();
            on_saved.try_run(());
            Ok("Saved.".to_owned())
        });
    };
    let shown = Memo::new(move |_| {
        project.get().flatten().map(|ProjectInfo { name, recipe, recipe_source, .. }| (name, recipe, recipe_source))
    });
    let form = move || {
        let (name, recipe, source) = shown.get()?;
        if only_to_ask && (source != RecipeSource::Suggested || recipe.is_empty()) {
            return None;
        }
        fields.fill(&recipe);
        let is_fixed = source == RecipeSource::Config;
        let about = match source {
            RecipeSource::Suggested => format!("{name} suggests these. None runs until you save them."),
            RecipeSource::Chosen => format!("These hold for every worktree of {name}."),
            RecipeSource::Config => "These stand in .perch/config.toml. Change them there.".to_owned(),
        };
        Some(view! {
            <p class="meta">{about}" A new worktree gets the ignored files under Copy, and then runs the set-up."</p>
            {fields.view(is_fixed)}
            <button type="button" class="button is-primary" hidden=is_fixed disabled=move || status.is_working() || live.is_offline() on:click=save>"Save commands"</button>
        })
    };
    let waiting = (!only_to_ask).then(|| project.view("the commands", |_| ().into_any()));
    view! { {waiting}{form}{status.view()} }
}
