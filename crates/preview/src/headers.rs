//! Rewrites what passes between a browser and an app, so that neither learns or changes what is Perch's.

use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::Url;

pub(crate) const COOKIE: &str = "perch_preview";
pub(crate) const CLEAR_SITE_DATA: HeaderName = HeaderName::from_static("clear-site-data");
/// Cookies know no ports, so Perch's own comes too. So does the one with which Cloudflare Access lets the user in.
const OWN_COOKIES: [&str; 3] = [COOKIE, "perch_device", "CF_Authorization"];
/// A header whose name starts with one of these is between the browser, the tunnel and Perch.
const NOT_FOR_THE_APP: [&str; 6] = ["perch-", "x-forwarded-", "forwarded", "cf-access-", "tailscale-", "proxy-"];
/// These would act on the whole host or origin, and outlast the app.
const NOT_FOR_THE_BROWSER: &str = "clear-site-data strict-transport-security alt-svc service-worker-allowed nel \
    report-to x-frame-options cdn-cache-control cloudflare-cdn-cache-control surrogate-control";

/// Gives each cookie of a request as `name=value`.
pub(crate) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

/// Makes a request look as if it came from a browser on the app's own machine. Dev servers refuse any other.
pub(crate) fn for_the_app(headers: &mut HeaderMap, port: u16, origin: &str) {
    let theirs: Vec<&[u8]> = cookies(headers).filter(|pair| !is_own_cookie(pair)).collect();
    let cookies = theirs.join(b"; ".as_slice());
    headers.remove(header::COOKIE);
    if !cookies.is_empty() {
        set(headers, header::COOKIE, cookies);
    }

    let is_withheld = |name: &&HeaderName| NOT_FOR_THE_APP.iter().any(|start| name.as_str().starts_with(start));
    for name in headers.keys().filter(is_withheld).cloned().collect::<Vec<_>>() {
        headers.remove(name);
    }
    if !headers.contains_key(header::UPGRADE) {
        headers.remove(header::CONNECTION);
    }
    set(headers, header::HOST, format!("localhost:{port}"));
    for name in [header::ORIGIN, header::REFERER] {
        let own = headers.remove(&name).and_then(|value| Some(value.to_str().ok()?.strip_prefix(origin)?.to_owned()));
        if let Some(rest) = own {
            set(headers, name, format!("http://localhost:{port}{rest}"));
        }
    }
}

pub(crate) fn for_the_browser(headers: &mut HeaderMap, port: u16, origin: &str, perch_origin: &str) {
    for name in NOT_FOR_THE_BROWSER.split_whitespace() {
        headers.remove(name);
    }
    let cookies: Vec<HeaderValue> =
        headers.get_all(header::SET_COOKIE).iter().filter(|one| may_set(one)).cloned().collect();
    headers.remove(header::SET_COOKIE);
    headers.extend(cookies.into_iter().map(|cookie| (header::SET_COOKIE, cookie)));

    if let Some(path) = headers.get(header::LOCATION).and_then(|location| path_on_loopback(location, port)) {
        set(headers, header::LOCATION, format!("{origin}{path}"));
    }
    // A tunnel must not cache it for others, and the next app at this origin must not get this one's files.
    let forbids_storing = headers
        .get(header::CACHE_CONTROL)
        .and_then(|own| own.to_str().ok())
        .is_some_and(|own| own.contains("no-store"));
    set(headers, header::CACHE_CONTROL, if forbids_storing { "private, no-store" } else { "private, no-cache" });
    if let Ok(policy) = HeaderValue::try_from(format!("frame-ancestors 'self' {perch_origin}")) {
        headers.append(header::CONTENT_SECURITY_POLICY, policy);
    }
}

fn is_own_cookie(pair: &[u8]) -> bool {
    // A browser sends a cookie without a name as its value alone, so `=perch_device=x` would pass for Perch's.
    let text = String::from_utf8_lossy(pair);
    let name = text.trim_start_matches(['=', ' ', '\t']).split('=').next().unwrap_or_default();
    OWN_COOKIES.contains(&name.trim())
}

/// A cookie with a domain would reach Perch on a sibling name.
fn may_set(cookie: &HeaderValue) -> bool {
    let mut parts = cookie.as_bytes().split(|byte| *byte == b';');
    let is_domain = |part: &[u8]| part.trim_ascii().to_ascii_lowercase().starts_with(b"domain");
    !parts.next().is_some_and(is_own_cookie) && !parts.any(is_domain)
}

fn path_on_loopback(location: &HeaderValue, port: u16) -> Option<String> {
    let url = Url::parse(location.to_str().ok()?).ok()?;
    let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]" | "0.0.0.0"));
    (is_loopback && url.port_or_known_default() == Some(port)).then(|| url[url::Position::BeforePath..].to_owned())
}

/// Every value is made of parts that were valid in a header already.
fn set(headers: &mut HeaderMap, name: HeaderName, value: impl AsRef<[u8]>) {
    if let Ok(value) = HeaderValue::from_bytes(value.as_ref()) {
        headers.insert(name, value);
    }
}
