//! The endpoints that take a task to its end.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Against, FinishPlan, Finished, Job, PullRequest, Receipt, Standing, Trouble, Workplace};
#[cfg(feature = "ssr")]
use perch_protocol::{Seen, WorkAction};

use super::ApiError;

#[cfg(feature = "ssr")]
async fn act(of: Workplace, action: WorkAction, seen: Seen) -> Result<Finished, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.finish.act(&caller.device, of, action, seen).await?)
}

#[server(name = GetStanding, prefix = "/api/v1", endpoint = "changes/standing", input = Json)]
pub async fn standing(of: Workplace) -> Result<Option<Standing>, ApiError> {
    Ok(super::api()?.finish.standing(&of).await?)
}

#[server(name = GetPlan, prefix = "/api/v1", endpoint = "changes/plan", input = Json)]
pub async fn plan(of: Workplace) -> Result<FinishPlan, ApiError> {
    Ok(super::api()?.finish.plan(&of).await?)
}

#[server(name = GetJob, prefix = "/api/v1", endpoint = "changes/job", input = Json)]
pub async fn job(of: Workplace, check: Option<bool>) -> Result<Option<Job>, ApiError> {
    Ok(super::api()?.finish.job(&of, check.unwrap_or_default()).await?)
}

#[server(prefix = "/api/v1", endpoint = "changes/pull_request_status", input = Json)]
pub async fn pull_request_status(of: Workplace) -> Result<Option<PullRequest>, ApiError> {
    Ok(super::api()?.finish.pull_request(&of).await?)
}

#[server(prefix = "/api/v1", endpoint = "changes/hand_over", input = Json)]
pub async fn hand_over(of: Workplace, trouble: Trouble, client_id: String) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.finish.hand_over(&caller.device, &of, trouble, client_id).await?)
}

#[server(name = CheckAction, prefix = "/api/v1", endpoint = "changes/check", input = Json)]
pub async fn check(of: Workplace, version: Option<String>, scripts: Option<String>) -> Result<Finished, ApiError> {
    act(of, WorkAction::Check, Seen { version, scripts }).await
}

#[server(name = CommitAction, prefix = "/api/v1", endpoint = "changes/commit", input = Json)]
pub async fn commit(
    of: Workplace,
    message: String,
    version: Option<String>,
    scripts: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::Commit { message }, Seen { version, scripts }).await
}

#[server(name = UpdateAction, prefix = "/api/v1", endpoint = "changes/update", input = Json)]
pub async fn update(
    of: Workplace,
    message: Option<String>,
    version: Option<String>,
    scripts: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::Update { message }, Seen { version, scripts }).await
}

#[server(name = MergeAction, prefix = "/api/v1", endpoint = "changes/merge", input = Json)]
pub async fn merge(
    of: Workplace,
    #[server(default)] squash: bool,
    message: Option<String>,
    version: Option<String>,
    scripts: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::Merge { squash, message }, Seen { version, scripts }).await
}

#[server(name = PushAction, prefix = "/api/v1", endpoint = "changes/push", input = Json)]
pub async fn push(
    of: Workplace,
    message: Option<String>,
    version: Option<String>,
    scripts: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::Push { message }, Seen { version, scripts }).await
}

#[server(name = PullRequestAction, prefix = "/api/v1", endpoint = "changes/pull_request", input = Json)]
pub async fn pull_request(
    of: Workplace,
    message: Option<String>,
    version: Option<String>,
    scripts: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::PullRequest { message }, Seen { version, scripts }).await
}

#[server(name = RevertAction, prefix = "/api/v1", endpoint = "changes/revert", input = Json)]
pub async fn revert(
    of: Workplace,
    path: String,
    #[server(default)] against: Against,
    version: Option<String>,
) -> Result<Finished, ApiError> {
    act(of, WorkAction::Revert { path, against }, Seen { version, scripts: None }).await
}

#[server(name = DiscardAction, prefix = "/api/v1", endpoint = "changes/discard", input = Json)]
pub async fn discard(of: Workplace, version: Option<String>) -> Result<Finished, ApiError> {
    act(of, WorkAction::Discard, Seen { version, scripts: None }).await
}

#[server(name = UndoAction, prefix = "/api/v1", endpoint = "changes/undo", input = Json)]
pub async fn undo(of: Workplace, id: String, version: Option<String>) -> Result<Finished, ApiError> {
    act(of, WorkAction::Undo { id }, Seen { version, scripts: None }).await
}
