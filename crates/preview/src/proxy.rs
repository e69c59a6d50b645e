//! The second listener: lets in a browser that has a ticket, and passes its requests to the app.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode, Uri, Version};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use cookie::{Cookie, SameSite};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use perch_access::Visit;

use crate::grants::{Entry, Grant, Grants};
use crate::headers::{self, CLEAR_SITE_DATA, COOKIE};
use crate::origin::PreviewOrigin;

pub(crate) const ENTRANCE_PATH: &str = "/.perch/enter";
pub const HEALTH_PATH: &str = "/.perch/healthz";
pub const HEALTH_ANSWER: &str = "previews\n";
const NO_PREVIEW: &str = "No preview is open here. Open one from its pane in Perch.";

#[derive(Clone)]
struct Proxy {
    grants: Grants,
    origin: Arc<PreviewOrigin>,
}

pub(crate) fn router(grants: Grants, origin: Arc<PreviewOrigin>) -> Router {
    Router::new()
        .route(HEALTH_PATH, get(async || HEALTH_ANSWER))
        .route(ENTRANCE_PATH, get(enter))
        .fallback(pass_on)
        .with_state(Proxy { grants, origin })
}

impl Proxy {
    /// An app can set further cookies of this name, so each is tried.
    fn grant_of(&self, headers: &HeaderMap) -> Option<Arc<Grant>> {
        let pairs = headers::cookies(headers).filter_map(|pair| str::from_utf8(pair).ok()?.split_once('='));
        pairs.filter(|(name, _)| *name == COOKIE).take(4).find_map(|(_, secret)| self.grants.by_cookie(secret))
    }

    /// Says why a request must not reach the app, if it must not.
    fn objection(&self, grant: &Grant, request: &Request) -> Option<&'static str> {
        let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        if text("host").is_some_and(|host| self.origin.is_perchs_own(host)) {
            return Some("This is Perch's own address. The tunnel must lead it to Perch's own port.");
        }
        let is_embedded_elsewhere = matches!(text("sec-fetch-site"), Some("same-site" | "cross-site"))
            && text("sec-fetch-mode") != Some("navigate");
        if is_embedded_elsewhere || text("origin").is_some_and(|origin| origin != grant.origin) {
            return Some("This request does not come from the app's own pages.");
        }
        let outlives_the_app = text("service-worker").is_some() || request.method() == Method::CONNECT;
        outlives_the_app.then_some("A preview can have no service worker or tunnel, since those would outlive it.")
    }
}

/// A frame that is loaded again comes with its used ticket, but has the cookie by then.
async fn enter(State(proxy): State<Proxy>, uri: Uri, headers: HeaderMap) -> Response {
    let mut response = Redirect::to("/").into_response();
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let Some(Entry { grant, is_first }) = proxy.grants.redeem(uri.query().unwrap_or_default()) else {
        return if proxy.grant_of(&headers).is_some() {
            response
        } else {
            refusal(StatusCode::UNAUTHORIZED, NO_PREVIEW)
        };
    };
    if is_first {
        response.headers_mut().insert(CLEAR_SITE_DATA, HeaderValue::from_static(r#""storage""#));
    }
    let cookie = Cookie::build((COOKIE, &grant.cookie)).path("/").http_only(true).same_site(SameSite::Lax);
    let cookie = cookie.secure(grant.origin.starts_with("https:")).to_string();
    ([(header::SET_COOKIE, cookie)], response).into_response()
}

async fn pass_on(State(proxy): State<Proxy>, mut request: Request) -> Response {
    let Some(grant) = proxy.grant_of(request.headers()) else { return refusal(StatusCode::UNAUTHORIZED, NO_PREVIEW) };
    if let Some(objection) = proxy.objection(&grant, &request) {
        return refusal(StatusCode::FORBIDDEN, objection);
    }
    if let Some(ConnectInfo(visit)) = request.extensions().get::<ConnectInfo<Visit>>() {
        visit.sign_in();
    }
    let port = grant.upstream.target.port;
    let browser_side = hyper::upgrade::on(&mut request);
    headers::for_the_app(request.headers_mut(), port, &grant.origin);
    *request.version_mut() = Version::HTTP_11;
    *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();

    let mut response = match grant.upstream.send(request).await {
        Ok(response) => response,
        Err(problem) => return refusal(StatusCode::BAD_GATEWAY, &problem.message),
    };
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let joining = join(browser_side, hyper::upgrade::on(&mut response));
        tokio::spawn(grant.upstream.ended.clone().run_until_cancelled_owned(joining));
    }
    headers::for_the_browser(response.headers_mut(), port, &grant.origin, &grant.perch_origin);
    response.map(Body::new)
}

/// After an upgrade, as for hot reload's WebSocket, bytes pass as they are until either side closes.
async fn join(browser: OnUpgrade, app: OnUpgrade) {
    if let Ok((browser, app)) = tokio::try_join!(browser, app) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(app)).await;
    }
}

fn refusal(status: StatusCode, text: &str) -> Response {
    let headers = [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, text.to_owned()).into_response()
}
