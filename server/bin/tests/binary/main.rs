//! The real binary, from outside: its HTTP API, its socket and its command line.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod api;
mod chats;
mod cli;
mod days_use;
mod encodings;
mod extensions;
mod faults;
mod files;
mod finish;
mod foreman;
mod hosts;
mod launch;
mod limits;
mod load;
mod mcp;
mod oauth;
mod previews;
mod print;
mod releases;
mod sandbox;
mod schedules;
mod secrets;
mod setup;
mod sign_in;
mod skills;
mod socket;
mod subagents;
mod tools;
mod workflows;
mod worktrees;

use std::path::PathBuf;
use std::process::{Output, Stdio};

use perch_testkit::{ModelServer, PrivateTmux, Script, eventually, soon};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// A user's home for Perch, with a private tmux and a scripted model.
struct Home {
    folder: TempDir,
    /// Where its commands are run.
    project: TempDir,
    tmux: PrivateTmux,
    model: ModelServer,
}

impl Home {
    async fn new() -> Self {
        Self::with("").await
    }

    /// `more` follows the model's line under `[defaults]`.
    async fn with(more: &str) -> Self {
        let (folder, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let home = Self { folder, project, tmux: PrivateTmux::new(), model: ModelServer::start().await };
        home.configure_with(more);
        home
    }

    fn configure_with(&self, more: &str) {
        self.configure(&format!("[defaults]\nmodel = \"test:chat\"\n{more}\n{}", self.model.provider_toml()));
    }

    /// A file in the project; or, with `~/` before it, among the user's own.
    fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.project.path().join(name), |name| self.folder.path().join(name))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// What the model is told after it has called one tool under `-p`.
    async fn tool(&self, name: &str, arguments: Value) -> String {
        self.tool_in(self.command(&["-p", "go"]), name, arguments).await
    }

    async fn tool_in(&self, mut command: Command, name: &str, arguments: Value) -> String {
        self.model.push_all([Script::tool(name, arguments), Script::reply("done")]);
        let (code, _, errors) = printed(soon("perch to end", command.output()).await.unwrap());
        assert_eq!(code, 0, "{errors}");
        self.last_request().last_text()
    }

    fn last_request(&self) -> perch_testkit::Recorded {
        self.model.requests().pop().unwrap()
    }

    /// What a command that must succeed prints.
    async fn output(&self, args: &[&str]) -> String {
        let (code, output, errors) = self.run(args).await;
        assert_eq!(code, 0, "{args:?}: {errors}");
        output
    }

    /// What a command that must fail says.
    async fn failure(&self, args: &[&str]) -> String {
        let (code, output, errors) = self.run(args).await;
        assert!(code != 0 && !errors.contains("panicked"), "{args:?}: {output} {errors}");
        errors
    }

    fn configure(&self, toml: &str) {
        std::fs::write(self.folder.path().join("config.toml"), toml).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perch"));
        command.args(args).env("PERCH_HOME", self.folder.path()).stdin(Stdio::null()).kill_on_drop(true);
        command.env("HOME", self.folder.path()).env("SHELL", "/bin/sh");
        command.env("TMPDIR", self.tmux.folder()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"] {
            command.env_remove(key);
        }
        command.current_dir(&self.project);
        command
    }

    /// Its exit code, standard output and standard error.
    async fn run(&self, args: &[&str]) -> (i32, String, String) {
        printed(soon("perch to end", self.command(args).output()).await.unwrap())
    }

    async fn serve(&self, extra: &[&str]) -> Server {
        self.serve_with(extra, &[]).await
    }

    async fn serve_with(&self, extra: &[&str], variables: &[(&str, &str)]) -> Server {
        let token = self.run(&["token"]).await.1.trim().to_owned();
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0", "--tmux-socket", self.tmux.socket()]);
        command.envs(variables.iter().copied()).args(extra);
        Server::start(command, token).await
    }

    /// Every byte that Perch has stored.
    fn stored(&self) -> String {
        let files =
            std::fs::read_dir(&self.folder).unwrap().filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
        String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned()
    }
}

/// A file among the browser tests' helpers.
fn support(name: &str) -> String {
    format!("{}/../../end2end/support/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn printed(output: Output) -> (i32, String, String) {
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in: {text}");
}

struct Server {
    url: String,
    token: String,
    http: reqwest::Client,
    process: Child,
}

fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

/// Gives a command that runs another through `wrapper`, with the same variables and folder.
fn wrapped(wrapper: &[&str], inner: &Command) -> Command {
    let inner = inner.as_std();
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(inner.get_program()).args(inner.get_args());
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.current_dir(inner.get_current_dir().unwrap()).stdin(Stdio::null()).kill_on_drop(true);
    command
}

impl Server {
    async fn start(mut command: Command, token: String) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let first = soon("the server", lines.next_line()).await.unwrap().unwrap();
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self { url: first.rsplit(' ').next().unwrap().to_owned(), token, http: http_client(), process }
    }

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

    async fn chat(&self) -> Value {
        self.ok("sessions/create", json!({})).await["id"].clone()
    }

    /// Returns the entry.
    async fn say(&self, chat: &Value, text: &str) -> Value {
        self.ok("sessions/send", json!({"session": chat, "text": text, "client_id": text})).await["entry"].clone()
    }

    async fn command(&self, chat: &Value, text: &str) -> Value {
        self.post("sessions/command", json!({"session": chat, "text": text})).await.1
    }

    /// The chat's work, once it has so many entries running, waiting, arriving and from here.
    async fn work(&self, chat: &Value, counts: [usize; 4]) -> Value {
        eventually(&format!("work of {counts:?}"), async || {
            let work = self.ok("sessions/work", json!({"session": chat})).await;
            let lists = ["running", "waiting", "arriving", "from_here"];
            (lists.map(|list| work[list].as_array().unwrap().len()) == counts).then_some(work)
        })
        .await
    }

    /// The chat as JSON Lines, once it has nothing left to do.
    async fn settled(&self, chat: &Value) -> String {
        self.work(chat, [0; 4]).await;
        self.get(&format!("sessions/{}/export?format=json", chat.as_str().unwrap())).await.text().await.unwrap()
    }

    async fn get(&self, path: &str) -> reqwest::Response {
        soon(path, self.http.get(format!("{}/api/v1/{path}", self.url)).bearer_auth(&self.token).send()).await.unwrap()
    }

    /// The inbox, as HTML.
    async fn first_page(&self) -> String {
        soon("the inbox", self.http.get(&self.url).bearer_auth(&self.token).send()).await.unwrap().text().await.unwrap()
    }

    /// Waits for an ask whose prompt has `words`, chooses the option with this label, and returns the ask.
    async fn answer(&self, words: &str, label: &str) -> Value {
        let ask = self.find("asks/list", |ask| ask["prompt"].as_str().unwrap().contains(words)).await;
        let index = ask["options"].as_array().unwrap().iter().position(|option| option["label"] == label).unwrap();
        self.ok("asks/answer", json!({"ask": ask["id"], "options": [index]})).await;
        ask
    }

    async fn card(&self, tmux_pane: &str) -> Value {
        self.find("panes/list", |card| card["tmux_pane"] == tmux_pane && card["host"].is_null()).await
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().unwrap().cast_signed()).unwrap()
    }

    async fn stop(mut self, signal: Signal) -> Option<i32> {
        kill_process(self.pid(), signal).unwrap();
        soon("the server to end", self.process.wait()).await.unwrap().code()
    }
}
