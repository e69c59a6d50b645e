//! Chats through the HTTP API.

use perch_testkit::{Script, soon};
use rustix::process::Signal;
use serde_json::json;
use tokio::sync::oneshot;

use crate::{Home, assert_has};

#[tokio::test]
async fn after_a_kill_in_mid_call_every_message_is_there_once_and_the_tool_has_run_once() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    home.model.push(Script::tool("shell", json!({"command": "echo ran >> log; while echo; do sleep 0.1; done"})));
    home.model.always(|request| Script::reply(&format!("re {}", request.last_text().lines().last().unwrap())));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for text in ["one", "two", "three"] {
        server.say(&chat, text).await;
    }
    perch_testkit::eventually("the command", async || home.path("log").exists().then_some(())).await;
    server.stop(Signal::KILL).await;

    let server = home.serve(&[]).await;
    server.say(&chat, "two").await;
    let log = server.settled(&chat).await;
    assert_has(&log, &["\"interrupted\"", "Cut off"]);
    assert_eq!((log.matches("\"type\":\"user\"").count(), home.read("log").as_str()), (3, "ran\n"));
    assert_has(home.last_request().texts().concat(), &["Perch ended here, in mid-turn"]);
    assert!(log.find("re two").unwrap() < log.find("re three").unwrap());
}

#[tokio::test]
async fn the_command_line_waits_for_a_chat_that_the_server_runs() {
    let home = Home::new().await;
    let (release, gate) = oneshot::channel();
    home.model.push_all([Script::new().wait(gate).say("served").finish(), Script::reply("printed")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "one").await;
    home.model.request(0).await;
    let mut child = home
        .command(&["-c", "-p", "two"])
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut warnings = tokio::io::AsyncBufReadExt::lines(tokio::io::BufReader::new(child.stderr.take().unwrap()));
    assert_has(soon("a warning", warnings.next_line()).await.unwrap().unwrap(), &["Another Perch process"]);
    drop(release);
    assert_eq!(crate::printed(child.wait_with_output().await.unwrap()).1, "printed\n");
    assert_eq!(home.last_request().texts(), ["one", "served", "two"]);
}

#[tokio::test]
async fn the_event_stream_resumes_from_a_number_and_carries_formatted_rows() {
    let home = Home::new().await;
    let tasks = json!({"tasks": [{"text": "a", "status": "done"}, {"text": "b", "status": "todo"}]});
    let remember = json!({"action": "save", "name": "tabs", "text": "Prefers tabs."});
    home.model.push_all([
        Script::new().think("hm").call("plan", tasks).call("memory", remember).finish(),
        Script::reply("**ok**"),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    let path = format!("sessions/{}", chat.as_str().unwrap());
    let (mut stream, mut text) = (server.get(&format!("{path}/events?after=1")).await, String::new());
    server.say(&chat, "go").await;
    while !text.contains("turn_ended") {
        text += &String::from_utf8_lossy(&soon("an event", stream.chunk()).await.unwrap().unwrap());
    }
    assert!(text.starts_with("id: 2\n"), "{text}");
    assert_has(&text, &["2 tasks · 1 done", "\"details\":\"hm\"", "save tabs", "<strong>ok</strong>"]);
    assert_has(server.ok("memory/list", json!({"agent": "default"})).await, &["Prefers tabs."]);

    let export = server.get(&format!("{path}/export")).await;
    assert_has(
        export.headers()["content-disposition"].to_str().unwrap(),
        &[&format!("default-{}.md", &chat.as_str().unwrap()[..8])],
    );
    assert_eq!(server.get(&format!("{path}/export?format=pdf")).await.status(), 400);
    assert_eq!(server.get("sessions/none/events").await.status(), 404);
}

#[tokio::test]
async fn a_pasted_key_reaches_its_provider_and_neither_the_config_nor_a_browser() {
    let home = Home::new().await;
    home.configure("");
    home.model.always(|_| Script::reply("OK"));
    let server = home.serve(&[]).await;
    let provider = json!({"name": "mine", "api": "anthropic", "base_url": home.model.url(), "key": "sk-pasted"});
    server.ok("providers/add", json!({"provider": provider})).await;
    assert_eq!(server.ok("providers/models", json!({"provider": "mine"})).await, json!(["mine:small", "mine:big"]));
    server.ok("providers/test", json!({"model": "mine:big"})).await;
    assert_eq!(home.last_request().headers["x-api-key"], "sk-pasted");
    assert!(
        !(home.read("~/config.toml") + &server.ok("providers/list", json!({})).await.to_string()).contains("sk-pasted")
    );
}
