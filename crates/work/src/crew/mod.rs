//! Lets an agent start other agents in panes, wait for them, and take their work to its end.

mod finishing;
mod result;

use std::time::Duration;

use futures::future::{BoxFuture, join_all, select_all};
use perch_api::{FinishApi, LaunchApi, NewPane, PanesApi, ProjectsApi, Worktree};
use perch_inbox::HeldMessages;
use perch_panes::STEADY_REST;
use perch_protocol::{
    CrewRequest, Device, NewTask, PaneId, Problem, ProblemCode, Seen, WorkAction, WorkOutcome, Workplace,
    WorktreeChoice,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::agent_panes::stand_in;
use crate::{AgentPanes, Finisher, Launcher, PaneControl, Projects};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const PANES_IN_A_WAIT: usize = 100;

/// Puts a question and what it is about to the user, and fails unless they agree.
pub type Consent<'a> = &'a (dyn Fn(String, String) -> BoxFuture<'a, Result<(), Problem>> + Sync);

#[derive(Clone)]
pub struct Crew {
    pub panes: AgentPanes,
    pub held: HeldMessages,
    pub launcher: Launcher,
    pub control: PaneControl,
    pub projects: Projects,
    pub finisher: Finisher,
}

impl Crew {
    /// `sender` is for the audit log.
    pub async fn perform(&self, sender: &str, request: CrewRequest, consent: Consent<'_>) -> Result<Value, Problem> {
        let device = stand_in(sender);
        match request {
            CrewRequest::ProjectCommands { folder, host } => {
                self.commands(Workplace::Folder { host, path: folder }).await
            }
            CrewRequest::CheckLauncher { launcher, host } => {
                self.launcher.check_launcher(host.as_deref(), &launcher).await?;
                Ok(Value::Null)
            }
            CrewRequest::StartTask(task) => self.start(&device, task).await,
            CrewRequest::WaitForPanes { panes, all, timeout } => self.wait(&panes, all, timeout).await,
            CrewRequest::PaneResult { pane } => self.result(self.panes.find(&pane).await?).await,
            CrewRequest::RunCheck { pane } => self.check(&device, self.panes.find(&pane).await?.id).await,
            CrewRequest::FinishTask { pane, how, message } => {
                self.finish(&device, self.panes.find(&pane).await?, how, message, consent).await
            }
            CrewRequest::ClosePane { pane } => {
                self.control.close(&device, &self.panes.find(&pane).await?.id).await?;
                Ok(Value::Null)
            }
        }
    }

    async fn commands(&self, of: Workplace) -> Result<Value, Problem> {
        let Some(site) = self.projects.repositories.site_if_any(&of).await? else { return Ok(Value::Null) };
        let (commands, _) = self.projects.recipes.in_force_or_suggested(&site).await?;
        Ok(json!({"agreed": self.projects.recipes.in_force(&site).await? == commands, "commands": commands}))
    }

    async fn start(&self, device: &Device, task: NewTask) -> Result<Value, Problem> {
        let NewTask { folder, launcher, prompt, agent_only, host, worktree, branch, commands } = task;
        if let Some(commands) = commands {
            let of = Workplace::Folder { host: host.clone(), path: folder.clone() };
            self.projects.set_recipe(device, &of, commands).await?;
        }
        let choice = if worktree == Some(false) { WorktreeChoice::IfNamed } else { WorktreeChoice::New };
        let worktree = Worktree::of(choice, branch)?;
        let new =
            NewPane { host, cwd: folder, launcher, prompt: Some(prompt), agent_only, worktree, ..NewPane::default() };
        let pane = self.launcher.create(device, new).await?;
        Ok(json!(self.panes.find(pane.as_str()).await?))
    }

    /// Gives `{pane, state}` for each, in their order. A state is `working`, `done`, `failed`, `stopped`, `unknown` or `closed`.
    async fn wait(&self, names: &[String], for_all: bool, seconds: Option<f64>) -> Result<Value, Problem> {
        if names.is_empty() || names.len() > PANES_IN_A_WAIT {
            return Err(ProblemCode::BadRequest.because(format!("Name 1 to {PANES_IN_A_WAIT} panes to wait for.")));
        }
        let mut panes = Vec::new();
        for name in names {
            panes.push(self.id_of(name).await?);
        }
        let ends = panes.iter().map(|pane| Box::pin(self.until_ended(pane)));
        let waiting = async { if for_all { drop(join_all(ends).await) } else { drop(select_all(ends).await) } };
        let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::MAX);
        let _ = timeout(patience, waiting).await;
        Ok(panes.iter().map(|pane| json!({"pane": pane, "state": self.ending_of(pane).unwrap_or("working")})).collect())
    }

    /// A pane that has closed, or whose host has yet to answer, has no card and is known only by its id.
    async fn id_of(&self, name: &str) -> Result<PaneId, Problem> {
        match self.panes.find(name).await {
            Ok(card) => Ok(card.id),
            Err(_) if is_an_id(name) => Ok(PaneId::new(name)),
            Err(problem) => Err(problem),
        }
    }

    /// Agents blink idle between two steps, and for a moment after they have been given a message.
    async fn until_ended(&self, pane: &PaneId) {
        let mut at_work = Instant::now();
        while at_work.elapsed() < STEADY_REST + Duration::from_secs(1) {
            sleep(BETWEEN_LOOKS).await;
            if self.ending_of(pane).is_none() {
                at_work = Instant::now();
            }
        }
    }

    /// A pane that asks the user something, or has yet to get a message, is still at work.
    fn ending_of(&self, pane: &PaneId) -> Option<&'static str> {
        let panes = &self.panes.panes;
        if panes.has_closed(pane) || panes.is_excluded(pane) {
            return Some("closed");
        }
        let card = panes.board().borrow().cards.get(pane)?.clone();
        let has_message_coming = self.held.list().iter().any(|held| held.pane == *pane);
        (card.dead || card.is_at_rest() && !has_message_coming).then_some(match card.outcome {
            _ if card.dead || card.failure().is_some() => "failed",
            Some(WorkOutcome::Failed) => "failed",
            Some(WorkOutcome::Stopped) => "stopped",
            None if self.held.has_failed_to_reach(pane) => "failed",
            // Without its exit status, nothing says how a command has ended.
            None if !card.is_agent() => "unknown",
            Some(WorkOutcome::Done) | None => "done",
        })
    }

    /// A check whose definition the user has not seen is refused, as it is for any program.
    async fn check(&self, device: &Device, pane: PaneId) -> Result<Value, Problem> {
        match self.finisher.act(device, Workplace::Pane(pane), WorkAction::Check, Seen::default()).await {
            Ok(finished) => Ok(json!({"passed": true, "output": finished.output})),
            Err(problem) if problem.code == ProblemCode::Failed => {
                Ok(json!({"passed": false, "output": problem.message}))
            }
            Err(problem) => Err(problem),
        }
    }
}

/// An id ends in sixteen hexadecimal digits, a dash and a number.
fn is_an_id(name: &str) -> bool {
    let mut parts = name.rsplit(['-', '.']);
    let has_number = parts.next().is_some_and(|number| number.parse::<u32>().is_ok());
    has_number && parts.next().is_some_and(|server| server.len() == 16 && u64::from_str_radix(server, 16).is_ok())
}
