//! The parts of the API for chats that are not JSON: exports, pictures and the event stream.

use axum::Extension;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use perch_protocol::{Device, ExportFormat, ProblemCode, SessionId};
use serde::Deserialize;

use super::extract::Query;
use super::{Web, guard, pages, refuse};

const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

#[derive(Deserialize)]
pub struct ExportQuery {
    format: Option<String>,
}

#[derive(Deserialize)]
pub struct EventsQuery {
    after: Option<String>,
}

pub async fn export(
    State(web): State<Web>,
    Path(session): Path<SessionId>,
    Query(query): Query<ExportQuery>,
) -> Response {
    let response = async {
        let format = query.format.as_deref().unwrap_or("markdown");
        let format = format.parse().map_err(|cause| ProblemCode::BadRequest.because(cause))?;
        let export = web.hub.chats.exports.export(&session, format).await?;
        let media_type = match format {
            ExportFormat::Json => "application/x-ndjson",
            ExportFormat::Markdown => "text/markdown; charset=utf-8",
        };
        let disposition = format!("attachment; filename=\"{}\"", export.name);
        let headers = [(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_DISPOSITION, disposition)];
        Ok((headers, export.text).into_response())
    };
    response.await.unwrap_or_else(refuse)
}

pub async fn picture(State(web): State<Web>, Path((session, id)): Path<(SessionId, String)>) -> Response {
    match web.hub.chats.attachments.picture(&session, &id).await {
        Ok((media_type, bytes)) => ([(header::CONTENT_TYPE, media_type)], bytes).into_response(),
        Err(problem) => refuse(problem),
    }
}

pub async fn events(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    Path(session): Path<SessionId>,
    Query(query): Query<EventsQuery>,
    headers: HeaderMap,
) -> Response {
    let response = async {
        let after = guard::text(&headers, LAST_EVENT_ID).or(query.after.as_deref()).unwrap_or("0");
        let after = after.parse().map_err(|_| ProblemCode::BadRequest.because("`after` is the number of an event."))?;
        let events = web.hub.chats.transcripts.events(session, after).await?;
        let events = events.map(|(seq, data)| Event::default().id(seq.to_string()).json_data(data));
        let events = events.take_until(async move { web.hub.devices.until_revoked(&device.id).await });
        // Without this header, nginx would hold the events back until it has a buffer full.
        let unbuffered = [("x-accel-buffering", "no")];
        Ok((unbuffered, Sse::new(events).keep_alive(KeepAlive::default())).into_response())
    };
    response.await.unwrap_or_else(refuse)
}

/// The browser that comes back from a sign-in need not be paired, as on iOS, so the query's `state` must do.
pub async fn sign_in_callback(State(web): State<Web>, RawQuery(query): RawQuery) -> Response {
    match web.hub.chats.finish_sign_in(&query.unwrap_or_default()).await {
        Ok(name) => pages::confirmation("Signed in", format!("Perch is signed in to {name}. You can close this page.")),
        Err(problem) => pages::refusal("Not signed in", problem),
    }
}
