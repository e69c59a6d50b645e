//! The one door. A tunnel makes every visitor look local, so the peer's address is never asked.

use axum::extract::{ConnectInfo, Request, State};
use axum::http::Method;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use perch_access::{BrowserSecret, Visit};
use perch_protocol::{Device, Problem, ProblemCode};

use super::{Web, assets, pages, refuse};

const COOKIE: &str = "perch_device";
/// This is the most that browsers allow. Every connection renews it.
const COOKIE_DAYS: i64 = 400;
/// This header carries a browser's key. `public/key.js` adds it.
const KEY: HeaderName = HeaderName::from_static("perch-key");

const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; manifest-src 'self'; worker-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

/// Everything that is not named here needs a signed-in device.
fn is_public(path: &str) -> bool {
    matches!(path, "/healthz" | "/pair" | "/sw.js" | perch_chat::SIGN_IN_CALLBACK)
        || assets::AT_ROOT.contains(&path)
        || path.starts_with("/assets/")
}

pub async fn check(State(web): State<Web>, mut request: Request, next: Next) -> Response {
    let host = text(request.headers(), header::HOST).filter(|host| web.origins.allows_host(host));
    let frames = web.hub.previews.origin.frame_sources(host.unwrap_or_default());
    let mut response = match admit(&web, request.method(), request.uri().path(), request.headers()).await {
        Ok(Some(device)) => {
            if let Some(ConnectInfo(visit)) = request.extensions().get::<ConnectInfo<Visit>>() {
                visit.sign_in();
            }
            request.extensions_mut().insert(device);
            next.run(request).await
        }
        Ok(None) => next.run(request).await,
        Err(problem) if problem.code == ProblemCode::SignedOut && wants_page(&request) => {
            // A browser cannot add its key when it follows a link, so a page without data fetches the real one.
            let has_cookie = cookie_secrets(request.headers()).next().is_some();
            if has_cookie { pages::entrance() } else { Redirect::to("/pair").into_response() }
        }
        Err(problem) => refuse(problem),
    };
    let headers = response.headers_mut();
    let policy = HeaderValue::try_from(format!("{POLICY}; frame-src {frames}"));
    headers.insert(header::CONTENT_SECURITY_POLICY, policy.unwrap_or(HeaderValue::from_static(POLICY)));
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer`, browsers would send our own forms with `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    // Cloudflare rewrites what looks like an email address in a page unless it is told not to, which breaks hydration.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store, no-transform"));
    response
}

async fn admit(web: &Web, method: &Method, path: &str, headers: &HeaderMap) -> Result<Option<Device>, Problem> {
    let host = text(headers, header::HOST).unwrap_or_default();
    if !web.origins.allows_host(host) {
        return Err(ProblemCode::Forbidden.because(
            "Perch does not answer to this host name. Give it with --public-url, or under [server] allowed_hosts.",
        ));
    }
    let bearer = text(headers, header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let cookies: Vec<String> = cookie_secrets(headers).collect();
    // A browser sends its cookie on behalf of any page, and names that page whenever it acts.
    let acts = !method.is_safe() || headers.contains_key(header::UPGRADE);
    let is_own = match headers.get(header::ORIGIN) {
        Some(origin) => origin.to_str().is_ok_and(|origin| web.origins.allows_origin(origin, host)),
        None => !acts || bearer.is_some() || cookies.is_empty(),
    };
    if !is_own {
        return Err(ProblemCode::Forbidden
            .because("This request does not come from one of Perch's own pages. Behind a proxy, set --public-url."));
    }
    if is_public(path) {
        return Ok(None);
    }
    let device = match bearer {
        Some((_, token)) => web.hub.devices.by_token(token.trim()).await?,
        None => paired_browser(web, cookies, headers).await?,
    };
    device.map(Some).ok_or_else(|| {
        ProblemCode::SignedOut.because(
            "Sign in: pair this browser with `perch pair`, or send a token from `perch token` as `Authorization: Bearer`.",
        )
    })
}

async fn paired_browser(web: &Web, cookies: Vec<String>, headers: &HeaderMap) -> Result<Option<Device>, Problem> {
    // A page cannot set a header on a WebSocket, but it can name protocols.
    let mut protocols = text(headers, header::SEC_WEBSOCKET_PROTOCOL).unwrap_or_default().split(',');
    let as_protocol = protocols.find_map(|protocol| protocol.trim().strip_prefix("key."));
    let Some(key) = text(headers, KEY).or(as_protocol) else { return Ok(None) };
    for cookie in cookies {
        let secret = BrowserSecret { cookie, key: key.to_owned() };
        if let Some(device) = web.hub.devices.by_browser_secret(&secret).await? {
            return Ok(Some(device));
        }
    }
    Ok(None)
}

fn wants_page(request: &Request) -> bool {
    let path = request.uri().path();
    request.method().is_safe() && !path.starts_with("/api/") && path != "/ws"
}

pub fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Another site on the same domain can add a cookie of this name, so a few are tried.
pub fn cookie_secrets(headers: &HeaderMap) -> impl Iterator<Item = String> {
    let cookies = headers
        .get_all(header::COOKIE)
        .iter()
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
        .flatten();
    cookies.filter(|cookie| cookie.name() == COOKIE).map(|cookie| cookie.value().to_owned()).take(4)
}

/// The request must have passed the guard, so that its `Origin` can be believed.
pub fn device_cookie(secret: &str, request: &HeaderMap) -> [(HeaderName, String); 1] {
    let is_https = text(request, header::ORIGIN).is_some_and(|origin| origin.starts_with("https://"))
        || text(request, HeaderName::from_static("x-forwarded-proto"))
            .is_some_and(|scheme| scheme.starts_with("https"));
    // It is `Lax`, so that a link from another app opens signed in. Links cannot act.
    let cookie = Cookie::build((COOKIE, secret)).path("/").http_only(true).same_site(SameSite::Lax).secure(is_https);
    [(header::SET_COOKIE, cookie.max_age(cookie::time::Duration::days(COOKIE_DAYS)).to_string())]
}
