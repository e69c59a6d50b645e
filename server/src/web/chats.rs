//! The parts of the API for chats that are not JSON: exports, pictures and the event stream.

use axum::Extension;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use perch_protocol::{Device, ExportFormat, ProblemCode, SessionId};

use super::forms::Fields;
use super::{Web, guard, refuse};

pub async fn export(State(web): State<Web>, Path(session): Path<SessionId>, RawQuery(query): RawQuery) -> Response {
    let export = async {
        let fields = Fields::parse(query.unwrap_or_default().as_bytes());
        let format = fields
            .one("format")
            .unwrap_or("markdown")
            .parse()
            .map_err(|cause| ProblemCode::BadRequest.because(cause))?;
        let export = web.hub.chats().export(&session, format).await?;
        let kind = if format == ExportFormat::Json { "application/x-ndjson" } else { "text/markdown; charset=utf-8" };
        let disposition = format!("attachment; filename=\"{}\"", export.name);
        Ok(([(header::CONTENT_TYPE, kind.to_owned()), (header::CONTENT_DISPOSITION, disposition)], export.text)
            .into_response())
    };
    export.await.unwrap_or_else(refuse)
}

pub async fn picture(State(web): State<Web>, Path((session, id)): Path<(SessionId, String)>) -> Response {
    let picture = web.hub.chats().picture(&session, &id).await;
    picture.map_or_else(refuse, |(kind, bytes)| ([(header::CONTENT_TYPE, kind)], bytes).into_response())
}

pub async fn events(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    Path(session): Path<SessionId>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let stream = async {
        let fields = Fields::parse(query.unwrap_or_default().as_bytes());
        let after =
            guard::text(&headers, HeaderName::from_static("last-event-id")).or(fields.one("after")).unwrap_or("0");
        let after = after.parse().map_err(|_| ProblemCode::BadRequest.because("`after` is the number of an event."))?;
        let events = web
            .hub
            .chats()
            .events(session, after)
            .await?
            .map(|(seq, data)| Event::default().id(seq.to_string()).json_data(data));
        let events = events.take_until(async move { web.hub.devices().until_revoked(&device.id).await });
        Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
    };
    stream.await.unwrap_or_else(refuse)
}
