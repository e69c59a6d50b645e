//! What shapes Perch's own agent: providers, memory and schedules.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{MemoryNote, NewProvider, Providers, Schedule, ScheduleSpec, SessionId};

use super::ApiError;
#[cfg(feature = "ssr")]
use super::sessions::chats;

#[server(name = ListProviders, prefix = "/api/v1", endpoint = "providers/list", input = Json)]
pub async fn providers() -> Result<Providers, ApiError> {
    Ok(super::caller()?.hub.providers()?)
}

#[server(prefix = "/api/v1", endpoint = "providers/add", input = Json)]
pub async fn add_provider(provider: NewProvider) -> Result<(), ApiError> {
    Ok(super::caller()?.hub.add_provider(provider)?)
}

#[server(prefix = "/api/v1", endpoint = "providers/models", input = Json)]
pub async fn models(provider: String) -> Result<Vec<String>, ApiError> {
    Ok(super::caller()?.hub.list_models(&provider).await?)
}

#[server(prefix = "/api/v1", endpoint = "providers/test", input = Json)]
pub async fn test_model(model: String) -> Result<String, ApiError> {
    Ok(super::caller()?.hub.test_model(&model).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/list", input = Json)]
pub async fn notes(agent: String) -> Result<Vec<MemoryNote>, ApiError> {
    Ok(chats()?.notes(&agent).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/save", input = Json)]
pub async fn save_note(agent: String, name: String, text: String) -> Result<(), ApiError> {
    Ok(chats()?.save_note(&agent, &name, &text).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/delete", input = Json)]
pub async fn delete_note(agent: String, name: String) -> Result<bool, ApiError> {
    Ok(chats()?.delete_note(&agent, &name).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/list", input = Json)]
pub async fn schedules() -> Result<Vec<Schedule>, ApiError> {
    Ok(chats()?.schedules().await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/add", input = Json)]
pub async fn add_schedule(name: String, spec: ScheduleSpec, session: Option<SessionId>) -> Result<(), ApiError> {
    Ok(chats()?.add_schedule(&name, spec, session).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/remove", input = Json)]
pub async fn remove_schedule(name: String) -> Result<(), ApiError> {
    Ok(chats()?.remove_schedule(&name).await?)
}
