//! Runs a project's check, and remembers for which files its result holds.

use perch_git::{Present, UserCommand};
use perch_protocol::{CheckState, Finished, Problem, ProblemCode};
use perch_screen::redact;
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};

use super::{Order, failure};
use crate::Jobs;
use crate::repositories::Site;

/// Many test runners would otherwise stay on, to watch the files.
const CHECK: &str = r#"CI=1 sh -c "$1" </dev/null"#;

#[derive(Serialize, Deserialize)]
pub(super) struct LastCheck {
    pub command: String,
    /// These are the files as they were when it began.
    tree: String,
    /// These are the files of submodules and nested repositories at that time.
    #[serde(default)]
    inner: String,
    pub status: i32,
    pub output: String,
}

impl Fact for LastCheck {
    const KIND: &'static str = "check";
}

pub(super) async fn state(
    facts: &FactStore,
    site: &Site,
    present: &Present,
    command: &str,
    is_running: bool,
) -> Result<CheckState, Problem> {
    Ok(match facts.get::<LastCheck>(&site.key()).await? {
        _ if is_running => CheckState::Running,
        _ if command.trim().is_empty() => CheckState::Unset,
        None => CheckState::NotRun,
        Some(last) if last.tree != present.tree || last.command != command => CheckState::Outdated,
        // Files that cannot be read are no evidence that the result still holds.
        Some(last) if !site.repo.inner_version().await.is_ok_and(|inner| inner == last.inner) => CheckState::Outdated,
        Some(last) if last.status == 0 => CheckState::Passed,
        Some(last) => CheckState::Failed { output: last.output },
    })
}

pub(super) async fn run(jobs: &Jobs, facts: &FactStore, order: &Order, command: String) -> Result<Finished, Problem> {
    if command.trim().is_empty() {
        return Err(ProblemCode::Conflict.because("This project has no check yet. Set one under Commands."));
    }
    let inner = order.site.repo.inner_version().await?;
    let title = format!("Check {}", order.site.repo.branch().unwrap_or_default());
    let started = jobs.start(&order.site, title.trim_end(), &UserCommand::new(CHECK, &[&command])).await?;
    order.slot.show_pane(Some(started.pane.clone()));
    let ran = started.until_ended().await?;

    let output = redact(&ran.output, None);
    let last = LastCheck { command, tree: order.present.tree.clone(), inner, status: ran.status, output };
    facts.set(&order.site.key(), &last).await?;
    if last.status != 0 {
        return Err(failure(&format!("The check has failed with status {}.", last.status), &last.output));
    }
    Ok(Finished { text: "The check has passed.".to_owned(), output: last.output, ..Finished::default() })
}
