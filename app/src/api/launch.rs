use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{CreatedPane, Folder, HostInfo, LaunchOptions, PaneId};

use super::ApiError;

#[server(name = ListHosts, prefix = "/api/v1", endpoint = "hosts/list", input = Json)]
pub async fn hosts() -> Result<Vec<HostInfo>, ApiError> {
    Ok(super::caller()?.hub.hosts())
}

#[server(prefix = "/api/v1", endpoint = "panes/options", input = Json)]
pub async fn options(host: Option<String>) -> Result<LaunchOptions, ApiError> {
    Ok(super::caller()?.hub.launch_options(host.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/browse", input = Json)]
pub async fn browse(host: Option<String>, path: String) -> Result<Folder, ApiError> {
    Ok(super::caller()?.hub.browse(host.as_deref(), &path).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/create", input = Json)]
pub async fn create(
    host: Option<String>,
    cwd: String,
    launcher: String,
    prompt: Option<String>,
    branch: Option<String>,
    name: Option<String>,
) -> Result<CreatedPane, ApiError> {
    let (caller, new) = (super::caller()?, perch_hub::NewPane { host, cwd, launcher, prompt, branch, name });
    Ok(CreatedPane { id: caller.hub.create_pane(&caller.device, new).await? })
}

#[server(prefix = "/api/v1", endpoint = "panes/rename", input = Json)]
pub async fn rename(pane: PaneId, name: String) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.hub.rename_pane(&caller.device, &pane, &name).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/restart", input = Json)]
pub async fn restart(pane: PaneId) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.hub.restart_pane(&caller.device, &pane).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/close", input = Json)]
pub async fn close(pane: PaneId, #[server(default)] remove_worktree: bool) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.hub.close_pane(&caller.device, &pane, remove_worktree).await?)
}
