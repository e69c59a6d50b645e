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
    match web.hub.overview().await {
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

pub async fn not_found(uri: Uri) -> Response {
    if uri.path().starts_with("/api/") {
        refuse(ProblemCode::NotFound.because("There is no such endpoint. docs/api.md lists them."))
    } else {
        refusal("There is no such page", ProblemCode::NotFound.because("The address may be mistyped."))
    }
}

pub fn refusal(title: &'static str, problem: Problem) -> Response {
    (status_of(&problem), Html(document::refusal(assets::FOLDER, title, problem.message))).into_response()
}
