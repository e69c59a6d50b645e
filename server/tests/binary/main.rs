//! The real binary, from outside: its HTTP API, its socket and its command line.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod api;
mod cli;
mod sign_in;
mod socket;

use std::process::{Output, Stdio};

use perch_testkit::{ModelServer, PrivateTmux, eventually, soon};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// A user's home for Perch, with a private tmux and a scripted model.
struct Home {
    folder: TempDir,
    tmux: PrivateTmux,
    model: ModelServer,
}

impl Home {
    async fn new() -> Self {
        let home =
            Self { folder: tempfile::tempdir().unwrap(), tmux: PrivateTmux::new(), model: ModelServer::start().await };
        home.configure(&format!("[defaults]\nmodel = \"test:chat\"\n{}", home.model.provider_toml()));
        home
    }

    fn configure(&self, toml: &str) {
        std::fs::write(self.folder.path().join("config.toml"), toml).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perch"));
        command.args(args).env("PERCH_HOME", self.folder.path()).stdin(Stdio::null()).kill_on_drop(true);
        command.env("TMPDIR", self.tmux.folder()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    /// Its exit code, standard output and standard error.
    async fn run(&self, args: &[&str]) -> (i32, String, String) {
        printed(soon("perch to end", self.command(args).output()).await.unwrap())
    }

    async fn serve(&self, extra: &[&str]) -> Server {
        let token = self.run(&["token"]).await.1.trim().to_owned();
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0", "--tmux-socket", self.tmux.socket()]);
        let mut process = command.args(extra).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let first = soon("the server", lines.next_line()).await.unwrap().unwrap();
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        Server { url: first.rsplit(' ').next().unwrap().to_owned(), token, http, process }
    }

    /// Every byte that Perch has stored.
    fn stored(&self) -> String {
        let files =
            std::fs::read_dir(&self.folder).unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned()
    }
}

fn printed(output: Output) -> (i32, String, String) {
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

struct Server {
    url: String,
    token: String,
    http: reqwest::Client,
    process: Child,
}

impl Server {
    async fn post(&self, endpoint: &str, body: impl ToString) -> (u16, Value) {
        let request =
            self.http.post(format!("{}/api/v1/{endpoint}", self.url)).bearer_auth(&self.token).body(body.to_string());
        let response = soon(endpoint, request.send()).await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    async fn ok(&self, endpoint: &str, body: Value) -> Value {
        let (status, answer) = self.post(endpoint, body).await;
        assert_eq!(status, 200, "{endpoint}: {answer}");
        answer
    }

    /// The first item of a list endpoint that passes `test`, once there is one.
    async fn find(&self, endpoint: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(endpoint, async || {
            self.ok(endpoint, json!({})).await.as_array().unwrap().iter().find(|item| test(item)).cloned()
        })
        .await
    }

    async fn card(&self, tmux_pane: &str) -> Value {
        self.find("panes/list", |card| card["tmux_pane"] == tmux_pane).await
    }

    async fn stop(mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_raw(self.process.id().unwrap().cast_signed()).unwrap(), signal).unwrap();
        soon("the server to end", self.process.wait()).await.unwrap().code()
    }
}
