use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use perch_testkit::soon;
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Home, Server};

impl Server {
    /// Posts the pairing form, and returns the status and the cookie that was set.
    async fn pair(&self, code: &str, origin: &str) -> (u16, String) {
        let request = self
            .http
            .post(format!("{}/pair", self.url))
            .header("origin", origin)
            .body(format!("code={code}&name=Phone"));
        let response = request.send().await.unwrap();
        (
            response.status().as_u16(),
            response.headers().get("set-cookie").map_or("", |cookie| cookie.to_str().unwrap()).to_owned(),
        )
    }
}

/// The link and the code that `perch pair` prints.
async fn invitation(home: &Home) -> (String, String) {
    let printed = home.run(&["pair"]).await.1;
    assert!(printed.contains('▀'), "a QR code");
    let mut indented = printed.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned);
    (indented.next().unwrap(), indented.next().unwrap())
}

#[tokio::test]
async fn a_link_pairs_once_and_opening_it_does_not_spend_it() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let (link, code) = invitation(&home).await;
    assert_eq!(server.http.get(&link).send().await.unwrap().status(), 200);

    let key = link.split_once("key=").unwrap().1;
    let (status, cookie) = server.pair(key, &server.url).await;
    assert!(
        status == 303
            && cookie.contains("HttpOnly; SameSite=Lax")
            && cookie.contains("Max-Age=34560000")
            && !cookie.contains("Secure"),
        "{cookie}"
    );
    assert_eq!((server.pair(key, &server.url).await.0, server.pair(&code, &server.url).await.0), (401, 401));
}

#[tokio::test]
async fn what_a_browser_sends_to_another_port_shows_nothing_and_does_nothing() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    home.output(&["notify", "private words"]).await;
    let form = format!("code={}", invitation(&home).await.1);
    let paired = server.http.post(format!("{}/pair", server.url)).body(form).send().await.unwrap();
    let header = |name| paired.headers()[name].to_str().unwrap();
    let (cookie, key) = (header("set-cookie").split(';').next().unwrap(), header("location").replace("/#key=", ""));

    let page = async |path, key: &str| {
        let request = server.http.get(format!("{}{path}", server.url)).header("cookie", cookie);
        request.header("perch-key", key).send().await.unwrap().text().await.unwrap()
    };
    assert!(page("/", &key).await.contains("private words") && !page("/", &key).await.contains(&key));
    assert!(!page("/", "").await.contains("private words"));
    assert!(page("/pair", "").await.contains("must pair again"));
    let call = || server.http.post(format!("{}/api/v1/devices/invite", server.url)).header("origin", &server.url);
    for replay in [call().header("cookie", cookie), call().bearer_auth(cookie.split_once('=').unwrap().1)] {
        assert_eq!(replay.send().await.unwrap().status(), 401);
    }
    assert!(!home.stored().contains(&key));
}

#[tokio::test]
async fn an_invitation_goes_to_a_log_only_while_nothing_is_paired() {
    let home = Home::new().await;
    let log_of_a_start = async || {
        let mut command = home.command(&["serve", "--listen", "127.0.0.1:0", "--tmux-socket", home.tmux.socket()]);
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        loop {
            let line = soon("the greeting", lines.next_line()).await.unwrap().unwrap();
            if line.starts_with("To pair") {
                server.kill().await.unwrap();
                return line;
            }
        }
    };
    assert!(log_of_a_start().await.contains("open or scan this link"));
    let server = home.serve(&[]).await;
    server.pair(&invitation(&home).await.1, &server.url).await;
    server.stop(Signal::TERM).await;
    assert_eq!(log_of_a_start().await, "To pair another device, run `perch pair`.");
}

#[tokio::test]
async fn behind_https_links_use_the_public_url_and_the_cookie_is_secure() {
    let home = Home::new().await;
    let server = home.serve(&["--public-url", "https://perch.example"]).await;
    let (link, code) = invitation(&home).await;
    assert!(link.starts_with("https://perch.example/pair?key="));
    assert!(server.pair(&code, "https://perch.example").await.1.contains("Secure"));
}

#[tokio::test]
async fn a_new_apps_first_requests_are_no_guesses_and_guesses_lock_out_no_device() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    for _ in 0..30 {
        assert_eq!(server.http.post(format!("{}/api/v1/panes/list", server.url)).send().await.unwrap().status(), 401);
    }
    assert_eq!(server.pair(&invitation(&home).await.1, &server.url).await.0, 303);

    let guesses = futures::future::join_all((0..30).map(|_| server.pair("0000-0000", &server.url))).await;
    assert_eq!(guesses.iter().filter(|(status, _)| *status == 429).count(), 20);
    server.ok("panes/list", json!({})).await;
}

#[tokio::test]
async fn only_the_newest_twenty_invitations_hold_and_a_long_form_is_refused() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut codes = Vec::new();
    for _ in 0..21 {
        codes.push(invitation(&home).await.1);
    }
    assert_eq!(server.pair(&codes[0], &server.url).await.0, 401);
    assert_eq!(server.pair(&codes[1], &server.url).await.0, 303);
    assert_eq!(server.pair(&"0".repeat(4096), &server.url).await.0, 413);
}

#[tokio::test]
async fn secrets_are_stored_hashed_in_files_for_their_owner_alone() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let (link, code) = invitation(&home).await;
    let cookie = server.pair(&invitation(&home).await.1, &server.url).await.1;
    let secrets = [
        &server.token,
        link.split_once("key=").unwrap().1,
        &code.replace('-', ""),
        cookie.split(['=', ';']).nth(1).unwrap(),
    ];
    assert!(secrets.iter().all(|secret| !home.stored().contains(secret)));

    let entries = std::fs::read_dir(&home.folder).unwrap().map(|entry| entry.unwrap().path());
    for path in entries.filter(|path| !path.ends_with("config.toml")).chain([home.folder.path().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
