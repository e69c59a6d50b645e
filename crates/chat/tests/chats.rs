//! Chats with their real store and Lua, a scripted model, and a user who answers as each test says.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use parking_lot::Mutex;
use perch_api::{CommandsApi, MessagesApi, NewChat, SessionsApi};
use perch_chat::{Chats, PaneAccess, People, Printed, Server, ToolOptions};
use perch_config::{Config, Configs, Places};
use perch_protocol::{
    Answer, Ask, AskId, Card, ChatChange, Delivery, Draft, Effect, ExportFormat, FileToPutBack, Outcome,
    PermissionMode, Problem, ProblemCode, Reaction, SessionId, Timestamp, TurnFiles,
};
use perch_store::Store;
use perch_testkit::{ModelServer, Script, soon};
use serde_json::json;
use tempfile::TempDir;

/// Chooses the option with one effect each time, and keeps the prompts.
struct User {
    effect: Effect,
    prompts: Mutex<Vec<String>>,
}

#[async_trait]
impl People for User {
    fn turn_ended(&self, _: &perch_protocol::ChatSummary, _: Duration, _: Option<&str>) {}

    fn redraw(&self, _: &AskId, _: String) {}

    fn has_seen(&self, _: &SessionId) {}

    async fn ask(&self, ask: Ask) -> Result<Answer, Problem> {
        self.prompts.lock().push(ask.prompt);
        Ok(Answer::Options(vec![ask.options.iter().position(|option| option.effect == self.effect).unwrap()]))
    }

    async fn notify(&self, text: &str) -> Result<(), Problem> {
        panic!("no notice is expected: {text}")
    }

    async fn report_failure(&self, text: &str, _: Option<&SessionId>) -> Result<(), Problem> {
        panic!("no notice is expected: {text}")
    }
}

struct NoSetUp;

#[async_trait]
impl perch_chat::Workshop for NoSetUp {
    async fn after_turn(&self, _: &SessionId) -> Result<Option<TurnFiles>, Problem> {
        Ok(None)
    }

    async fn files_to_put_back(&self, _: &SessionId, _: &[TurnFiles]) -> Result<Vec<FileToPutBack>, Problem> {
        Ok(Vec::new())
    }

    async fn put_back(&self, _: &SessionId, _: &[TurnFiles], _: &[FileToPutBack]) -> Result<(), Problem> {
        Ok(())
    }

    async fn set_up(&self, _: &str) -> Result<(), Problem> {
        Ok(())
    }

    async fn before_turn(&self, _: &perch_protocol::ChatHeader) -> Result<(), Problem> {
        Ok(())
    }
}

struct NoPanes;

fn no_such_pane<T>() -> Result<T, Problem> {
    Err(ProblemCode::NotFound.because("There are no panes."))
}

#[async_trait]
impl PaneAccess for NoPanes {
    async fn direct(
        &self,
        _: &str,
        _: perch_protocol::CrewRequest,
        _: perch_chat::Consent<'_>,
    ) -> Result<serde_json::Value, Problem> {
        pending().await
    }

    async fn cards_for_the_user(&self) -> Vec<Card> {
        Vec::new()
    }

    async fn open_editor(&self, _: &str, _: &str) -> Result<(), Problem> {
        no_such_pane()
    }

    async fn list(&self) -> Vec<Card> {
        Vec::new()
    }

    async fn find(&self, _: &str) -> Result<Card, Problem> {
        no_such_pane()
    }

    async fn read(&self, _: &str, _: bool) -> Result<String, Problem> {
        no_such_pane()
    }

    async fn history(&self, _: &str) -> Result<Vec<(Timestamp, String)>, Problem> {
        no_such_pane()
    }

    async fn send(&self, _: &str, _: &str, _: String, _: Option<String>) -> Result<Delivery, Problem> {
        no_such_pane()
    }

    async fn wait(&self, _: &str, _: Duration) -> Result<Card, Problem> {
        no_such_pane()
    }

    async fn answer(&self, _: &str, _: AskId, _: Answer) -> Result<Delivery, Problem> {
        no_such_pane()
    }
}

struct Home {
    root: TempDir,
    places: Places,
    store: Store,
    model: ModelServer,
}

impl Home {
    async fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let places = Places::under(root.path().join("perch"));
        places.prepare().unwrap();
        std::fs::create_dir(root.path().join("project")).unwrap();
        let model = ModelServer::start().await;
        let config =
            format!("[defaults]\nmodel = \"test:a\"\n[permissions]\nmode = \"ask\"\n{}", model.provider_toml());
        std::fs::write(places.config_file(), config).unwrap();
        Self { store: Store::open(&places.data).await.unwrap(), root, places, model }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    fn write_extension(&self, code: &str) {
        let folder = self.places.config.join("extensions");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("own.lua"), code).unwrap();
    }

    async fn serve(&self, effect: Effect) -> (Chats, Arc<User>) {
        let user = Arc::new(User { effect, prompts: Mutex::default() });
        let server = Server { people: user.clone(), panes: Arc::new(NoPanes), workshop: Arc::new(NoSetUp) };
        let configs = Configs::new(Config::load(&self.places).unwrap());
        let chats = Chats::serve(self.store.clone(), configs, Default::default(), ToolOptions::default(), server);
        (chats.await.unwrap(), user)
    }

    async fn new_chat(&self, chats: &Chats) -> SessionId {
        let cwd = Some(self.file("").display().to_string());
        chats.sessions.create(NewChat { cwd, ..NewChat::default() }).await.unwrap()
    }

    /// The model writes these files, one after the other, and then replies.
    fn script_writes(&self, names: &[&str]) {
        self.model.push_all(names.iter().map(|name| Script::tool("write", json!({"path": name, "content": "new"}))));
        self.model.push(Script::reply("Done."));
    }
}

async fn run_turn(chats: &Chats, session: &SessionId) {
    let draft = Draft { text: "Go".to_owned(), images: Vec::new() };
    let entry = chats.messages.send(session, &perch_agent::new_id(), draft, false).await.unwrap();
    let mut events = chats.transcripts.events(session.clone(), 0).await.unwrap();
    loop {
        let (_, event) = soon("an event", events.next()).await.unwrap();
        if event["body"]["type"] == "turn_ended" && event["body"]["entry"] == json!(entry) {
            return assert_eq!(event["body"]["outcome"]["status"], "done");
        }
    }
}

#[tokio::test]
async fn a_denied_edit_changes_nothing() {
    let home = Home::new().await;
    let (chats, user) = home.serve(Effect::Refuse).await;
    home.script_writes(&["a.txt"]);
    run_turn(&chats, &home.new_chat(&chats).await).await;

    assert_eq!(*user.prompts.lock(), ["Create a.txt?"]);
    assert!(!home.file("a.txt").exists());
}

#[tokio::test]
async fn a_grant_holds_for_its_chat_and_for_no_copy_that_is_imported() {
    let home = Home::new().await;
    let (chats, user) = home.serve(Effect::Standing).await;
    let session = home.new_chat(&chats).await;
    home.script_writes(&["a.txt", "b.txt"]);
    run_turn(&chats, &session).await;
    assert_eq!(*user.prompts.lock(), ["Create a.txt?"]);
    assert!(home.file("b.txt").exists());

    let bypass = ChatChange { mode: Some(PermissionMode::Bypass), ..ChatChange::default() };
    chats.sessions.change(&session, bypass).await.unwrap();
    let export = chats.exports.export(&session, ExportFormat::Json).await.unwrap();
    chats.sessions.delete(&session).await.unwrap();
    let imported = chats.exports.import(&export.name, export.text.clone().into_bytes()).await.unwrap();
    home.script_writes(&["c.txt"]);
    run_turn(&chats, &imported).await;
    assert_eq!(*user.prompts.lock(), ["Create a.txt?", "Create c.txt?"]);
}

#[tokio::test]
async fn without_a_server_an_edit_is_refused_with_a_warning_and_the_turn_goes_on() {
    let home = Home::new().await;
    let chats = Chats::without_server(home.store.clone(), &home.places, ToolOptions::default());
    let session = home.new_chat(&chats).await;
    home.script_writes(&["a.txt"]);

    let mut printed = Vec::new();
    let keep = |line: Printed| {
        if let Printed::Warning(text) | Printed::Reply(text) = line {
            printed.push(text.to_owned());
        }
    };
    assert_eq!(chats.run_once(&session, "Go", pending(), keep).await, Ok(Outcome::Done));
    assert!(printed[0].starts_with("Refused: write a.txt. Nobody can be asked here:"), "{printed:?}");
    assert_eq!(printed[1..], ["Done."]);
    assert!(!home.file("a.txt").exists());
}

#[tokio::test]
async fn a_reload_that_brings_a_problem_keeps_the_commands_that_worked() {
    let home = Home::new().await;
    home.write_extension("perch.command({ name = 'greet', run = function() end })");
    let (chats, _) = home.serve(Effect::Refuse).await;
    let session = home.new_chat(&chats).await;
    let run = |text: &str| chats.commands.run(session.clone(), text.to_owned(), String::new());
    assert_eq!(run("/greet").await, Ok(Reaction::Nothing));
    assert!(run("/gret").await.unwrap_err().message.contains("Did you mean /greet?"));

    home.write_extension("this is not Lua");
    assert!(run("/reload").await.unwrap_err().message.starts_with("Not reloaded"));
    assert_eq!(run("/greet").await, Ok(Reaction::Nothing));
}

#[tokio::test]
async fn a_file_that_is_no_whole_export_is_refused_by_its_line_and_stores_nothing() {
    let home = Home::new().await;
    let (chats, _) = home.serve(Effect::Refuse).await;
    let session = home.new_chat(&chats).await;
    home.model.push(Script::reply("Hello."));
    run_turn(&chats, &session).await;
    let export = chats.exports.export(&session, ExportFormat::Json).await.unwrap();
    chats.sessions.delete(&session).await.unwrap();

    let mut lines: Vec<&str> = export.text.lines().collect();
    lines.remove(2);
    let refusal = chats.exports.import("a.jsonl", lines.join("\r\n").into_bytes()).await.unwrap_err();
    assert_eq!(refusal.message, "a.jsonl:3: event 2 is missing before this line");
    assert_eq!(chats.sessions.list().await.unwrap(), []);
}
