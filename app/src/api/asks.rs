//! The endpoints for asks and notices.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Ask, AskId, Receipt};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "asks/list", input = Json)]
pub async fn list() -> Result<Vec<Ask>, ApiError> {
    Ok(super::api()?.asks.list().await)
}

#[server(name = AnswerAsk, prefix = "/api/v1", endpoint = "asks/answer", input = Json)]
pub async fn answer(
    ask: AskId,
    options: Option<Vec<usize>>,
    text: Option<String>,
    reason: Option<String>,
) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    let answer = perch_protocol::Answer::from_parts(options, text, reason)?;
    Ok(caller.api.asks.answer(&caller.device, ask, answer).await?)
}

#[server(name = ReadPlan, prefix = "/api/v1", endpoint = "asks/plan", input = Json)]
pub async fn plan(ask: AskId) -> Result<String, ApiError> {
    Ok(super::api()?.asks.plan(&ask).await?)
}

#[server(prefix = "/api/v1", endpoint = "notices/dismiss", input = Json)]
pub async fn dismiss_notice(id: i64, #[server(default)] and_earlier: bool) -> Result<(), ApiError> {
    let notices = &super::api()?.notices;
    Ok(if and_earlier { notices.dismiss_up_to(id).await } else { notices.dismiss(id).await }?)
}
