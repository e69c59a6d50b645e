//! The endpoints for a project's commands and worktrees, its files, and the previews of its app.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{CreatedPane, FileView, OpenPort, PaneId, Preview, ProjectInfo, Recipe, Workplace};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "projects/describe", input = Json)]
pub async fn describe(of: Workplace) -> Result<Option<ProjectInfo>, ApiError> {
    Ok(super::api()?.projects.describe(&of).await?)
}

#[server(prefix = "/api/v1", endpoint = "projects/set_recipe", input = Json)]
pub async fn set_recipe(of: Workplace, recipe: Recipe) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.projects.set_recipe(&caller.device, &of, recipe).await?)
}

#[server(name = RunProject, prefix = "/api/v1", endpoint = "projects/run", input = Json)]
pub async fn run(of: Workplace) -> Result<CreatedPane, ApiError> {
    let caller = super::caller()?;
    Ok(CreatedPane { id: caller.api.projects.run(&caller.device, &of).await? })
}

#[server(prefix = "/api/v1", endpoint = "files/read", input = Json)]
pub async fn read_file(of: Workplace, #[server(default)] path: String) -> Result<FileView, ApiError> {
    Ok(super::api()?.files.read(&of, &path).await?)
}

#[server(prefix = "/api/v1", endpoint = "previews/list", input = Json)]
pub async fn list_ports() -> Result<Vec<OpenPort>, ApiError> {
    Ok(super::api()?.previews.ports().await)
}

#[server(prefix = "/api/v1", endpoint = "previews/open", input = Json)]
pub async fn open_preview(pane: PaneId, port: u16) -> Result<Preview, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.previews.open(&caller.device, &caller.origin, &pane, port).await?)
}
