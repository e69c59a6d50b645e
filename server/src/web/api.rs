//! Runs a server function, and gives its error the right status.

use std::time::Duration;

use axum::Extension;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use leptos::prelude::provide_context;
use perch_app::api::Caller;
use perch_protocol::{Device, Problem, ProblemCode, limits};

use super::{Web, guard, refuse};

pub const BODY_DEADLINE: Duration = Duration::from_secs(60);

pub async fn call(State(web): State<Web>, Extension(device): Extension<Device>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = match read_body(body, limits::BODY_BYTES, BODY_DEADLINE).await {
        Ok(body) if body.is_empty() => Bytes::from_static(b"{}"),
        Ok(body) => body,
        Err(problem) => return refuse(problem),
    };
    // With this header Leptos would take the call for a form's, and redirect.
    parts.headers.remove(header::ACCEPT);
    let origin = guard::text(&parts.headers, header::ORIGIN).unwrap_or(&web.base_url).to_owned();
    let link_origin = web.origins.public().map_or(origin.clone(), ToString::to_string);
    let caller = Caller { api: web.hub.api.clone(), device, origin, link_origin };

    let context = move || provide_context(caller.clone());
    let response = leptos_axum::handle_server_fns_with_context(context, Request::from_parts(parts, body.into()))
        .await
        .into_response();
    if response.status() != StatusCode::INTERNAL_SERVER_ERROR {
        return response;
    }
    let body = to_bytes(response.into_body(), limits::BODY_BYTES).await.unwrap_or_default();
    refuse(serde_json::from_slice(&body).unwrap_or_else(|error| ProblemCode::Internal.because(error)))
}

pub async fn read_body(body: Body, limit: usize, deadline: Duration) -> Result<Bytes, Problem> {
    match tokio::time::timeout(deadline, to_bytes(body, limit)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => {
            Err(ProblemCode::TooLarge
                .because(format!("The body is larger than {} KiB, or was cut short.", limit >> 10)))
        }
        Err(_) => Err(ProblemCode::BadRequest.because("The body took too long to arrive.")),
    }
}
