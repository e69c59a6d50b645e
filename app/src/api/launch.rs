//! The endpoints for hosts, and starting, renaming and closing panes.

#![allow(clippy::too_many_arguments, reason = "the arguments are the fields of an endpoint's body")]

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{CreatedPane, Folder, HostInfo, LaunchOptions, PaneId, WorktreeChoice};

use super::ApiError;

#[server(name = ListHosts, prefix = "/api/v1", endpoint = "hosts/list", input = Json)]
pub async fn hosts() -> Result<Vec<HostInfo>, ApiError> {
    Ok(super::api()?.launch.hosts())
}

#[server(prefix = "/api/v1", endpoint = "panes/options", input = Json)]
pub async fn options(host: Option<String>) -> Result<LaunchOptions, ApiError> {
    Ok(super::api()?.launch.options(host.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/browse", input = Json)]
pub async fn browse(host: Option<String>, path: String) -> Result<Folder, ApiError> {
    Ok(super::api()?.launch.browse(host.as_deref(), &path).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/create", input = Json)]
pub async fn create(
    host: Option<String>,
    cwd: Option<String>,
    launcher: Option<String>,
    prompt: Option<String>,
    branch: Option<String>,
    #[server(default)] worktree: WorktreeChoice,
    name: Option<String>,
    resume: Option<String>,
) -> Result<CreatedPane, ApiError> {
    let caller = super::caller()?;
    if resume.is_none() && (cwd.is_none() || launcher.is_none()) {
        return Err(perch_protocol::ProblemCode::BadRequest.because("Give `cwd` and `launcher`, or `resume`.").into());
    }
    let [cwd, launcher] = [cwd, launcher].map(Option::unwrap_or_default);
    let worktree = perch_api::Worktree::of(worktree, branch)?;
    let new = perch_api::NewPane { host, cwd, launcher, prompt, agent_only: false, worktree, name, resume };
    Ok(CreatedPane { id: caller.api.launch.create(&caller.device, new).await? })
}

/// Brings back an earlier session.
pub async fn resume(id: String) -> Result<CreatedPane, ApiError> {
    create(None, None, None, None, None, WorktreeChoice::default(), None, Some(id)).await
}

#[server(prefix = "/api/v1", endpoint = "panes/rename", input = Json)]
pub async fn rename(pane: PaneId, name: String) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.panes.rename(&caller.device, &pane, &name).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/restart", input = Json)]
pub async fn restart(pane: PaneId) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.panes.restart(&caller.device, &pane).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/close", input = Json)]
pub async fn close(pane: PaneId, #[server(default)] remove_worktree: bool) -> Result<(), ApiError> {
    let caller = super::caller()?;
    if remove_worktree {
        return Ok(caller.api.panes.close_with_worktree(&caller.device, &pane).await?);
    }
    Ok(caller.api.panes.close(&caller.device, &pane).await?)
}
