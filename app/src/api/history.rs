//! The endpoints for the sessions that agents have left on a host.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{ConversationPage, EarlierSession, InterruptedAgent};

use super::ApiError;

#[server(name = ListHistory, prefix = "/api/v1", endpoint = "history/list", input = Json)]
pub async fn list(host: Option<String>, query: Option<String>) -> Result<Vec<EarlierSession>, ApiError> {
    Ok(super::api()?.history.list(host.as_deref(), query.as_deref().unwrap_or_default()).await?)
}

#[server(name = ReadHistory, prefix = "/api/v1", endpoint = "history/conversation", input = Json)]
pub async fn conversation(id: String, before: Option<u64>) -> Result<ConversationPage, ApiError> {
    Ok(super::api()?.history.conversation(&id, before).await?)
}

#[server(name = ListInterrupted, prefix = "/api/v1", endpoint = "history/interrupted", input = Json)]
pub async fn interrupted() -> Result<Vec<InterruptedAgent>, ApiError> {
    Ok(super::api()?.history.interrupted())
}

#[server(name = DismissInterrupted, prefix = "/api/v1", endpoint = "history/dismiss", input = Json)]
pub async fn dismiss(id: String) -> Result<(), ApiError> {
    Ok(super::api()?.history.dismiss(&id).await?)
}
