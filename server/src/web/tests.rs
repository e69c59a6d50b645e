//! Walks every registered route, to prove that the default is to deny and that the manual names each one.

use std::collections::BTreeSet;

use axum::http::{Method, StatusCode};
use perch_config::{Config, Places};
use perch_testkit::PrivateTmux;

use super::*;

/// The only routes that may answer a stranger.
const PUBLIC: [&str; 10] = [
    "/oauth/callback",
    "/healthz",
    "/pair",
    "/assets/{build}/{*name}",
    "/sw.js",
    "/manifest.webmanifest",
    "/badge.png",
    "/icon-192.png",
    "/icon-512.png",
    "/icon-maskable.png",
];

#[tokio::test]
async fn every_route_checks_sign_in_host_and_origin() {
    let home = tempfile::tempdir().unwrap();
    let tmux = PrivateTmux::new();
    let mut config = Config::built_in(&Places::under(home.path())).unwrap();
    config.server.tmux_socket = Some(tmux.socket().to_owned());
    let hub = Hub::start(config.clone(), Default::default()).await.unwrap();
    let secret = hub.devices.issue_token("test").await.unwrap();
    let browser = hub.devices.pair(&hub.devices.invite("").await.unwrap().code, "Phone").await.unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router(Arc::new(hub), &config.server, &base)).into_future());
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy().build().unwrap();

    let paths: Vec<&str> = routes()
        .into_iter()
        .map(|(path, _)| path)
        .chain(["/unknown", "/api/v1/unknown", "/healthz/x", "//pair"])
        .collect();
    assert!(paths.contains(&"/api/v1/panes/send") && paths.contains(&"/ws"));
    let (bearer, cookie) = (format!("Bearer {secret}"), format!("perch_device={}", browser.cookie));
    let (cookie_as_bearer, token_as_cookie) = (format!("Bearer {}", browser.cookie), format!("perch_device={secret}"));
    for (path, method) in
        paths.iter().flat_map(|path| [Method::GET, Method::POST, Method::PUT].map(|method| (path, method)))
    {
        let status = async |headers: &[(&str, &str)]| {
            let request = client.request(method.clone(), format!("{base}{}", path.replace(['{', '}', '*'], "")));
            let response = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, *value))
                .send()
                .await
                .unwrap();
            assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
            let goes_to_pairing = response.headers().get("location").is_some_and(|location| location == "/pair");
            if goes_to_pairing || response.headers().contains_key("perch-entrance") {
                StatusCode::UNAUTHORIZED
            } else {
                response.status()
            }
        };
        let mut forbidden = vec![
            vec![("authorization", bearer.as_str()), ("host", "other.example")],
            vec![("authorization", &bearer), ("origin", "https://other.example")],
            vec![("cookie", &cookie), ("origin", "http://127.0.0.1:1")],
            vec![("cookie", &cookie), ("upgrade", "websocket")],
        ];
        forbidden.extend((method != Method::GET).then(|| vec![("cookie", cookie.as_str())]));
        for headers in forbidden {
            assert_eq!(status(&headers).await, StatusCode::FORBIDDEN, "{method} {path} {headers:?}");
        }
        if PUBLIC.contains(path) {
            continue;
        }
        for headers in [
            &[][..],
            &[("authorization", "Bearer wrong")],
            &[("cookie", "perch_device=wrong"), ("origin", &base)],
            &[("cookie", &cookie), ("origin", &base)],
            &[("cookie", &cookie), ("origin", &base), ("perch-key", "wrong")],
            &[("perch-key", &browser.key), ("origin", &base)],
            &[("authorization", &cookie_as_bearer)],
            &[("cookie", &token_as_cookie), ("origin", &base), ("perch-key", "")],
            &[("x-forwarded-for", "127.0.0.1")],
        ] {
            assert_eq!(status(headers).await, StatusCode::UNAUTHORIZED, "{method} {path} {headers:?}");
        }
        let signed_in = status(&[("cookie", &cookie), ("origin", &base), ("perch-key", &browser.key)]).await;
        assert!(![401, 403, 500].contains(&signed_in.as_u16()), "{method} {path}: {signed_in}");
    }
}

#[test]
fn the_manual_lists_exactly_the_routes_that_exist() {
    let is_part_of_the_app = |path: &&str| {
        perch_app::PAGES.contains(path)
            || assets::AT_ROOT.contains(path)
            || ["/sw.js", "/assets/{build}/{*name}"].contains(path)
    };
    let paths = routes().into_iter().map(|(path, _)| path).filter(|path| !is_part_of_the_app(path));
    let existing: BTreeSet<String> = paths.map(|path| path.replace("{id}", "ID").replace("{image}", "IMAGE")).collect();
    let documented = documented_routes(include_str!("../../../docs/api.md"));

    assert_eq!(existing.difference(&documented).collect::<Vec<_>>(), [""; 0], "docs/api.md lacks these");
    assert_eq!(documented.difference(&existing).collect::<Vec<_>>(), [""; 0], "these do not exist");
}

/// Reads the first column of each table that is headed "Endpoint" or "Route".
fn documented_routes(manual: &str) -> BTreeSet<String> {
    let tables =
        manual.split("\n\n").filter(|block| block.starts_with("| Endpoint |") || block.starts_with("| Route |"));
    let cells = tables.flat_map(|table| table.lines().skip(2)).map(|row| row.split('|').nth(1).unwrap());
    let mut routes = BTreeSet::new();
    for cell in cells {
        let name = cell.split('`').nth(1).unwrap().split('?').next().unwrap();
        routes.insert(match name.split_once(' ') {
            Some((_method, path)) => path.to_owned(),
            None => format!("/api/v1/{name}"),
        });
    }
    routes
}
