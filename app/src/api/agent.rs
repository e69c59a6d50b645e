//! The endpoints that configure Perch's own agent: providers, memory and schedules.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{MemoryNote, NewProvider, Providers, Schedule, ScheduleSpec, SessionId};

use super::ApiError;

#[server(name = ListProviders, prefix = "/api/v1", endpoint = "providers/list", input = Json)]
pub async fn providers() -> Result<Providers, ApiError> {
    Ok(super::api()?.providers.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "providers/add", input = Json)]
pub async fn add_provider(provider: NewProvider) -> Result<(), ApiError> {
    Ok(super::api()?.providers.add(provider).await?)
}

#[server(prefix = "/api/v1", endpoint = "providers/remove", input = Json)]
pub async fn remove_provider(provider: String) -> Result<(), ApiError> {
    Ok(super::api()?.providers.remove(&provider).await?)
}

#[server(prefix = "/api/v1", endpoint = "providers/models", input = Json)]
pub async fn models(provider: String) -> Result<Vec<String>, ApiError> {
    Ok(super::api()?.providers.models(&provider).await?)
}

#[server(prefix = "/api/v1", endpoint = "providers/test", input = Json)]
pub async fn test_model(model: String) -> Result<String, ApiError> {
    Ok(super::api()?.providers.test(&model).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/list", input = Json)]
pub async fn notes(agent: String) -> Result<Vec<MemoryNote>, ApiError> {
    Ok(super::api()?.memory.list(&agent).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/save", input = Json)]
pub async fn save_note(agent: String, name: String, text: String) -> Result<(), ApiError> {
    Ok(super::api()?.memory.save(&agent, &name, &text).await?)
}

#[server(prefix = "/api/v1", endpoint = "memory/delete", input = Json)]
pub async fn delete_note(agent: String, name: String) -> Result<bool, ApiError> {
    Ok(super::api()?.memory.delete(&agent, &name).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/list", input = Json)]
pub async fn schedules() -> Result<Vec<Schedule>, ApiError> {
    Ok(super::api()?.schedules.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/add", input = Json)]
pub async fn add_schedule(name: String, spec: ScheduleSpec, session: Option<SessionId>) -> Result<(), ApiError> {
    Ok(super::api()?.schedules.add(&name, spec, session).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/remove", input = Json)]
pub async fn remove_schedule(name: String) -> Result<(), ApiError> {
    Ok(super::api()?.schedules.remove(&name).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/pause", input = Json)]
pub async fn pause_schedule(name: String, paused: bool) -> Result<(), ApiError> {
    Ok(super::api()?.schedules.pause(&name, paused).await?)
}

#[server(prefix = "/api/v1", endpoint = "schedules/run", input = Json)]
pub async fn run_schedule(name: String) -> Result<(), ApiError> {
    Ok(super::api()?.schedules.run_now(&name).await?)
}
