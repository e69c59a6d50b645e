//! Things going wrong around a running server. `make soak` sets `PERCH_SOAK`, which makes these long.
#![cfg(target_os = "linux")]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use futures::SinkExt;
use perch_testkit::{Script, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{Home, Server, assert_has};

fn is_soaking() -> bool {
    std::env::var_os("PERCH_SOAK").is_some()
}

pub fn texts_of(log: &str, kind: &str) -> Vec<String> {
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events
        .filter(|event| event["body"]["type"] == kind)
        .map(|event| event["body"]["text"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn kills_at_random_moments_lose_and_double_nothing() {
    let home = Home::new().await;
    home.model.always(|request| {
        if request.last_text().ends_with('0') { Script::tool("find", json!({})) } else { Script::reply("ok") }
    });
    let (mut chats, mut sent) = (Vec::new(), Vec::<Vec<String>>::new());
    for round in 0..if is_soaking() { 200 } else { 6 } {
        let server = home.serve(&[]).await;
        if round % 10 == 0 {
            chats.push(server.chat().await);
            sent.push(Vec::new());
        }
        let (chat, sent) = (chats.last().unwrap(), sent.last_mut().unwrap());
        // A message that the kill leaves unacknowledged is sent again, as the app does.
        let sending = async {
            loop {
                let text = format!("message {}", sent.len());
                if server.post("sessions/send", json!({"session": chat, "text": text, "client_id": text})).await.0
                    == 200
                {
                    sent.push(text);
                }
            }
        };
        let mut moment = DefaultHasher::new();
        round.hash(&mut moment);
        let _ = tokio::time::timeout(Duration::from_millis(moment.finish() % 150), sending).await;
        server.stop(Signal::KILL).await;
    }
    let server = home.serve(&[]).await;
    for (chat, sent) in chats.iter().zip(&sent) {
        let log = server.settled(chat).await;
        let started = texts_of(&log, "user");
        assert!(started.starts_with(sent) && started.len() <= sent.len() + 1, "{started:?}");
        assert_eq!((texts_of(&log, "queued"), log.matches("turn_ended").count()), (started.clone(), started.len()));
    }
    assert_eq!(home.model.rejections(), Vec::<String>::new());
    home.output(&["backup", "checked"]).await;
}

#[tokio::test]
async fn a_frozen_tmux_refuses_typing_holds_up_no_chat_and_comes_back() {
    let home = Home::new().await;
    home.model.always(|_| Script::reply("alive"));
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    let send = json!({"pane": server.card(&pane).await["id"], "text": "echo typed", "submit": true});
    let tmux = Thawed(Pid::from_raw(home.tmux.run(&["display", "-p", "#{pid}"]).parse().unwrap()).unwrap());
    kill_process(tmux.0, Signal::STOP).unwrap();
    assert_has(server.post("panes/send", &send).await.1, &["tmux"]);
    let chat = server.chat().await;
    server.say(&chat, "hi").await;
    assert_has(server.settled(&chat).await, &["alive"]);
    drop(tmux);
    eventually("typing to work", async || (server.post("panes/send", &send).await.0 == 200).then_some(())).await;
    home.tmux.shows(&pane, "\ntyped").await;
    assert_eq!(home.tmux.screen(&pane).matches("echo typed").count(), 1);
}

/// Even if the test fails, or its clean-up would hang.
struct Thawed(Pid);

impl Drop for Thawed {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

#[tokio::test]
async fn a_model_that_hangs_floods_or_lies_fails_its_turn_and_no_more() {
    let home = Home::with("stall_secs = 1\nretries = 0").await;
    let (_hold, gate) = oneshot::channel();
    home.model.push_all([
        Script::new().wait(gate),
        Script::new().raw("data: {not json\n\n"),
        Script::reply("huge").usage(u64::MAX, u64::MAX),
    ]);
    home.model.push_all([
        Script::reply("fine"),
        (0..40).fold(Script::new(), |script, _| script.think(&"flood ".repeat(10_000))).finish(),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for text in ["hang", "garble", "boast", "behave", "flood"] {
        server.say(&chat, text).await;
        server.work(&chat, [0; 4]).await;
    }
    assert_has(
        server.settled(&chat).await,
        &["sent nothing for 1 seconds", "not in the format", "\"fine\"", "passed its size limit"],
    );
    server.ok("sessions/status", json!({"session": chat})).await;
}

#[tokio::test]
async fn a_client_that_never_reads_holds_up_neither_the_chat_nor_another_client() {
    let home = Home::new().await;
    home.model
        .always(|request| Script::reply(&format!("{} {}", "word ".repeat(50_000), request.last_text().to_uppercase())));
    let server = home.serve(&[]).await;
    let (chat, mut deaf) = (server.chat().await, server.socket().await);
    deaf.send(json!({"follow": {"session": chat, "after": 0}}).to_string().into()).await.unwrap();
    for index in 0..12 {
        server.say(&chat, &format!("number {index}")).await;
    }
    crate::socket::until_told(&server, &chat, "NUMBER 11").await;
}

/// Resident kilobytes, open descriptors, threads and children.
fn holdings(server: &Server) -> [usize; 4] {
    let process = std::path::PathBuf::from(format!("/proc/{}", server.pid().as_raw_nonzero()));
    let status = std::fs::read_to_string(process.join("status")).unwrap();
    let resident = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let threads: Vec<_> = process.join("task").read_dir().unwrap().flatten().collect();
    let children = threads.iter().map(|thread| {
        std::fs::read_to_string(thread.path().join("children")).unwrap_or_default().split_whitespace().count()
    });
    [resident, process.join("fd").read_dir().unwrap().count(), threads.len(), children.sum()]
}

#[tokio::test]
async fn memory_descriptors_threads_and_children_stay_flat_under_churn() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    home.model.always(|request| match request.texts().as_slice() {
        [only] if only == "go" => Script::new()
            .call("shell", json!({"command": "seq 999"}))
            .call("subagents.run", json!({"prompt": "x"}))
            .finish(),
        _ => Script::reply("```rust\nlet done = true;\n```"),
    });
    home.tmux.shell("stays").await;
    let server = home.serve(&[]).await;
    let churn = async |least: Duration| {
        let (start, mut rounds) = (Instant::now(), 0);
        while rounds < 8 || start.elapsed() < least {
            let (pane, chat) = (home.tmux.shell("passes").await, server.chat().await);
            server
                .ok("panes/send", json!({"pane": server.card(&pane).await["id"], "text": "seq 999", "submit": true}))
                .await;
            server.say(&chat, "go").await;
            crate::socket::until_told(&server, &chat, "done").await;
            server.ok("sessions/delete", json!({"session": chat})).await;
            home.tmux.run(&["kill-session", "-t", "passes"]);
            home.model.forget_requests();
            rounds += 1;
        }
        rounds
    };
    let minutes = |count: u64| Duration::from_secs(if is_soaking() { 60 * count } else { 0 });
    churn(minutes(3)).await;
    let before = holdings(&server);
    let rounds = churn(minutes(27)).await;
    // Pools of connections and threads breathe by a few.
    let is_flat =
        |after: &[usize; 4]| after[0] < before[0] * 5 / 4 && (1..4).all(|index| after[index] <= before[index] + 5);
    println!(
        "kB, descriptors, threads and children: {before:?}, and after {rounds} more rounds {:?}",
        holdings(&server)
    );
    eventually("all to be given back", async || Some(holdings(&server)).filter(is_flat)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn tmux_lives_through_windows_and_sessions_that_are_made_switched_respawned_and_killed() {
    let home = Home::new().await;
    let kept = home.tmux.shell("kept").await;
    let tmux = |commands: &str| home.tmux.run(&commands.split(' ').collect::<Vec<_>>());
    let server_pid = tmux("display -p #{pid}");
    let length = Duration::from_secs(if is_soaking() { 600 } else { 4 });
    let (began, mut rounds) = (Instant::now(), 0);
    while began.elapsed() < length {
        // Perch starts, and is killed, in the middle of it all. Every other time it goes by a timer alone.
        home.configure_with(&format!("[panes]\npoll = {}", rounds % 40 != 0));
        let server = home.serve(&[]).await;
        for _ in 0..20 {
            tmux("new-session -d -s dev yes ; new-window -t dev: cat ; split-window -t dev:1 yes");
            tmux("next-window -t dev ; copy-mode -t dev:0 ; set-buffer -b own text ; rename-window -t dev:1 other");
            server.find("panes/list", |card| card["place"] == "dev:1.1").await;
            tmux("respawn-pane -k -t dev:0 ; new-session -d -s twin -t dev ; link-window -s dev:1 -t kept:");
            tmux("set -p -t dev:1.1 remain-on-exit on ; respawn-pane -k -t dev:1.1 true ; kill-session -t twin");
            tmux("kill-window -t dev:1 ; kill-window -t dev:0");
            let only_the_kept =
                async || (server.ok("panes/list", json!({})).await.as_array().unwrap().len() == 1).then_some(());
            eventually("the cards to go", only_the_kept).await;
            rounds += 1;
        }
        server.stop(Signal::KILL).await;
    }
    println!("{} lived through {rounds} rounds", tmux("-V"));
    assert_eq!(tmux("display -p #{pid}"), server_pid);
    assert!(home.tmux.screen(&kept).contains("test$"));
}
