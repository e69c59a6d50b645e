//! Takes a file as a raw body, which lets the browser show its progress.

use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use perch_protocol::{Device, PaneId, Problem, ProblemCode, SessionId, limits};
use perch_work::Attachment;
use serde::Deserialize;

use super::api::read_body;
use super::extract::Query;
use super::{Web, guard, refuse};

/// This is time enough for the largest file on a poor mobile connection.
const DEADLINE: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
pub struct ForPane {
    pane: PaneId,
    #[serde(default)]
    name: String,
    #[serde(default)]
    add_to_draft: bool,
    program: Option<String>,
}

#[derive(Deserialize)]
pub struct ForChat {
    session: SessionId,
    #[serde(default)]
    name: String,
}

pub async fn attach(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    Query(query): Query<ForPane>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let ForPane { pane, name, add_to_draft, program } = query;
    let attached = async {
        let bytes = file(&headers, body).await?;
        web.hub.pane_attachments.attach(&device, Attachment { pane, name, bytes, add_to_draft, program }).await
    };
    attached.await.map_or_else(refuse, |attached| Json(attached).into_response())
}

pub async fn attach_to_chat(
    State(web): State<Web>,
    Query(query): Query<ForChat>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let uploaded = async {
        let bytes = file(&headers, body).await?;
        web.hub.chats.attachments.upload(&query.session, &query.name, bytes).await
    };
    uploaded.await.map_or_else(refuse, |uploaded| Json(uploaded).into_response())
}

async fn file(headers: &HeaderMap, body: Body) -> Result<Vec<u8>, Problem> {
    let length: Option<usize> = guard::text(headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
    if length > Some(limits::FILE_BYTES) {
        return Err(ProblemCode::TooLarge.because("The file is larger than 25 MiB."));
    }
    Ok(read_body(body, limits::FILE_BYTES, DEADLINE).await?.into())
}
