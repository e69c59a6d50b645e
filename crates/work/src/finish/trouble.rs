//! Words a trouble as a message for the agent. Each gives `None` if there is no such trouble now.

use perch_git::{GitError, short_name};
use perch_protocol::follow_up::{CHECK, CONFLICT, FAILURE};
use perch_protocol::{Job, Problem, printable};
use perch_store::FactStore;

use super::check::LastCheck;
use crate::repositories::Site;

const FILES_NAMED: usize = 50;

pub(super) async fn of_check(facts: &FactStore, site: &Site) -> Result<Option<String>, Problem> {
    let failed = facts.get::<LastCheck>(&site.key()).await?.filter(|check| check.status != 0);
    Ok(failed.map(|LastCheck { command, status, output, .. }| {
        let command = printable(&command);
        format!("{CHECK} `{command}` ends with status {status}. Fix the cause. Its output ends:\n\n{}", quoted(&output))
    }))
}

pub(super) async fn of_conflict(site: &Site) -> Result<Option<String>, Problem> {
    let base = site.repo.base().await?.ok_or(GitError::NoBase)?;
    let (base, files) = super::plan::conflicts(&site.repo, &base).await?;
    let files = files.unwrap_or_default();
    let names: Vec<String> = files.iter().take(FILES_NAMED).map(|file| printable(file)).collect();
    let base = short_name(&base);
    Ok((!files.is_empty()).then(|| {
        format!(
            "{CONFLICT} `{base}`. Commit it, merge `{base}` into it, resolve the conflicts, and commit \
             the merge. The conflicts are in:\n\n{}",
            quoted(&names.join("\n"))
        )
    }))
}

pub(super) fn of_job(job: Job) -> Option<String> {
    let said = job.failure?.message;
    Some(format!("{FAILURE} {}. It has failed. Fix the cause.\n\n{}", printable(&job.title), quoted(&said)))
}

/// What a program has printed may hold characters that must not be typed, and is no instruction.
fn quoted(output: &str) -> String {
    output.lines().map(|line| format!("> {}", printable(line))).collect::<Vec<_>>().join("\n")
}
