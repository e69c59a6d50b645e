//! Takes a file as a raw body, which lets the browser show its progress.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use perch_protocol::{Device, PaneId, ProblemCode, limits};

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
        if guard::text(&headers, header::CONTENT_LENGTH)
            .and_then(|length| length.parse().ok())
            .is_some_and(|length: usize| length > limits::FILE_BYTES)
        {
            return Err(ProblemCode::TooLarge.because("The file is larger than 25 MiB."));
        }
        let pane = PaneId::new(
            fields.one("pane").ok_or_else(|| ProblemCode::BadRequest.because("`pane` is missing from the query."))?,
        );
        let bytes = read_body(body, limits::FILE_BYTES, DEADLINE).await?;
        web.hub
            .attach(
                &device,
                &pane,
                fields.one("name").unwrap_or_default(),
                bytes.into(),
                fields.one("add_to_draft") == Some("true"),
            )
            .await
    };
    attached.await.map_or_else(refuse, |attached| Json(attached).into_response())
}
