//! One scarce thing must not stop everything, and no cost may grow faster than its job.
#![cfg(target_os = "linux")]

use std::path::PathBuf;
use std::process::Stdio;

use futures::StreamExt;
use perch_testkit::{Script, eventually, soon};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::sync::oneshot;

use crate::faults::texts_of;
use crate::socket::until_told;
use crate::{Home, Server, assert_has, http_client, printed, wrapped};

/// Starts a program with a first input, and waits for its first line. It ends when its input does.
async fn started(mut command: Command, input: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).await.unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(soon("a first line", lines.next_line()).await.unwrap().is_some(), "{command:?} has ended");
    child
}

/// A small file system in place of a home's folder, which only the commands that enter its namespace see.
struct SmallDisk<'a> {
    home: &'a Home,
    keeper: Child,
}

impl<'a> SmallDisk<'a> {
    async fn mount(home: &'a Home) -> Self {
        let mut command = Command::new("unshare");
        let script = r#"mount -t tmpfs -o size=12m small "$0" && echo mounted && exec cat"#;
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", script]).arg(home.folder.path());
        let disk = Self { home, keeper: started(command, "").await };
        std::fs::write(disk.path("config.toml"), home.read("~/config.toml")).unwrap();
        disk
    }

    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root{}/{name}", self.keeper.id().unwrap(), self.home.folder.path().display()).into()
    }

    fn command(&self, args: &[&str]) -> Command {
        let keeper = self.keeper.id().unwrap().to_string();
        let entering = ["nsenter", "--target", &keeper, "--user", "--mount", "--preserve-credentials"];
        wrapped(&entering, &self.home.command(args))
    }

    async fn token(&self) -> String {
        printed(self.command(&["token"]).output().await.unwrap()).1.trim().to_owned()
    }

    async fn serve(&self, token: &str) -> Server {
        // The user is root in the namespace, for whom tmux would look in another folder.
        let tmux_folder = self.path("tmux-0");
        let socket = PathBuf::from(self.home.tmux.run(&["display", "-p", "#{socket_path}"]));
        if std::fs::create_dir(&tmux_folder).is_ok() {
            std::fs::set_permissions(&tmux_folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
            std::os::unix::fs::symlink(socket, tmux_folder.join("own")).unwrap();
        }
        let serve = self.command(&["serve", "--listen", "127.0.0.1:0", "--tmux-socket", "own"]);
        // Its log has no room either.
        let mut command = wrapped(&["sh", "-c", r#"exec "$@" 2>/dev/full"#, "sh"], &serve);
        command.env("TMUX_TMPDIR", self.home.folder.path());
        Server::start(command, token.to_owned()).await
    }

    fn fill(&self, name: &str) {
        let error = std::fs::write(self.path(name), vec![1; 13 << 20]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }
}

/// Interrupts a program, types a line twice under one id, and answers its question.
async fn type_without_the_database(home: &Home, server: &Server, pane: &str) {
    let id = &server.card(pane).await["id"];
    home.tmux.type_line(pane, "echo fill$((1+1)); sleep 999");
    home.tmux.shows(pane, "fill2").await;
    server.ok("panes/keys", json!({"pane": id, "keys": ["C-c"]})).await;
    server.find("panes/list", |card| card["id"] == *id && card["state"] != "running").await;
    let asking = "printf 'Go on? [y/N] '; read reply; echo got-$reply";
    for _ in 0..2 {
        server.ok("panes/send", json!({"pane": id, "text": asking, "submit": true, "client_id": "once"})).await;
    }
    let ask = server.find("asks/list", |ask| ask["prompt"].as_str().unwrap().contains("Go on?")).await;
    server.ok("asks/answer", json!({"ask": ask["id"], "options": [0]})).await;
    home.tmux.shows(pane, "got-y").await;
    assert_eq!(home.tmux.screen(pane).matches("read reply").count(), 1);
}

async fn until_audited(server: &Server) {
    for words in ["C-c", "read reply", "Go on?"] {
        server.find("audit/list", |row| row["what"].as_str().unwrap().contains(words)).await;
    }
}

#[tokio::test]
async fn on_a_full_disk_keys_and_answers_arrive_and_a_finished_reply_waits_for_room() {
    let home = Home::new().await;
    let (release, gate) = oneshot::channel();
    home.model.push(Script::new().wait(gate).say("first").finish());
    home.model.always(|_| Script::reply("later"));
    let (pane, disk) = (home.tmux.shell("work").await, SmallDisk::mount(&home).await);
    let server = disk.serve(&disk.token().await).await;
    let chat = server.chat().await;
    server.say(&chat, "one").await;
    server.say(&chat, "two").await;
    home.model.request(0).await;

    disk.fill("filler");
    let (status, refusal) = server.post("sessions/send", json!({"session": chat, "text": "x", "client_id": "x"})).await;
    assert!(status == 500 && refusal.to_string().contains("free space"), "{refusal}");
    drop(release);
    until_told(&server, &chat, "free space").await;
    type_without_the_database(&home, &server, &pane).await;

    std::fs::remove_file(disk.path("filler")).unwrap();
    let log = server.settled(&chat).await;
    assert_eq!([texts_of(&log, "user"), texts_of(&log, "assistant")], [["one", "two"], ["first", "later"]]);
    until_audited(&server).await;
}

#[tokio::test]
async fn on_a_full_disk_a_held_message_waits_a_cancelled_one_stays_cancelled_and_stop_reaches_a_child() {
    let home = Home::with("[permissions]\nmode = \"bypass\"\n[subagents]\nat_once = 1").await;
    let (_hold, gate) = oneshot::channel();
    let child = || json!({"prompt": "x"});
    home.model.push(Script::new().call("subagents.run", child()).call("subagents.run", child()).finish());
    home.model.push(Script::new().say("begun").wait(gate).finish());
    home.model.always(|_| Script::reply("ok"));
    let (pane, disk) = (home.tmux.shell("work").await, SmallDisk::mount(&home).await);
    let server = disk.serve(&disk.token().await).await;
    let (chat, id) = (server.chat().await, &server.card(&pane).await["id"]);
    server.say(&chat, "go").await;
    home.model.request(1).await;
    home.tmux.type_line(&pane, "sleep 999");
    server.find("panes/list", |card| card["state"] == "running").await;
    for text in ["echo cancelled", "echo kept-$((1+1))"] {
        server.ok("panes/send", json!({"pane": id, "text": text, "submit": true, "hold": true})).await;
    }
    let cancelled = server.find("audit/list", |row| row["what"] == "echo cancelled ⏎").await;

    disk.fill("filler");
    assert_has(server.post("panes/cancel_held", json!({"id": cancelled["id"]})).await.1, &["will not be typed"]);
    server.ok("panes/keys", json!({"pane": id, "keys": ["C-c"]})).await;
    server.post("sessions/stop", json!({"session": chat})).await;
    server.find("panes/list", |card| card["state"] != "running").await;
    std::fs::remove_file(disk.path("filler")).unwrap();

    home.tmux.shows(&pane, "kept-2").await;
    server.find("audit/list", |row| row["id"] == cancelled["id"] && row["delivery"] == "failed").await;
    assert!(!home.tmux.screen(&pane).contains("cancelled"));
    assert_has(server.settled(&chat).await, &["begun", "stopped"]);
}

#[tokio::test]
async fn the_server_starts_on_a_full_disk() {
    let home = Home::new().await;
    let (pane, disk) = (home.tmux.shell("work").await, SmallDisk::mount(&home).await);
    let token = disk.token().await;
    let server = disk.serve(&token).await;
    eventually("the reserve", async || disk.path("reserve").metadata().ok().filter(|file| file.len() > 0)).await;
    server.stop(Signal::TERM).await;
    // The last program that closes the database removes this file, and the next needs room to make it again.
    std::fs::remove_file(disk.path("perch.db-shm")).unwrap();

    disk.fill("filler");
    let server = disk.serve(&token).await;
    disk.fill("more");
    type_without_the_database(&home, &server, &pane).await;
}

#[tokio::test]
async fn while_another_program_locks_the_database_keys_and_answers_arrive_and_a_reply_waits() {
    let home = Home::new().await;
    let (release, gate) = oneshot::channel();
    home.model.push(Script::new().wait(gate).say("kept").finish());
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "one").await;
    home.model.request(0).await;

    let mut sqlite = Command::new("sqlite3");
    sqlite.arg(home.path("~/perch.db"));
    let locker = started(sqlite, ".timeout 10000\nBEGIN IMMEDIATE; SELECT 'locked';\n").await;
    drop(release);
    type_without_the_database(&home, &server, &pane).await;
    until_told(&server, &chat, "locked by another program").await;

    drop(locker);
    assert_eq!(texts_of(&server.settled(&chat).await, "assistant"), ["kept"]);
    until_audited(&server).await;
}

#[tokio::test]
async fn no_message_is_acknowledged_once_the_data_folder_has_been_deleted() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    std::fs::remove_dir_all(home.folder.path()).unwrap();
    let (status, refusal) = server.post("sessions/send", json!({"session": chat, "text": "a", "client_id": "a"})).await;
    assert_eq!(status, 500);
    assert_has(refusal, &["perch.db has been deleted", "Restart Perch"]);
}

#[tokio::test]
async fn strangers_cannot_use_up_the_descriptors_and_a_low_limit_is_raised() {
    let home = Home::new().await;
    let token = home.output(&["token"]).await.trim().to_owned();
    let serve = home.command(&["serve", "--listen", "127.0.0.1:0", "--tmux-socket", home.tmux.socket()]);
    let limited = wrapped(&["sh", "-c", r#"ulimit -Sn 64 && ulimit -Hn 256 && exec "$@" 2>log"#, "sh"], &serve);
    let mut server = Server::start(limited, token).await;
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", server.pid().as_raw_nonzero())).unwrap();
    let open_files = limits.lines().find(|line| line.starts_with("Max open files")).unwrap();
    assert_eq!(open_files.matches(" 256 ").count(), 2, "{open_files}");

    let mut socket = server.socket().await;
    let mut strangers = Vec::new();
    for _ in 0..400 {
        strangers.push(TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap());
    }
    assert!(soon("the oldest to be closed", strangers[0].read_u8()).await.is_err());
    server.http = http_client();
    let chat = server.chat().await;
    next_with(&mut socket, chat.as_str().unwrap()).await;
    assert_eq!(home.read("log").matches("have not signed in").count(), 1);
}

async fn next_with<E: std::fmt::Debug>(
    socket: &mut (impl StreamExt<Item = Result<tokio_tungstenite::tungstenite::Message, E>> + Unpin),
    words: &str,
) -> Value {
    loop {
        let message = soon(words, socket.next()).await.unwrap().unwrap().to_string();
        if message.contains(words) {
            return serde_json::from_str(&message).unwrap();
        }
    }
}

#[tokio::test]
async fn a_page_is_sent_only_the_chats_that_have_changed() {
    let home = Home::new().await;
    home.model.always(|_| Script::reply("answered"));
    let server = home.serve(&[]).await;
    let (quiet, busy) = (server.chat().await, server.chat().await);
    let mut socket = server.socket().await;
    assert_eq!(next_with(&mut socket, "\"overview\"").await["overview"]["chats"].as_array().unwrap().len(), 2);

    server.say(&busy, "hello").await;
    let changed = &next_with(&mut socket, "\"unread\":true").await["chats"]["changed"];
    assert_eq!((changed.as_array().unwrap().len(), &changed[0]["id"]), (1, &busy));
    server.ok("sessions/delete", json!({"session": quiet})).await;
    let deleted = next_with(&mut socket, quiet.as_str().unwrap()).await;
    assert_eq!(deleted["chats"]["gone"], json!([quiet]));
}

#[tokio::test]
async fn a_chat_is_compacted_although_its_models_window_is_not_known() {
    let home = Home::new().await;
    home.model.push_all([Script::reply("long").usage(110_000, 1), Script::reply("The summary."), Script::reply("ok")]);
    home.output(&["-p", "one"]).await;
    assert_eq!(home.output(&["-c", "-p", "two"]).await, "ok\n");
    assert_has(home.last_request().texts().join(" "), &["The summary."]);
}

#[tokio::test]
async fn the_model_is_told_when_the_middle_of_an_output_is_lost() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    let told = async |bytes: u32| home.tool("shell", json!({"command": format!("yes | head -c {bytes}")})).await;
    assert_has(told(100_000).await, &["All of it is in"]);
    let of_a_flood = told(9 << 20).await;
    assert!(of_a_flood.contains("The middle is lost") && !of_a_flood.contains("All of it"));
}
