use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{ChatSummary, CreatedSession, QueuedEntry, SessionId};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "sessions/list", input = Json)]
pub async fn list() -> Result<Vec<ChatSummary>, ApiError> {
    Ok(super::caller()?.hub.chats().await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/create", input = Json)]
pub async fn create(
    agent: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
) -> Result<CreatedSession, ApiError> {
    Ok(CreatedSession {
        id: super::caller()?.hub.create_chat(agent.as_deref(), cwd.as_deref(), model.as_deref()).await?,
    })
}

#[server(name = SendMessage, prefix = "/api/v1", endpoint = "sessions/send", input = Json)]
pub async fn send(session: SessionId, text: String, client_id: String) -> Result<QueuedEntry, ApiError> {
    Ok(QueuedEntry { entry: super::caller()?.hub.send_to_chat(session, client_id, text).await? })
}

#[server(prefix = "/api/v1", endpoint = "sessions/stop", input = Json)]
pub async fn stop(session: SessionId) -> Result<(), ApiError> {
    Ok(super::caller()?.hub.stop_chat(&session).await?)
}
