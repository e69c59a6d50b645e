//! The pages of the app, and those that stand in for them.

use axum::Extension;
use axum::extract::State;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderMap, Uri};
use axum::response::{Html, IntoResponse, Response};
use perch_app::{Boot, document};
use perch_protocol::{Device, Problem, ProblemCode};

use super::{Web, assets, refuse, status_of};

pub async fn app(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    uri: Uri,
    request: HeaderMap,
) -> Response {
    match web.hub.feeds.overview().await {
        Ok(overview) => {
            let boot = Boot {
                address: uri.path_and_query().map_or("/", PathAndQuery::as_str).to_owned(),
                device,
                overview,
                build: assets::BUILD.to_owned(),
                has_bundle: assets::has_bundle(),
            };
            // The header tells the service worker that this is a page to keep for offline use.
            (
                [("perch-build", assets::BUILD)],
                assets::packed(document::app(assets::FOLDER, boot), "text/html; charset=utf-8", &request),
            )
                .into_response()
        }
        Err(problem) => refusal("Perch cannot show this page", problem),
    }
}

/// This answers a browser that has sent its cookie without the key that goes with it. The header tells scripts so.
pub fn entrance() -> Response {
    ([("perch-entrance", "1")], Html(document::entrance(assets::FOLDER))).into_response()
}

pub async fn not_found(uri: Uri) -> Response {
    if uri.path().starts_with("/api/") {
        refuse(ProblemCode::NotFound.because("There is no such endpoint. docs/api.md lists them."))
    } else {
        refusal("There is no such page", ProblemCode::NotFound.because("The address may be mistyped."))
    }
}

pub fn confirmation(title: &'static str, text: String) -> Response {
    Html(document::confirmation(assets::FOLDER, title, text)).into_response()
}

pub fn refusal(title: &'static str, problem: Problem) -> Response {
    (status_of(&problem), Html(document::refusal(assets::FOLDER, title, problem.message))).into_response()
}
