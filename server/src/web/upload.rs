//! Takes a file as a raw body, which lets the browser show its progress.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use perch_protocol::{Device, PaneId, Problem, ProblemCode, SessionId, limits};

use super::api::read_body;
use super::forms::Fields;
use super::{Web, guard, refuse};

/// Time for the largest file on a poor mobile connection.
const DEADLINE: Duration = Duration::from_secs(600);

pub async fn attach(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let fields = Fields::parse(query.unwrap_or_default().as_bytes());
    let attached = async {
        let pane = PaneId::new(required(&fields, "pane")?);
        let bytes = file(&headers, body).await?;
        web.hub
            .attach(
                &device,
                &pane,
                fields.one("name").unwrap_or_default(),
                bytes,
                fields.one("add_to_draft") == Some("true"),
                fields.one("program"),
            )
            .await
    };
    attached.await.map_or_else(refuse, |attached| Json(attached).into_response())
}

pub async fn attach_to_chat(
    State(web): State<Web>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let fields = Fields::parse(query.unwrap_or_default().as_bytes());
    let uploaded = async {
        let session = SessionId::new(required(&fields, "session")?);
        web.hub.chats().upload(&session, fields.one("name").unwrap_or_default(), file(&headers, body).await?).await
    };
    uploaded.await.map_or_else(refuse, |uploaded| Json(uploaded).into_response())
}

fn required<'a>(fields: &'a Fields, name: &'static str) -> Result<&'a str, Problem> {
    fields.one(name).ok_or_else(|| ProblemCode::BadRequest.because(format!("`{name}` is missing from the query.")))
}

async fn file(headers: &HeaderMap, body: Body) -> Result<Vec<u8>, Problem> {
    let length: Option<usize> = guard::text(headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
    if length > Some(limits::FILE_BYTES) {
        return Err(ProblemCode::TooLarge.because("The file is larger than 25 MiB."));
    }
    Ok(read_body(body, limits::FILE_BYTES, DEADLINE).await?.into())
}
