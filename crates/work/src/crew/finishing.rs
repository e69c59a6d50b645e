//! Finishes a task for an agent, once the user has agreed to just that.

use perch_api::FinishApi;
use perch_protocol::{
    Card, CheckState, Device, FinishPlan, Finishing, Problem, ProblemCode, Seen, WorkAction, Workplace, printable,
    some_names,
};
use serde_json::{Value, json};

use super::result::against_for;
use super::{Consent, Crew};

const FILES_NAMED: usize = 100;

impl Crew {
    pub(super) async fn finish(
        &self,
        device: &Device,
        card: Card,
        how: Finishing,
        message: Option<String>,
        consent: Consent<'_>,
    ) -> Result<Value, Problem> {
        let of = Workplace::Pane(card.id.clone());
        let plan = self.finisher.plan(&of).await?;
        if how != Finishing::Discard && !plan.unseen.is_empty() {
            let names: Vec<String> = plan.unseen.iter().map(|script| script.name.clone()).collect();
            let remedy = "The user must finish this under the pane's Changes, which shows that.";
            return Err(ProblemCode::Unseen
                .because(format!("The user has not seen {} as it is now. {remedy}", some_names(&names))));
        }
        let message = message.unwrap_or_else(|| plan.message.clone());
        let commits = how == Finishing::Squash || how != Finishing::Discard && plan.uncommitted > 0;
        if commits && message.trim().is_empty() {
            return Err(ProblemCode::BadRequest.because("A commit needs a message. Give a `message`."));
        }
        let mut subject = self.summary(&of, commits.then_some(&message)).await?;
        if let (Finishing::Push | Finishing::PullRequest, Some(remote)) = (how, &plan.remote) {
            subject += &self.going_along(&of, remote).await?;
        }
        consent(question(&card, how, &plan), subject).await?;

        let action = match how {
            Finishing::Commit => WorkAction::Commit { message },
            Finishing::Merge => WorkAction::Merge { squash: false, message: Some(message) },
            Finishing::Squash => WorkAction::Merge { squash: true, message: Some(message) },
            Finishing::Push => WorkAction::Push { message: Some(message) },
            Finishing::PullRequest => WorkAction::PullRequest { message: Some(message) },
            Finishing::Discard => WorkAction::Discard,
        };
        // The files must still be those that the user was asked about.
        let seen = Seen { version: Some(plan.version), scripts: None };
        Ok(json!(self.finisher.act(device, of, action, seen).await?))
    }

    async fn summary(&self, of: &Workplace, message: Option<&String>) -> Result<String, Problem> {
        let repo = self.projects.repositories.site(of).await?.repo;
        let changes = repo.changes(against_for(&repo).await?).await?;
        let check = match self.finisher.standing(of).await?.map(|standing| standing.check) {
            Some(CheckState::Passed) => "The check has passed.",
            Some(CheckState::Failed { .. }) => "The check has FAILED.",
            _ => "No check has passed on these files.",
        };
        let mut lines = Vec::from_iter(message.cloned());
        lines.push(check.to_owned());
        let files = changes.files.iter().take(FILES_NAMED);
        lines.extend(files.map(|file| format!("{} (+{} −{})", printable(&file.path), file.added, file.removed)));
        let more = changes.files.len().saturating_sub(FILES_NAMED) + changes.left_out;
        lines.extend((more > 0).then(|| format!("and {more} more")));
        Ok(lines.join("\n"))
    }

    /// A push publishes every commit that the remote lacks, also those that are not this task's.
    async fn going_along(&self, of: &Workplace, remote: &str) -> Result<String, Problem> {
        let log = self.projects.repositories.site(of).await?.repo.commits_missing_from(remote).await?;
        let all: Vec<&str> = log.lines().filter(|line| !line.is_empty()).collect();
        let mut lines: Vec<String> =
            all.iter().take(FILES_NAMED).map(|line| printable(&line.replace('\t', " "))).collect();
        lines.extend((all.len() > FILES_NAMED).then(|| format!("and {} more lines", all.len() - FILES_NAMED)));
        Ok(if lines.is_empty() {
            String::new()
        } else {
            format!("\n\nThese commits are pushed:\n{}", lines.join("\n"))
        })
    }
}

fn question(card: &Card, how: Finishing, plan: &FinishPlan) -> String {
    let name = card.full_name();
    let base = plan.merges_into.as_deref().unwrap_or("its base");
    let remote = plan.remote.as_deref().unwrap_or("its remote");
    match how {
        Finishing::Commit => format!("Commit the work of {name}?"),
        Finishing::Merge => format!("Merge {name} into {base}?"),
        Finishing::Squash => format!("Squash {name} into {base}?"),
        Finishing::Push => format!("Push {name} to {remote}?"),
        Finishing::PullRequest => format!("Push {name} to {remote}, and open a pull request?"),
        Finishing::Discard => format!("Discard the work of {name}? That can be undone for a week."),
    }
}
