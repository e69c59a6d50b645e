//! The actions of the Finish sheet: what each is called, what it will do, and its call.

use perch_protocol::{FinishPlan, Finished, Seen, Standing, Workplace, plural, some_names};

use crate::api::{ApiError, finish};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Check,
    Commit,
    Update,
    Merge,
    PullRequest,
    Push,
    Discard,
}

/// What the user has filled in.
pub struct Choices {
    pub message: Option<String>,
    pub squash: bool,
}

impl Step {
    pub const IN_THE_MENU: [Self; 6] =
        [Self::Commit, Self::Update, Self::Merge, Self::PullRequest, Self::Push, Self::Discard];

    pub fn applies(self, plan: &FinishPlan, standing: &Standing) -> bool {
        let has_work = plan.uncommitted > 0 || standing.ahead > 0 && !plan.is_merged;
        match self {
            Self::Check => true,
            Self::Commit => plan.uncommitted > 0,
            Self::Update => standing.behind > 0 && !(plan.is_worktree && plan.is_merged && standing.ahead > 0),
            Self::Merge => plan.merges_into.is_some() && has_work,
            Self::PullRequest => plan.remote.is_some() && plan.merges_into.is_some() && has_work,
            Self::Push => plan.remote.is_some() && (has_work || standing.base.is_none()),
            Self::Discard => plan.is_worktree || plan.uncommitted > 0,
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Check => "done",
            Self::Commit => "commit",
            Self::Update => "down",
            Self::Merge => "merge",
            Self::PullRequest => "pull",
            Self::Push => "up",
            Self::Discard => "trash",
        }
    }

    pub fn name(self, plan: &FinishPlan, standing: &Standing) -> String {
        match self {
            Self::Check => "Run the check".to_owned(),
            Self::Commit => "Commit".to_owned(),
            Self::Update => format!("Update from {}", standing.base.as_deref().unwrap_or_default()),
            Self::Merge => format!("Merge into {}", plan.merges_into.as_deref().unwrap_or_default()),
            Self::PullRequest => "Create pull request".to_owned(),
            Self::Push => format!("Push to {}", plan.remote.as_deref().unwrap_or_default()),
            Self::Discard if plan.is_worktree && plan.is_merged => "Clean up".to_owned(),
            Self::Discard => "Discard".to_owned(),
        }
    }

    pub fn effect(self, plan: &FinishPlan, standing: &Standing) -> String {
        let first = if plan.uncommitted > 0 { "Commits first. " } else { "" };
        let merging = match &plan.conflicts {
            Some(files) if files.is_empty() => format!("{first}No conflicts"),
            Some(files) => format!("Conflicts in {}", some_names(files)),
            None => format!("{first}Conflicts are not known yet"),
        };
        match self {
            Self::Check => "Runs the project's check on the files as they are now".to_owned(),
            Self::Commit if plan.uncommitted == 1 => "1 file is not committed yet".to_owned(),
            Self::Commit => format!("{} files are not committed yet", plan.uncommitted),
            Self::Update => format!("{} to take. {merging}", plural(standing.behind as usize, "commit")),
            Self::Merge => merging,
            Self::PullRequest if plan.uncommitted > 0 => "Commits and pushes first".to_owned(),
            Self::PullRequest => "Pushes first".to_owned(),
            Self::Push => format!("{first}Opens no pull request"),
            Self::Discard if !plan.is_worktree => {
                format!("Puts {} back as committed", plural(plan.uncommitted, "file"))
            }
            Self::Discard if plan.is_merged => "All of it is merged. Removes the branch and its worktree".to_owned(),
            Self::Discard => "Removes the branch and its worktree".to_owned(),
        }
    }

    pub fn is_blocked_by_conflicts(self, plan: &FinishPlan) -> bool {
        matches!(self, Self::Update | Self::Merge) && plan.conflicts.as_ref().is_some_and(|files| !files.is_empty())
    }

    pub fn takes_message(self, plan: &FinishPlan, squash: bool) -> bool {
        match self {
            Self::Check | Self::Discard => false,
            Self::Commit | Self::PullRequest => true,
            Self::Merge => squash || plan.uncommitted > 0,
            Self::Update | Self::Push => plan.uncommitted > 0,
        }
    }

    pub async fn take(self, of: Workplace, choices: Choices, seen: Seen) -> Result<Finished, ApiError> {
        let Choices { message, squash } = choices;
        let Seen { version, scripts } = seen;
        match self {
            Self::Check => finish::check(of, None, scripts).await,
            Self::Commit => finish::commit(of, message.unwrap_or_default(), version, scripts).await,
            Self::Update => finish::update(of, message, version, scripts).await,
            Self::Merge => finish::merge(of, squash, message, version, scripts).await,
            Self::PullRequest => finish::pull_request(of, message, version, scripts).await,
            Self::Push => finish::push(of, message, version, scripts).await,
            Self::Discard => finish::discard(of, version).await,
        }
    }
}
