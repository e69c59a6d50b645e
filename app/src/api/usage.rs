//! The endpoints for what agents have used.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::UsageReport;

use super::ApiError;

#[server(name = ListUsage, prefix = "/api/v1", endpoint = "usage/list", input = Json)]
pub async fn list() -> Result<UsageReport, ApiError> {
    Ok(super::api()?.usage.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "usage/save_quota", input = Json)]
pub async fn save_quota(host: Option<String>, on: bool) -> Result<(), ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.usage.save_quota(&caller.device, host.as_deref(), on).await?)
}
