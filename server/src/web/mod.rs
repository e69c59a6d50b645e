//! The HTTP server. Every request passes [`guard::check`], whatever its path.

mod api;
mod assets;
mod chats;
mod extract;
mod files;
mod forms;
mod guard;
mod origins;
mod pages;
mod socket;
#[cfg(test)]
mod tests;
mod upload;
mod voice;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use perch_config::ServerSettings;
use perch_hub::Hub;
use perch_protocol::{Problem, ProblemCode, limits};

pub use self::assets::{NO_BUNDLE, has_bundle};
use self::origins::Origins;

#[derive(Clone)]
struct Web {
    hub: Arc<Hub>,
    origins: Arc<Origins>,
    /// Links to this server start with this.
    base_url: Arc<str>,
}

pub fn router(hub: Arc<Hub>, settings: &ServerSettings, base_url: &str) -> Router {
    let web = Web { hub, origins: Arc::new(Origins::new(settings)), base_url: base_url.into() };
    let router = routes().into_iter().fold(Router::new(), |router, (path, handler)| router.route(path, handler));
    router
        .fallback(pages::not_found)
        .method_not_allowed_fallback(async || {
            refuse(ProblemCode::MethodNotAllowed.because("This address takes another method. The API takes POST."))
        })
        .layer(middleware::from_fn_with_state(web.clone(), guard::check))
        .with_state(web)
}

/// The routes are a list, so that tests can walk them.
fn routes() -> Vec<(&'static str, MethodRouter<Web>)> {
    let mut routes = vec![
        ("/healthz", get(async || "ok\n")),
        ("/assets/{build}/{*name}", get(assets::serve)),
        ("/pair", get(forms::pairing_page).post(forms::pair).layer(DefaultBodyLimit::max(forms::PAIRING_BYTES))),
        ("/answer", post(forms::answer).layer(DefaultBodyLimit::max(limits::BODY_BYTES))),
        (perch_chat::SIGN_IN_CALLBACK, get(chats::sign_in_callback)),
        ("/sw.js", get(assets::service_worker)),
        ("/api/v1/files/download", get(files::download)),
        ("/api/v1/panes/attach", post(upload::attach)),
        ("/api/v1/sessions/attach", post(upload::attach_to_chat)),
        ("/api/v1/sessions/{id}/export", get(chats::export)),
        ("/api/v1/sessions/{id}/events", get(chats::events)),
        ("/api/v1/sessions/{id}/images/{image}", get(chats::picture)),
        ("/api/v1/voice/transcribe", post(voice::transcribe)),
        ("/ws", get(socket::upgrade)),
    ];
    routes.extend(assets::AT_ROOT.iter().map(|path| (*path, get(assets::serve_at_root))));
    routes.extend(perch_app::PAGES.iter().map(|path| (*path, get(pages::app))));
    routes.extend(leptos::server_fn::axum::server_fn_paths().map(|(path, _)| (path, post(api::call))));
    routes
}

fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

fn refuse(problem: Problem) -> Response {
    (status_of(&problem), Json(problem)).into_response()
}
