//! The endpoints for reading panes and typing into them.

#![allow(clippy::too_many_arguments, reason = "the arguments are the fields of an endpoint's body")]

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{AskId, Card, ConversationPage, ModeKind, PaneId, PaneState, Receipt, ScreenView, Typed};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "panes/list", input = Json)]
pub async fn list() -> Result<Vec<Card>, ApiError> {
    Ok(super::api()?.panes.list().await)
}

#[server(name = SendText, prefix = "/api/v1", endpoint = "panes/send", input = Json)]
pub async fn send(
    pane: PaneId,
    text: String,
    submit: bool,
    client_id: Option<String>,
    program: Option<String>,
    #[server(default)] add_to_draft: bool,
    despite_ask: Option<AskId>,
    #[server(default)] hold: bool,
) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    let send = perch_api::SendText { pane, text, submit, client_id, program, add_to_draft, despite_ask, hold };
    Ok(caller.api.pane_input.send_text(&caller.device, send).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/cancel_held", input = Json)]
pub async fn cancel_held(id: i64) -> Result<(), ApiError> {
    Ok(super::api()?.pane_input.cancel_held(id).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/keys", input = Json)]
pub async fn keys(pane: PaneId, keys: Vec<String>, ask: Option<AskId>) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.pane_input.press_keys(&caller.device, &pane, &keys, ask).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/continue", input = Json)]
pub async fn continue_after_limit(pane: PaneId) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.pane_input.continue_after_limit(&caller.device, &pane).await?)
}

#[server(name = ListModes, prefix = "/api/v1", endpoint = "panes/modes", input = Json)]
pub async fn modes(pane: PaneId) -> Result<Vec<ModeKind>, ApiError> {
    Ok(super::api()?.panes.modes(&pane).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/switch_mode", input = Json)]
pub async fn switch_mode(pane: PaneId, mode: ModeKind) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.pane_input.switch_mode(&caller.device, &pane, mode).await?)
}

#[server(name = CompleteForPane, prefix = "/api/v1", endpoint = "panes/complete", input = Json)]
pub async fn complete(pane: PaneId, word: String) -> Result<Vec<String>, ApiError> {
    Ok(super::api()?.panes.complete(&pane, &word).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/mute", input = Json)]
pub async fn mute(pane: PaneId, muted: bool) -> Result<(), ApiError> {
    Ok(super::api()?.panes.mute(&pane, muted).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/seen", input = Json)]
pub async fn seen(pane: PaneId, #[server(default)] opened: bool) -> Result<(), ApiError> {
    Ok(super::api()?.panes.mark_seen(&pane, opened).await?)
}

#[server(name = DismissPane, prefix = "/api/v1", endpoint = "panes/dismiss", input = Json)]
pub async fn dismiss(pane: PaneId) -> Result<(), ApiError> {
    Ok(super::api()?.panes.dismiss(&pane).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/scrollback", input = Json)]
pub async fn scrollback(pane: PaneId, #[server(default)] with_screen: bool) -> Result<ScreenView, ApiError> {
    let panes = &super::api()?.panes;
    Ok(if with_screen { panes.screen_with_scrollback(&pane).await } else { panes.scrollback(&pane).await }?)
}

#[server(prefix = "/api/v1", endpoint = "panes/conversation", input = Json)]
pub async fn conversation(pane: PaneId, before: Option<u64>) -> Result<Option<ConversationPage>, ApiError> {
    Ok(super::api()?.panes.conversation(&pane, before).await?)
}

#[server(prefix = "/api/v1", endpoint = "panes/save_case", input = Json)]
pub async fn save_case(pane: PaneId, state: PaneState) -> Result<String, ApiError> {
    Ok(super::api()?.panes.save_case(&pane, state).await?)
}

#[server(prefix = "/api/v1", endpoint = "audit/list", input = Json)]
pub async fn audit(before: Option<i64>) -> Result<Vec<Typed>, ApiError> {
    Ok(super::api()?.pane_input.audit(before).await?)
}
