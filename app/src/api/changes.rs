//! The endpoints for the changes in a repository, and reviews of them.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Against, Changes, DiffPage, LineComment, Receipt, Workplace};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "changes/list", input = Json)]
pub async fn list(of: Workplace, #[server(default)] against: Against) -> Result<Option<Changes>, ApiError> {
    Ok(super::api()?.changes.list(&of, against).await?)
}

#[server(prefix = "/api/v1", endpoint = "changes/diff", input = Json)]
pub async fn diff(
    of: Workplace,
    #[server(default)] against: Against,
    path: String,
    renamed_from: Option<String>,
    #[server(default)] skip: usize,
) -> Result<DiffPage, ApiError> {
    Ok(super::api()?.changes.diff(&of, against, path, renamed_from, skip).await?)
}

#[server(prefix = "/api/v1", endpoint = "changes/review", input = Json)]
pub async fn review(of: Workplace, comments: Vec<LineComment>, client_id: String) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.changes.review(&caller.device, &of, &comments, client_id).await?)
}

#[server(prefix = "/api/v1", endpoint = "changes/remove_worktree", input = Json)]
pub async fn remove_worktree(session: perch_protocol::SessionId) -> Result<(), ApiError> {
    Ok(super::api()?.changes.remove_worktree(session).await?)
}
