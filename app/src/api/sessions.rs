use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{
    ChatChange, ChatOptions, ChatStatus, ChatSummary, Completions, Controls, CreatedSession, EntryId, ExportFormat,
    ExportPreview, Fork, Hit, Image, QueuedEntry, Reaction, Removal, Rows, SessionId, Work,
};

use super::ApiError;

#[cfg(feature = "ssr")]
pub(super) fn chats() -> Result<perch_hub::Chats, ApiError> {
    Ok(super::caller()?.hub.chats().clone())
}

#[server(prefix = "/api/v1", endpoint = "sessions/list", input = Json)]
pub async fn list() -> Result<Vec<ChatSummary>, ApiError> {
    Ok(chats()?.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/options", input = Json)]
pub async fn options(cwd: Option<String>) -> Result<ChatOptions, ApiError> {
    Ok(chats()?.options(cwd.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/create", input = Json)]
pub async fn create(
    agent: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    branch: Option<String>,
) -> Result<CreatedSession, ApiError> {
    Ok(CreatedSession { id: chats()?.create(perch_hub::NewChat { agent, cwd, model, branch }).await? })
}

#[server(name = SendMessage, prefix = "/api/v1", endpoint = "sessions/send", input = Json)]
pub async fn send(
    session: SessionId,
    text: String,
    client_id: String,
    steer: Option<bool>,
    images: Option<Vec<Image>>,
) -> Result<QueuedEntry, ApiError> {
    let draft = perch_protocol::Draft { text, images: images.unwrap_or_default() };
    Ok(QueuedEntry { entry: chats()?.send(&session, &client_id, draft, steer.unwrap_or(false)).await? })
}

#[server(prefix = "/api/v1", endpoint = "sessions/stop", input = Json)]
pub async fn stop(session: SessionId) -> Result<(), ApiError> {
    Ok(chats()?.stop(&session).await?)
}

#[server(name = GetWork, prefix = "/api/v1", endpoint = "sessions/work", input = Json)]
pub async fn work(session: SessionId) -> Result<Work, ApiError> {
    Ok(chats()?.work(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/remove", input = Json)]
pub async fn remove(session: SessionId, entry: EntryId) -> Result<Removal, ApiError> {
    Ok(chats()?.remove(&session, &entry).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/status", input = Json)]
pub async fn status(session: SessionId) -> Result<ChatStatus, ApiError> {
    Ok(chats()?.status(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/change", input = Json)]
pub async fn change(session: SessionId, change: ChatChange) -> Result<(), ApiError> {
    Ok(chats()?.change(&session, change).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/delete", input = Json)]
pub async fn delete(session: SessionId) -> Result<(), ApiError> {
    Ok(chats()?.delete(&session).await?)
}

#[server(name = MarkRead, prefix = "/api/v1", endpoint = "sessions/read", input = Json)]
pub async fn mark_read(session: SessionId) -> Result<(), ApiError> {
    Ok(chats()?.mark_read(&session).await?)
}

#[server(name = ForkChat, prefix = "/api/v1", endpoint = "sessions/fork", input = Json)]
pub async fn fork(session: SessionId, seq: u64) -> Result<Fork, ApiError> {
    Ok(chats()?.fork(&session, seq).await?)
}

#[server(name = GetRows, prefix = "/api/v1", endpoint = "sessions/rows", input = Json)]
pub async fn rows(session: SessionId, from: Option<u64>, to: u64) -> Result<Rows, ApiError> {
    Ok(chats()?.rows(&session, from, to).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/command", input = Json)]
pub async fn command(session: SessionId, text: String) -> Result<Reaction, ApiError> {
    Ok(chats()?.command(session, text).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/key", input = Json)]
pub async fn press(session: SessionId, binding: usize) -> Result<Reaction, ApiError> {
    Ok(chats()?.press(session, binding).await?)
}

#[server(name = GetControls, prefix = "/api/v1", endpoint = "sessions/controls", input = Json)]
pub async fn controls(session: Option<SessionId>, cwd: Option<String>) -> Result<Controls, ApiError> {
    Ok(chats()?.controls(session.as_ref(), cwd.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/complete", input = Json)]
pub async fn complete(
    session: Option<SessionId>,
    cwd: Option<String>,
    text: String,
    paths: bool,
) -> Result<Completions, ApiError> {
    Ok(chats()?.complete(session.as_ref(), cwd.as_deref(), &text, paths).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/system-prompt", input = Json)]
pub async fn system_prompt(session: SessionId) -> Result<String, ApiError> {
    Ok(chats()?.system_prompt(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/preview", input = Json)]
pub async fn preview(session: SessionId, format: ExportFormat) -> Result<ExportPreview, ApiError> {
    let perch_hub::Export { name, text } = chats()?.export(&session, format).await?;
    Ok(ExportPreview { name, bytes: text.len(), start: text[..text.floor_char_boundary(64 << 10)].to_owned() })
}

#[server(prefix = "/api/v1", endpoint = "sessions/editor", input = Json)]
pub async fn edit_draft(session: SessionId, text: Option<String>) -> Result<String, ApiError> {
    Ok(chats()?.edit_draft(&session, text).await?)
}

#[server(prefix = "/api/v1", endpoint = "search", input = Json)]
pub async fn search(query: String) -> Result<Vec<Hit>, ApiError> {
    Ok(chats()?.search(&query).await?)
}
