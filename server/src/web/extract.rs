//! Wraps axum's extractors for queries and forms, so that they fail as the rest of Perch does.

use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use perch_protocol::{Problem, ProblemCode, clip};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::api::BODY_DEADLINE;
use super::refuse;

/// The query of an address. One that does not fit is refused in JSON, as by any endpoint.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        match extract::Query::try_from_uri(&parts.uri) {
            Ok(extract::Query(query)) => Ok(Self(query)),
            Err(rejection) => Err(refuse(problem_of(rejection.status(), &rejection.body_text()))),
        }
    }
}

/// Reads a form, up to its route's limit. The handler gets the failure, since a person is to see it on a page.
pub async fn form<T: DeserializeOwned>(mut request: Request) -> Result<T, Problem> {
    // These routes take nothing but forms, so a script need not say that it sends one.
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    match timeout(BODY_DEADLINE, extract::Form::from_request(request, &())).await {
        Ok(Ok(extract::Form(form))) => Ok(form),
        Ok(Err(rejection)) => Err(problem_of(rejection.status(), &rejection.body_text())),
        Err(_) => Err(ProblemCode::BadRequest.because("The body took too long to arrive.")),
    }
}

fn problem_of(status: StatusCode, cause: &str) -> Problem {
    let code = if status == StatusCode::PAYLOAD_TOO_LARGE { ProblemCode::TooLarge } else { ProblemCode::BadRequest };
    code.because(format!("{}.", clip(cause, 300)))
}
