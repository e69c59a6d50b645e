//! Takes a task to its end. Every action passes the same gate: one at a time in a worktree, only on the files that
//! the user has seen, and into the audit log.

mod board;
mod branch;
mod check;
mod discard;
mod plan;
mod pull_request;
mod scripts;
mod trouble;

use async_trait::async_trait;
use perch_api::FinishApi;
use perch_git::{Present, short_name};
use perch_inbox::AuditLog;
use perch_protocol::{
    Device, FinishPlan, Finished, Job, Problem, ProblemCode, PullRequest, Receipt, Seen, Standing, Trouble, WorkAction,
    Workplace, clip, limits,
};
use perch_store::FactStore;
use perch_tasks::to_the_end;

use self::board::{Board, Lane, Slot};
use self::branch::BranchWork;
pub(crate) use self::scripts::{Unseen, note_scripts_if_first};
use crate::repositories::Site;
use crate::{Jobs, Messenger, PaneControl, Projects, Recipes, Repositories, SetUp, Turns, Undos};

#[derive(Clone)]
pub struct Finisher {
    repositories: Repositories,
    recipes: Recipes,
    jobs: Jobs,
    facts: FactStore,
    undos: Undos,
    audit: AuditLog,
    turns: Turns,
    messenger: Messenger,
    discards: discard::Discards,
    board: Board,
}

/// An action that has passed the gate.
struct Order {
    device: Device,
    of: Workplace,
    site: Site,
    /// These are the files as the user has seen them.
    present: Present,
    slot: Slot,
}

impl Finisher {
    pub fn new(projects: Projects, control: PaneControl, set_up: SetUp, turns: Turns, messenger: Messenger) -> Self {
        let Projects { repositories, recipes, undos, jobs, facts, audit, .. } = projects;
        let discards = discard::Discards { control, set_up, undos: undos.clone(), facts: facts.clone() };
        Self { repositories, recipes, jobs, facts, undos, audit, turns, messenger, discards, board: Board::default() }
    }

    /// Gives a finisher that shares this one's running actions.
    pub fn with_messenger(self, messenger: Messenger) -> Self {
        Self { messenger, ..self }
    }

    async fn pass_the_gate(
        self,
        device: Device,
        of: Workplace,
        action: WorkAction,
        seen: Seen,
    ) -> Result<Finished, Problem> {
        let site = self.repositories.site(&of).await?;
        let site = Site { repo: self.turns.with_last_turn(&of, site.repo), ..site };
        let slot = match self.board.begin(&site, &action)? {
            board::Place::Taken(first) => return first.ending().await,
            board::Place::Free(slot) => slot,
        };
        let present = site.repo.present().await?;
        if seen.version.as_ref().is_some_and(|version| *version != present.version) {
            let stale = "The files have changed since they were shown, so nothing was done. Look at them again.";
            return Err(ProblemCode::Stale.because(stale));
        }
        if runs_scripts(&action) {
            let check = self.recipes.in_force(&site).await?.check;
            Unseen::find(&self.facts, &self.jobs.configs.current(), &site, &check)
                .await?
                .pass(&self.facts, &site, &seen)
                .await?;
        }

        let target = site.title();
        let order = Order { device, of, site, present, slot };
        let result =
            self.audit.record(&order.device, &target, &describe(&action), self.carry_out(&order, &action)).await;
        tokio::spawn(self.turns.clone().keep_resting_files(order.of.clone()));
        order.slot.end(&result);
        result
    }

    async fn carry_out(&self, order: &Order, action: &WorkAction) -> Result<Finished, Problem> {
        let branch = BranchWork { jobs: &self.jobs, facts: &self.facts, order };
        branch.check_no_earlier_job_runs().await?;
        match action {
            WorkAction::Check => {
                let command = self.recipes.in_force(&order.site).await?.check;
                check::run(&self.jobs, &self.facts, order, command).await
            }
            WorkAction::Commit { message } => branch.commit(message).await,
            WorkAction::Update { message } => branch.update(message.as_deref()).await,
            WorkAction::Merge { squash, message } => branch.merge(*squash, message.as_deref()).await,
            WorkAction::Push { message } => branch.push(message.as_deref()).await,
            WorkAction::PullRequest { message } => branch.open_pull_request(message.as_deref()).await,
            WorkAction::Revert { path, against } => self.discards.revert(order, *against, Some(path)).await,
            WorkAction::Discard => self.discards.discard(order).await,
            WorkAction::Undo { id } => self.discards.undo(order, id).await,
        }
    }

    async fn standing_of(&self, of: &Workplace, site: &Site) -> Result<Standing, Problem> {
        let repo = &site.repo;
        let (present, base) = futures::try_join!(repo.present(), repo.base())?;
        let base = base.filter(|_| present.head.is_some());
        let distance = match &base {
            Some(base) => repo.distance_from(base).await?,
            None => Default::default(),
        };
        // A broken config must not hide the changes. It is reported as soon as a command is wanted.
        let recipe = self.recipes.in_force(site).await.unwrap_or_default();
        let is_checking = self.board.is_checking(site);
        Ok(Standing {
            base: base.as_deref().map(short_name),
            ahead: distance.ahead,
            behind: distance.behind,
            is_committed: present.is_committed,
            turn: self.turns.start_of_last_turn(of, repo).map(|snapshot| snapshot.tree),
            check: check::state(&self.facts, site, &present, &recipe.check, is_checking).await?,
            can_run: !recipe.run.trim().is_empty(),
            reverted: self.undos.reverted(site).await?,
            version: present.version,
        })
    }

    /// This is what the user calls the task, if they or the agent have named it.
    async fn task_of(&self, of: &Workplace) -> Option<String> {
        let task = match of {
            Workplace::Pane(pane) => {
                let card = self.repositories.panes.card(pane).await.ok().filter(|card| card.is_agent())?;
                let is_only_a_name = [&card.tool, &card.tool_name, &card.project, &card.window].contains(&&card.task);
                (!is_only_a_name && card.branch.as_ref() != Some(&card.task)).then_some(card.task)?
            }
            Workplace::Session(chat) => self.repositories.chats.get(chat).await.ok()?.summary.title,
            Workplace::Folder { .. } => return None,
        };
        Some(task).filter(|task| !task.is_empty())
    }
}

#[async_trait]
impl FinishApi for Finisher {
    async fn standing(&self, of: &Workplace) -> Result<Option<Standing>, Problem> {
        let Some(site) = self.repositories.site_if_any(of).await? else { return Ok(None) };
        self.standing_of(of, &site).await.map(Some)
    }

    async fn plan(&self, of: &Workplace) -> Result<FinishPlan, Problem> {
        let site = self.repositories.site(of).await?;
        let plan = plan::of(&site, self.task_of(of).await).await?;
        let check = self.recipes.in_force(&site).await?.check;
        let unseen = Unseen::find(&self.facts, &self.jobs.configs.current(), &site, &check).await?;
        Ok(FinishPlan { scripts: unseen.digest(), unseen: unseen.diffs(), ..plan })
    }

    async fn act(&self, device: &Device, of: Workplace, action: WorkAction, seen: Seen) -> Result<Finished, Problem> {
        check_input(&action)?;
        to_the_end(self.clone().pass_the_gate(device.clone(), of, action, seen)).await
    }

    async fn job(&self, of: &Workplace, check: bool) -> Result<Option<Job>, Problem> {
        let Some(site) = self.repositories.site_if_any(of).await? else { return Ok(None) };
        let lane = if check { Lane::Check } else { Lane::Other };
        let Some(mut job) = self.board.job_in(&site, lane) else { return Ok(None) };
        if let Some(pane) = &job.pane {
            job.output = self.jobs.output_so_far(pane).await;
        }
        Ok(Some(job))
    }

    async fn hand_over(
        &self,
        device: &Device,
        of: &Workplace,
        trouble: Trouble,
        client_id: String,
    ) -> Result<Receipt, Problem> {
        let site = self.repositories.site(of).await?;
        let text = match trouble {
            Trouble::Check => trouble::of_check(&self.facts, &site).await?,
            Trouble::Conflict => trouble::of_conflict(&site).await?,
            Trouble::Failure => self.board.job_in(&site, Lane::Other).and_then(trouble::of_job),
        };
        let text = text.ok_or_else(|| ProblemCode::Stale.because("That trouble is over, so nothing was sent."))?;
        self.messenger.send(device, of, text, client_id).await
    }

    async fn pull_request(&self, of: &Workplace) -> Result<Option<PullRequest>, Problem> {
        pull_request::status(&self.facts, &self.repositories.site(of).await?).await
    }
}

fn runs_scripts(action: &WorkAction) -> bool {
    !matches!(action, WorkAction::Revert { .. } | WorkAction::Discard | WorkAction::Undo { .. })
}

fn check_input(action: &WorkAction) -> Result<(), Problem> {
    use WorkAction::{Check, Commit, Discard, Merge, PullRequest, Push, Revert, Undo, Update};
    let message = match action {
        Revert { path, .. } => return limits::check_path(path),
        Undo { id } => return limits::check_name("id", id),
        Check | Discard => None,
        Commit { message } => Some(message),
        Update { message } | Merge { message, .. } | Push { message } | PullRequest { message } => message.as_ref(),
    };
    let is_bad =
        |text: &String| text.trim().is_empty() || text.len() > limits::COMMIT_MESSAGE_BYTES || text.contains('\0');
    if message.is_some_and(is_bad) {
        return Err(ProblemCode::BadRequest.because("A commit needs a message, of at most 64 KiB and with no NUL."));
    }
    Ok(())
}

/// Names an action, in the audit log and while it runs.
fn describe(action: &WorkAction) -> String {
    match action {
        WorkAction::Check => "Run the check".to_owned(),
        WorkAction::Commit { message } => format!("Commit: {}", clip(message.lines().next().unwrap_or_default(), 100)),
        WorkAction::Update { .. } => "Update from the base".to_owned(),
        WorkAction::Merge { squash: true, .. } => "Squash into the base".to_owned(),
        WorkAction::Merge { squash: false, .. } => "Merge into the base".to_owned(),
        WorkAction::Push { .. } => "Push".to_owned(),
        WorkAction::PullRequest { .. } => "Create a pull request".to_owned(),
        WorkAction::Revert { path, .. } => format!("Revert {}", clip(path, 200)),
        WorkAction::Discard => "Discard".to_owned(),
        WorkAction::Undo { id } if id.starts_with(discard::DISCARDED) => "Undo a discard".to_owned(),
        WorkAction::Undo { .. } => "Undo a revert".to_owned(),
    }
}

/// The sentence stands first, and what was printed after an empty line.
fn failure(sentence: &str, output: &str) -> Problem {
    ProblemCode::Failed.because(format!("{sentence}\n\n{output}").trim_end())
}
