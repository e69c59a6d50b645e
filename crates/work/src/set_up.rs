//! Makes a new worktree work: copies its ignored files, and runs its set-up.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use perch_git::Repo;
use perch_host::LocalHost;
use perch_protocol::{Problem, ProblemCode};
use perch_store::FactStore;
use perch_tasks::to_the_end;

use crate::finish::{Unseen, note_scripts_if_first};
use crate::jobs::{set_up_command, stage};
use crate::repositories::Site;
use crate::{Jobs, Recipes};

type Running = Shared<BoxFuture<'static, Result<(), Problem>>>;

#[derive(Clone)]
pub struct SetUp {
    recipes: Recipes,
    jobs: Jobs,
    facts: FactStore,
    /// These are the set-ups for which no chat has waited yet, by the top of their worktree.
    for_chats: Arc<Mutex<HashMap<String, Running>>>,
}

impl SetUp {
    pub fn new(recipes: Recipes, jobs: Jobs, facts: FactStore) -> Self {
        Self { recipes, jobs, facts, for_chats: Arc::default() }
    }

    /// Fails if the project's config is broken, which is best found out before a worktree is made.
    pub(crate) async fn check_config(&self, project: &Site) -> Result<(), Problem> {
        self.recipes.in_force(project).await.map(drop)
    }

    /// Gives the path of the script that the worktree's first pane is to run before all else, if there is one.
    pub(crate) async fn for_pane(&self, worktree: &Site) -> Result<Option<String>, Problem> {
        let Some(command) = self.copy_files(worktree).await? else { return Ok(None) };
        let command = set_up_command(&command);
        stage(&**worktree.repo.host(), &command.arguments, &command.script).await.map(Some)
    }

    /// Starts the set-up of a chat's new worktree, in a pane of its own.
    pub async fn for_chat(&self, cwd: &str) -> Result<(), Problem> {
        let worktree = Site { host: None, repo: Repo::find(Arc::new(LocalHost), cwd).await? };
        let root = worktree.repo.root().to_owned();
        let running = self.in_own_pane(worktree).await?;
        self.for_chats.lock().insert(root, running);
        Ok(())
    }

    /// A failure is told once. If the user then sends the message again, they want to go on without the set-up.
    pub async fn until_done_in(&self, cwd: &str) -> Result<(), Problem> {
        let is_its = |(root, _): &(&String, &Running)| Path::new(cwd).starts_with(root);
        let found = self.for_chats.lock().iter().find(is_its).map(|(root, running)| (root.clone(), running.clone()));
        let Some((root, running)) = found else { return Ok(()) };
        let result = running.await;
        self.for_chats.lock().remove(&root);
        result
    }

    /// Names the files that the set-up would take commands from, and that the user has not seen as they are.
    pub(crate) async fn unseen_files(&self, worktree: &Site) -> Result<Vec<String>, Problem> {
        let command = self.recipes.in_force(worktree).await?.setup;
        if command.trim().is_empty() {
            return Ok(Vec::new());
        }
        Ok(Unseen::find(&self.facts, &self.jobs.configs.current(), worktree, &command).await?.names())
    }

    /// Returns once the set-up has started. It runs on whether or not its end is awaited.
    pub(crate) async fn in_own_pane(&self, worktree: Site) -> Result<Running, Problem> {
        let Some(command) = self.copy_files(&worktree).await? else { return Ok(async { Ok(()) }.boxed().shared()) };
        let title = format!("Set up {}", worktree.repo.branch().unwrap_or_default());
        let started = self.jobs.start(&worktree, &title, &set_up_command(&command)).await?;
        let running = to_the_end(async move {
            let ran = started.until_ended().await?;
            let failed = format!("The worktree's set-up has failed.\n\n{}", perch_screen::redact(&ran.output, None));
            if ran.status == 0 { Ok(()) } else { Err(ProblemCode::Conflict.because(failed)) }
        });
        let running = running.boxed().shared();
        tokio::spawn(running.clone());
        Ok(running)
    }

    /// Gives the command that is still to run, if any.
    async fn copy_files(&self, worktree: &Site) -> Result<Option<String>, Problem> {
        self.facts.forget(&worktree.key()).await?;
        let recipe = self.recipes.in_force(worktree).await?;
        let project = worktree.at(worktree.repo.project_folder()).await?;
        note_scripts_if_first(&self.facts, &self.jobs.configs.current(), &project, &recipe.check).await?;
        // Git passes over hooks in silence if their folder is missing.
        let hooks = project.repo.worktrees_hooks_folder().map(|folder| format!("{folder}/**"));
        let wanted: Vec<String> = recipe.copy.into_iter().chain(hooks).collect();
        project.repo.copy_ignored_files(&wanted, worktree.repo.root()).await?;
        Ok(Some(recipe.setup).filter(|command| !command.trim().is_empty()))
    }
}
