//! The endpoints for chats.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{
    AskId, ChatChange, ChatOptions, ChatStatus, ChatSummary, Completions, Controls, CreatedSession, EntryId,
    ExportFormat, ExportPreview, FileToPutBack, Fork, Hit, Image, QueuedEntry, Reaction, Removal, Rows, SessionId,
    Work,
};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "sessions/list", input = Json)]
pub async fn list() -> Result<Vec<ChatSummary>, ApiError> {
    Ok(super::api()?.sessions.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/options", input = Json)]
pub async fn options(cwd: Option<String>) -> Result<ChatOptions, ApiError> {
    Ok(super::api()?.sessions.options(cwd.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/create", input = Json)]
pub async fn create(
    agent: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    branch: Option<String>,
) -> Result<CreatedSession, ApiError> {
    Ok(CreatedSession { id: super::api()?.sessions.create(perch_api::NewChat { agent, cwd, model, branch }).await? })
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
    Ok(QueuedEntry { entry: super::api()?.messages.send(&session, &client_id, draft, steer.unwrap_or(false)).await? })
}

#[server(prefix = "/api/v1", endpoint = "sessions/say", input = Json)]
pub async fn send_spoken(session: SessionId, text: String, client_id: String) -> Result<QueuedEntry, ApiError> {
    Ok(QueuedEntry { entry: super::api()?.messages.send_spoken(&session, &client_id, text).await? })
}

#[server(prefix = "/api/v1", endpoint = "sessions/stop", input = Json)]
pub async fn stop(session: SessionId) -> Result<(), ApiError> {
    Ok(super::api()?.messages.stop(&session).await?)
}

#[server(name = GetWork, prefix = "/api/v1", endpoint = "sessions/work", input = Json)]
pub async fn work(session: SessionId) -> Result<Work, ApiError> {
    Ok(super::api()?.messages.work(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/remove", input = Json)]
pub async fn remove(session: SessionId, entry: EntryId) -> Result<Removal, ApiError> {
    Ok(super::api()?.messages.remove(&session, &entry).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/status", input = Json)]
pub async fn status(session: SessionId) -> Result<ChatStatus, ApiError> {
    Ok(super::api()?.sessions.status(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/change", input = Json)]
pub async fn change(session: SessionId, change: ChatChange) -> Result<(), ApiError> {
    Ok(super::api()?.sessions.change(&session, change).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/delete", input = Json)]
pub async fn delete(session: SessionId) -> Result<(), ApiError> {
    Ok(super::api()?.sessions.delete(&session).await?)
}

#[server(name = MarkRead, prefix = "/api/v1", endpoint = "sessions/read", input = Json)]
pub async fn mark_read(session: SessionId) -> Result<(), ApiError> {
    Ok(super::api()?.sessions.mark_read(&session).await?)
}

#[server(name = ForkChat, prefix = "/api/v1", endpoint = "sessions/fork", input = Json)]
pub async fn fork(session: SessionId, seq: u64, put_back: Option<Vec<FileToPutBack>>) -> Result<Fork, ApiError> {
    Ok(super::api()?.sessions.fork(&session, seq, put_back.unwrap_or_default()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/changed", input = Json)]
pub async fn files_to_put_back(session: SessionId, seq: u64) -> Result<Vec<FileToPutBack>, ApiError> {
    Ok(super::api()?.sessions.files_to_put_back(&session, seq).await?)
}

#[server(name = EditEntry, prefix = "/api/v1", endpoint = "sessions/edit", input = Json)]
pub async fn edit(session: SessionId, entry: EntryId, text: Option<String>) -> Result<String, ApiError> {
    Ok(super::api()?.messages.edit(&session, &entry, text).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/move", input = Json)]
pub async fn move_entry(session: SessionId, entry: EntryId, before: Option<EntryId>) -> Result<(), ApiError> {
    Ok(super::api()?.messages.move_entry(&session, &entry, before.as_ref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/continue", input = Json)]
pub async fn go_on(session: SessionId, again: Option<bool>) -> Result<(), ApiError> {
    Ok(super::api()?.messages.go_on(&session, again.unwrap_or_default()).await?)
}

#[server(name = GetRows, prefix = "/api/v1", endpoint = "sessions/rows", input = Json)]
pub async fn rows(session: SessionId, from: Option<u64>, to: u64) -> Result<Rows, ApiError> {
    Ok(super::api()?.transcripts.rows(&session, from, to).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/command", input = Json)]
pub async fn command(session: SessionId, text: String, draft: Option<String>) -> Result<Reaction, ApiError> {
    Ok(super::api()?.commands.run(session, text, draft.unwrap_or_default()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/key", input = Json)]
pub async fn press(session: SessionId, binding: usize, draft: Option<String>) -> Result<Reaction, ApiError> {
    Ok(super::api()?.commands.press(session, binding, draft.unwrap_or_default()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/view", input = Json)]
pub async fn tell_view(ask: AskId, event: String) -> Result<(), ApiError> {
    Ok(super::api()?.commands.tell_view(&ask, event).await?)
}

#[server(name = GetControls, prefix = "/api/v1", endpoint = "sessions/controls", input = Json)]
pub async fn controls(session: Option<SessionId>, cwd: Option<String>) -> Result<Controls, ApiError> {
    Ok(super::api()?.commands.controls(session.as_ref(), cwd.as_deref()).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/complete", input = Json)]
pub async fn complete(
    session: Option<SessionId>,
    cwd: Option<String>,
    text: String,
    paths: bool,
) -> Result<Completions, ApiError> {
    Ok(super::api()?.commands.complete(session.as_ref(), cwd.as_deref(), &text, paths).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/system-prompt", input = Json)]
pub async fn system_prompt(session: SessionId) -> Result<String, ApiError> {
    Ok(super::api()?.transcripts.system_prompt(&session).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/preview", input = Json)]
pub async fn preview(session: SessionId, format: ExportFormat) -> Result<ExportPreview, ApiError> {
    Ok(super::api()?.transcripts.preview_export(&session, format).await?)
}

#[server(prefix = "/api/v1", endpoint = "sessions/editor", input = Json)]
pub async fn edit_draft(session: SessionId, text: Option<String>) -> Result<String, ApiError> {
    Ok(super::api()?.messages.edit_draft(&session, text).await?)
}

#[server(prefix = "/api/v1", endpoint = "search", input = Json)]
pub async fn search(query: String) -> Result<Vec<Hit>, ApiError> {
    Ok(super::api()?.sessions.search(&query).await?)
}
