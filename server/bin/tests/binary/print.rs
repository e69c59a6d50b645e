//! `perch -p`, and the commands about stored chats and the config.

use std::process::Stdio;

use perch_testkit::{Script, soon};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::oneshot;

use crate::{Home, assert_has, printed};

/// Imports a chat with one message, made and last modified at these times.
async fn import(home: &Home, id: &str, created: i64, modified: i64) {
    let cwd = home.project.path().canonicalize().unwrap();
    let header = json!({"type": "created", "id": id, "cwd": cwd, "project": cwd, "agent": "default"});
    let message = json!({"type": "user", "entry": "e", "text": format!("from {id}")});
    let lines = [json!({"seq": 0, "at": created, "body": header}), json!({"seq": 1, "at": modified, "body": message})];
    home.write("chat.jsonl", format!("\u{feff}{}\r\n\r\n{}\r\n", lines[0], lines[1]));
    assert_eq!(home.output(&["import", "chat.jsonl"]).await.trim(), id);
}

#[tokio::test]
async fn the_listing_has_ids_that_differ_plain_dates_and_the_same_latest_as_continue() {
    let home = Home::new().await;
    import(&home, "0197c2a4-11aa", 1_000, 1_782_916_320_000).await;
    import(&home, "0197c2a4-12bb", 2_000, 60_000).await;
    let listing = printed(home.command(&["sessions"]).env("TZ", "UTC").output().await.unwrap()).1;
    let expected = [
        "ID           MODIFIED          MSGS  MODEL  LAST MESSAGE",
        "0197c2a4-11  2026-07-01 14:32  1     -      from 0197c2a4-11aa",
        "0197c2a4-12  1970-01-01 00:01  1     -      from 0197c2a4-12bb",
        home.path("~/perch.db").to_str().unwrap(),
    ]
    .join("\n");
    assert_eq!(listing.trim_end(), expected);
    assert_has(home.failure(&["--resume", "0197c2a4", "-p", "x"]).await, &["Several", "0197c2a4-11", "0197c2a4-12"]);
    assert_has(home.failure(&["--resume", "ffff", "-p", "x"]).await, &["No chat's id starts with"]);

    home.model.always(|request| Script::reply(&format!("{} {}", request.model(), &request.texts()[0][..18])));
    assert_eq!(home.output(&["--resume", "-m", "test:other", "-p", "x"]).await, "other from 0197c2a4-11aa\n");
    assert_eq!(home.output(&["--resume", "0197c2a4-12", "-p", "x"]).await, "chat from 0197c2a4-12bb\n");
    assert_eq!(home.output(&["-p", "-c", "x"]).await, "chat from 0197c2a4-12bb\n");
    let elsewhere = home.command(&["-c", "-p", "x"]).current_dir(home.tmux.folder()).output().await.unwrap();
    assert_has(printed(elsewhere).2, &["no chat yet"]);
}

#[tokio::test]
async fn the_argument_and_the_pipe_are_joined_and_only_the_last_reply_is_printed() {
    let home = Home::with("fallback = [\"test:b\"]").await;
    home.model.push_all([
        Script::status(404, "no"),
        Script::new().say("Looking.").call("find", json!({})).finish(),
        Script::reply("Found."),
    ]);
    let mut child = home
        .command(&["-p", "explain", "--effort", "low"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"this").await.unwrap();
    let (code, output, errors) = printed(child.wait_with_output().await.unwrap());
    assert_eq!((code, output.as_str()), (0, "Found.\n"));
    assert_has(errors, &["Model fallback"]);
    let request = home.model.request(0).await;
    assert_eq!((request.last_text().as_str(), &request.body["reasoning_effort"]), ("explain\n\nthis", &json!("low")));
}

#[tokio::test]
async fn ctrl_c_keeps_what_was_said_and_the_chat_goes_on() {
    let home = Home::new().await;
    let (_hold, gate) = oneshot::channel();
    home.model.push_all([
        Script::new().say("Step one.").call("find", json!({})).finish(),
        Script::new().wait(gate),
        Script::reply("again"),
    ]);
    let child = home.command(&["-p", "one"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    home.model.request(1).await;
    kill_process(Pid::from_raw(child.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    let (code, _, errors) = printed(soon("its end", child.wait_with_output()).await.unwrap());
    assert!(code == 130 && errors.contains("--resume"), "{code} {errors}");
    assert_eq!(home.output(&["-c", "-p", "two"]).await, "again\n");
    let stopped = "[The user stopped the turn here. Do not go on with what was asked unless they ask again.]\n\ntwo";
    assert_eq!(home.last_request().texts(), ["one", "Step one.", "No files.", stopped]);
}

#[tokio::test]
async fn an_export_restores_the_chat_whole_with_its_children_and_a_damaged_one_restores_nothing() {
    let (home, other) = (Home::new().await, Home::new().await);
    home.model.push_all([
        Script::tool("subagents.run", json!({"prompt": "look"})),
        Script::reply("seen"),
        Script::reply("\u{1b}[2JAll ```good"),
    ]);
    home.output(&["-p", "hello"]).await;
    let export = home.output(&["export", "--format", "json"]).await;
    let markdown = home.output(&["export"]).await;
    assert_has(&markdown, &["# hello", "## You", "seen", "All ```good"]);
    assert!(!markdown.contains('\u{1b}'));

    other.write("cut.jsonl", &export[..export.len() - 9]);
    assert_has(other.failure(&["import", "cut.jsonl"]).await, &[&format!("cut.jsonl:{}:", export.lines().count())]);
    other.write("whole.jsonl", &export);
    let id = other.output(&["import", "whole.jsonl"]).await;
    assert_eq!(other.output(&["export", id.trim(), "-f", "json"]).await, export);
    assert_has(other.failure(&["import", "whole.jsonl"]).await, &["is here already"]);
}

#[tokio::test]
async fn an_import_brings_no_permissions() {
    let (home, other) = (Home::new().await, Home::new().await);
    home.model.push(Script::reply("ok"));
    home.output(&["-p", "hi", "--mode", "bypass"]).await;
    let export = home.output(&["export", "-f", "json"]).await;
    let grant = json!({"seq": export.lines().count(), "at": 1, "body": {"type": "state", "key": "grants", "value": ["shell ls"]}});
    other.write("theirs.jsonl", format!("{export}{grant}"));
    let id = other.output(&["import", "theirs.jsonl"]).await;
    let resumed = other.command(&["--resume", id.trim(), "-p", "go"]);
    assert_has(other.tool_in(resumed, "shell", json!({"command": "ls"})).await, &["Nobody can be asked"]);
}

#[tokio::test]
async fn a_project_counts_only_while_it_is_trusted_as_it_is() {
    let home = Home::new().await;
    home.write(".perch/config.toml", "[defaults]\nmodel = \"test:project\"");
    home.write(".perch/config.local.toml", "[defaults]\nretries = 1");
    home.model.always(|request| Script::reply(&request.model()));
    let (_, output, errors) = home.run(&["-p", "hi"]).await;
    assert!(output == "chat\n" && errors.contains("perch trust"), "{output} {errors}");
    assert_has(home.output(&["trust"]).await, &[".perch/config.local.toml"]);
    assert_eq!(home.output(&["-p", "hi"]).await, "project\n");
    let layers = [
        "project   defaults.model = \"test:project\"",
        "local     defaults.retries = 1",
        "user      providers.test.api",
        "built-in  compaction.auto",
    ];
    assert_has(home.output(&["config"]).await, &layers);

    home.write(".perch/extensions/new.lua", "");
    assert_has(home.failure(&["-p", "hi"]).await, &["has changed since you trusted it"]);
    std::fs::rename(home.path(".perch"), home.path("away")).unwrap();
    assert_has(home.failure(&["-p", "hi"]).await, &["has changed since you trusted it"]);
    std::fs::rename(home.path("away"), home.path(".perch")).unwrap();
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "hi").await;
    assert_has(server.answer("has changed since", "Trust").await, &["new.lua"]);
    assert_has(server.settled(&chat).await, &["\"text\":\"project\""]);
}

#[tokio::test]
async fn a_usual_key_is_enough_and_the_first_run_writes_a_config() {
    let home = Home::new().await;
    std::fs::remove_file(home.path("~/config.toml")).unwrap();
    let shown = printed(home.command(&["config"]).env("ANTHROPIC_API_KEY", "sk-secret").output().await.unwrap()).1;
    assert_has(&shown, &["defaults.model = \"anthropic:sonnet\"", "auth.anthropic.env"]);
    assert!(!shown.contains("sk-secret"));
    home.output(&["sessions"]).await;
    assert_has(home.read("~/config.toml"), &["# [extensions]"]);
}

#[tokio::test]
async fn flags_are_strict_and_without_print_they_open_the_chat_in_the_web_app() {
    let home = Home::new().await;
    home.write("~/models.toml", "[test.small]\nreasoning = [\"low\"]");
    assert_has(home.failure(&["--resume", "--nope"]).await, &["--nope"]);
    assert_has(home.failure(&["sesions"]).await, &["perch sessions"]);
    assert_has(home.failure(&["-p", "x", "-m", "smal"]).await, &["Did you mean `small`"]);
    assert_has(home.failure(&["-p", "x", "-m", "small", "--effort", "high"]).await, &["It has: low"]);
    assert_has(home.output(&["-p", "/help"]).await, &["/compact", "alt+m"]);
    assert_eq!(home.output(&["sessions"]).await.lines().count(), 2, "none of these leaves a chat in the list");
    assert_has(home.output(&["--version"]).await, &["perch 0."]);
    assert_has(home.output(&["completions", "zsh"]).await, &["--resume"]);

    let server = home.serve(&[]).await;
    let url = home.output(&["-m", "small"]).await;
    let chat = server.find("sessions/list", |chat| chat["model"] == "test:small").await;
    assert_eq!(url.trim(), format!("{}/chats/{}", server.url, chat["id"].as_str().unwrap()));
    assert_eq!(home.output(&["--resume", &chat["id"].as_str().unwrap()[..8]]).await, url);
}
