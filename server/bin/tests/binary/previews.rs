//! Each rule of the second origin, against an app that tells what it has got.

use perch_testkit::soon;
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Home, Server, assert_has, support};

struct App {
    /// This is the body of `previews/open`.
    port: Value,
    origin: String,
    cookie: String,
    server: Server,
    home: Home,
}

impl App {
    async fn start(config: &str) -> Self {
        let launcher = format!("{config}\n[launchers]\napp = \"node {}\"\n", support("echo-app.js"));
        let home = Home::with(&launcher).await;
        let server = home.serve(&[]).await;
        server.ok("panes/create", json!({"cwd": home.project.path(), "launcher": "app"})).await;
        let port = server.find("previews/list", |_| true).await;
        Self { port, origin: String::new(), cookie: String::new(), server, home }
    }

    async fn opened() -> Self {
        let mut app = Self::start("").await;
        let url = app.ticket().await;
        let entered = app.server.http.get(&url).send().await.unwrap();
        app.cookie = header(&entered, "set-cookie").split(';').next().unwrap().to_owned();
        app.origin = url.split("/.perch").next().unwrap().to_owned();
        app
    }

    async fn ticket(&self) -> String {
        self.server.ok("previews/open", self.port.clone()).await["url"].as_str().unwrap().to_owned()
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.server.http.get(format!("{}{path}", self.origin)).header("cookie", &self.cookie)
    }

    async fn socket(&self) -> reqwest::Upgraded {
        let asked = self.get("/").header("connection", "upgrade").header("upgrade", "echo");
        let mut socket = asked.send().await.unwrap().upgrade().await.unwrap();
        socket.write_u8(7).await.unwrap();
        assert_eq!(soon("the echo", socket.read_u8()).await.unwrap(), 7);
        socket
    }
}

fn header(response: &Response, name: &str) -> String {
    let values = response.headers().get_all(name).iter().map(|value| value.to_str().unwrap());
    values.collect::<Vec<_>>().join("|")
}

#[tokio::test]
async fn only_a_tap_on_a_panes_own_port_lets_a_browser_in_and_a_ticket_is_good_once() {
    let app = App::start("").await;
    let own_port: u16 = app.server.url.rsplit(':').next().unwrap().parse().unwrap();
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for port in [own_port, other.local_addr().unwrap().port()] {
        assert_eq!(app.server.post("previews/open", json!({"pane": app.port["pane"], "port": port})).await.0, 404);
    }

    let url = app.ticket().await;
    let origin = url.split("/.perch").next().unwrap();
    assert_ne!(origin, app.server.url);
    for path in ["/", "/api/v1/panes/list", "/healthz", "/pair", "/.perch/enter?guess"] {
        let response = app.server.http.get(format!("{origin}{path}")).bearer_auth(&app.server.token).send();
        assert_eq!(response.await.unwrap().status(), 401, "{path}");
    }
    let entered = app.server.http.get(&url).send().await.unwrap();
    assert_has(header(&entered, "set-cookie"), &["perch_preview=", "HttpOnly", "SameSite=Lax"]);
    assert_eq!([header(&entered, "clear-site-data"), header(&entered, "location")], ["\"storage\"", "/"]);
    assert_eq!(app.server.http.get(&url).send().await.unwrap().status(), 401);

    let page = app.server.http.get(&app.server.url).bearer_auth(&app.server.token).send().await.unwrap();
    assert!(header(&page, "content-security-policy").ends_with(&format!("; frame-src {origin}")));
    assert_has(app.server.ok("audit/list", json!({})).await, &["Open a preview of port"]);
}

#[tokio::test]
async fn the_app_gets_nothing_of_perchs_and_no_request_from_elsewhere() {
    let app = App::opened().await;
    let request = app.get("/a?b=c").header("cookie", "perch_device=secret; own=1").header("origin", &app.origin);
    let request = request.header("perch-key", "secret").header("x-forwarded-host", "perch.example");
    let got: Value = request.header("referer", format!("{}/b", app.origin)).send().await.unwrap().json().await.unwrap();
    let local = format!("localhost:{}", app.port["port"]);
    let headers = json!({
        "cookie": "own=1", "host": local, "origin": format!("http://{local}"), "referer": format!("http://{local}/b"), "accept": "*/*",
    });
    assert_eq!(got, json!({"path": "/a?b=c", "headers": headers}));

    for (name, value) in [
        ("origin", app.server.url.as_str()),
        ("origin", "null"),
        ("service-worker", "script"),
        ("sec-fetch-site", "same-site"),
    ] {
        assert_eq!(app.get("/").header(name, value).send().await.unwrap().status(), 403, "{name}: {value}");
    }
    let to_perch = app.server.http.post(format!("{}/api/v1/panes/list", app.server.url)).bearer_auth(&app.server.token);
    assert_eq!(to_perch.header("origin", &app.origin).send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn the_app_cannot_touch_perchs_cookies_nor_be_cached_for_others() {
    let app = App::opened().await;
    let cookies =
        ["perch_device=x", "%20perch_preview%20=x", "=perch_device=x", "a=1;%20DoMaIn=localhost", "own=1", "too=2"];
    let query = cookies.map(|cookie| format!("set-cookie={cookie}&")).concat()
        + &format!(
            "clear-site-data=%22cookies%22&cache-control=public,immutable&location=http://127.0.0.1:{}/next",
            app.port["port"]
        );
    let response = app.get(&format!("/?{query}")).send().await.unwrap();
    assert_eq!(
        ["set-cookie", "clear-site-data", "cache-control", "location"].map(|name| header(&response, name)),
        ["own=1|too=2", "", "private, no-cache", &format!("{}/next", app.origin)]
    );
    assert_eq!(header(&response, "content-security-policy"), format!("frame-ancestors 'self' {}", app.server.url));
}

#[tokio::test]
async fn closing_the_pane_or_revoking_the_device_ends_a_preview() {
    let app = App::opened().await;
    let mut socket = app.socket().await;
    let device = app.server.find("devices/list", |_| true).await;
    app.server.ok("devices/revoke", json!({"device": device["id"]})).await;
    assert!(soon("the socket to close", socket.read_u8()).await.is_err());
    assert_eq!(app.get("/").send().await.unwrap().status(), 401);

    let app = App::opened().await;
    app.server.ok("panes/close", json!({"pane": app.port["pane"]})).await;
    perch_testkit::eventually("the end", async || (app.get("/").send().await.unwrap().status() == 401).then_some(()))
        .await;
}

#[tokio::test]
async fn a_tunnel_needs_a_second_address_which_perch_does_not_trust() {
    let app = App::start("[server]\npublic_url = \"https://perch.example\"").await;
    assert_has(app.server.post("previews/open", &app.port).await.1, &["second address", "`preview_url`"]);

    let home = Home::new().await;
    for clash in ["public_url = \"https://a.example\"", "allowed_hosts = [\"A.example\"]"] {
        home.configure(&format!("[server]\npreview_url = \"https://a.example\"\n{clash}"));
        assert_has(home.failure(&["serve"]).await, &["config.toml", "`server.preview_url`"]);
    }
}

#[tokio::test]
async fn the_doctor_tells_whether_the_second_address_leads_to_the_previews() {
    let app = App::opened().await;
    for (address, says) in [(&app.origin, "answers"), (&app.server.url, "does not lead to the previews")] {
        app.home.configure(&format!("[server]\npreview_url = \"{address}\""));
        let report = app.home.run(&["doctor", "--tmux-socket", app.home.tmux.socket()]).await.1;
        assert_has(report, &[&format!("{address} {says}")]);
    }
}
