use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Ask, AskId, Receipt};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "asks/list", input = Json)]
pub async fn list() -> Result<Vec<Ask>, ApiError> {
    Ok(super::caller()?.hub.asks().await)
}

#[server(name = AnswerAsk, prefix = "/api/v1", endpoint = "asks/answer", input = Json)]
pub async fn answer(ask: AskId, options: Option<Vec<usize>>, text: Option<String>) -> Result<Receipt, ApiError> {
    let caller = super::caller()?;
    Ok(caller.hub.answer(&caller.device, ask, perch_protocol::Answer::from_parts(options, text)?).await?)
}

#[server(prefix = "/api/v1", endpoint = "notices/dismiss", input = Json)]
pub async fn dismiss_notice(id: i64, #[server(default)] and_earlier: bool) -> Result<(), ApiError> {
    let hub = super::caller()?.hub;
    Ok(if and_earlier { hub.dismiss_notices_up_to(id).await } else { hub.dismiss_notice(id).await }?)
}
