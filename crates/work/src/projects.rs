//! What the user is told of a project before a task starts there, and the running of its app.

use std::sync::Arc;

use async_trait::async_trait;
use perch_api::ProjectsApi;
use perch_git::Checkout;
use perch_inbox::AuditLog;
use perch_panes::Action;
use perch_protocol::{Device, PaneId, Problem, ProblemCode, ProjectInfo, Recipe, Workplace};
use perch_store::{Fact, FactStore};
use perch_tasks::to_the_end;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::repositories::Site;
use crate::{Jobs, Recipes, Repositories, Undos};

/// The pane in which the project's run command was last started, in one worktree.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunPane(pub PaneId);

impl Fact for RunPane {
    const KIND: &'static str = "run_pane";
}

#[derive(Clone)]
pub struct Projects {
    pub repositories: Repositories,
    pub recipes: Recipes,
    pub undos: Undos,
    pub jobs: Jobs,
    pub facts: FactStore,
    pub audit: AuditLog,
    /// A second tap on Run waits for the first, and then finds its pane.
    pub starting: Arc<Mutex<()>>,
}

impl Projects {
    async fn run_once(&self, device: &Device, site: &Site) -> Result<PaneId, Problem> {
        let _turn = self.starting.lock().await;
        let panes = &self.repositories.panes;
        if let Some(RunPane(pane)) = self.facts.get(&site.key()).await?
            && let Ok(card) = panes.card(&pane).await
        {
            // Where start-up files have put another shell in the first one's place, that stays after the command.
            let is_back_at_a_prompt = card.tool == "shell" && card.is_at_rest();
            if card.dead {
                panes.act(&pane, Action::Close).await?;
            } else if !is_back_at_a_prompt {
                return Ok(pane);
            }
        }
        let command = self.recipes.in_force(site).await?.run;
        if command.trim().is_empty() {
            return Err(ProblemCode::Conflict.because("This project has no run command yet. Set one under Commands."));
        }
        let what = format!("Run {command}");
        let pane =
            self.audit.record(device, &site.title(), &what, self.jobs.open(site, &command, command.clone())).await?;
        self.facts.set(&site.key(), &RunPane(pane.clone())).await?;
        Ok(pane)
    }
}

#[async_trait]
impl ProjectsApi for Projects {
    async fn describe(&self, of: &Workplace) -> Result<Option<ProjectInfo>, Problem> {
        let Some(site) = self.repositories.site_if_any(of).await? else { return Ok(None) };
        let repo = &site.repo;
        let (recipe, recipe_source) = self.recipes.in_force_or_suggested(&site).await?;
        let (checkout, head, has_own_filters, mut worktrees, branches) = futures::try_join!(
            Checkout::of(&**repo.host(), repo.root()),
            repo.head(),
            repo.has_own_filters(),
            repo.worktrees(),
            repo.branches(),
        )?;
        worktrees.retain(|worktree| worktree.path != repo.common_folder());
        Ok(Some(ProjectInfo {
            name: checkout.project,
            folder: repo.shown(repo.project_folder()),
            is_worktree: repo.is_worktree(),
            can_branch: head.is_some() && !has_own_filters,
            recipe,
            recipe_source,
            worktrees,
            branches,
            discarded: self.undos.discarded(&site).await?,
        }))
    }

    async fn set_recipe(&self, device: &Device, of: &Workplace, recipe: Recipe) -> Result<(), Problem> {
        let site = self.repositories.site(of).await?;
        let Recipe { copy, setup, check, run } = &recipe;
        let what = format!("Set the commands. Copy: {}. Set-up: {setup}. Check: {check}. Run: {run}", copy.join(", "));
        self.audit.record(device, &site.title(), &what, self.recipes.choose(&site, recipe)).await
    }

    async fn run(&self, device: &Device, of: &Workplace) -> Result<PaneId, Problem> {
        let site = self.repositories.site(of).await?;
        let projects = self.clone();
        let device = device.clone();
        to_the_end(async move { projects.run_once(&device, &site).await }).await
    }
}
