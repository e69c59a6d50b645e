use perch_testkit::eventually;
use rustix::process::Signal;
use serde_json::json;

use crate::{Home, assert_has};

#[tokio::test]
async fn panes_are_listed_in_the_public_shape_and_order() {
    let home = Home::new().await;
    home.tmux.shell("idle").await;
    home.tmux.session("running", "exec sleep 600");
    home.tmux.session("waiting", "read -p 'Deploy? [y/N] '");
    let server = home.serve(&[]).await;
    assert_eq!(server.http.get(format!("{}/healthz", server.url)).send().await.unwrap().status(), 200);
    let ask = server.find("asks/list", |_| true).await;
    server.find("panes/list", |card| card["headline"] == "sleep 600").await;

    let cards = server.ok("panes/list", json!({})).await;
    let fields = ["tmux_pane", "label", "tool", "state", "waiting_on", "read_by"];
    let rows: Vec<_> = cards.as_array().unwrap().iter().map(|card| fields.map(|field| card[field].clone())).collect();
    assert_eq!(
        json!(rows),
        json!([
            ["%2", "waiting", "other", "waiting", "user", "shape"],
            ["%1", "running", "other", "running", null, "shape"],
            ["%0", "idle", "shell", "idle", null, "shape"],
        ])
    );
    assert_eq!((&cards[0]["ask"], &cards[1]["ask"]), (&ask, &json!(null)));
    assert_eq!(json!([ask["kind"], ask["prompt"], ask["selected"]]), json!(["approval", "Deploy?", 1]));
    assert_eq!(
        json!([ask["options"][0]["label"], ask["options"][0]["effect"], ask["options"][1]["effect"]]),
        json!(["y", "once", "refuse"])
    );
}

#[tokio::test]
async fn a_client_id_is_typed_once_even_in_a_race_or_across_a_crash() {
    let home = Home::new().await;
    let pane = home.tmux.session("cat", "echo ready; exec cat > got");
    home.tmux.shows(&pane, "ready").await;
    let server = home.serve(&[]).await;
    let id = server.card(&pane).await["id"].clone();
    let send = |text: &str| json!({"pane": id, "text": text, "submit": true, "client_id": text});
    futures::future::join_all((0..10).map(|_| server.ok("panes/send", send("once")))).await;

    server.stop(Signal::KILL).await;
    let server = home.serve(&[]).await;
    server.ok("panes/send", send("once")).await;
    server.ok("panes/send", send("end")).await;
    assert_eq!(home.tmux.file("got", 9).await, "once\nend\n");
    let audit = server.ok("audit/list", json!({})).await;
    assert_eq!(
        json!([audit[1]["what"], audit[1]["device"], audit[1]["delivery"], audit[2]]),
        json!(["once ⏎", "API token", "confirmed", null])
    );
}

#[tokio::test]
async fn a_dialog_refuses_text_and_stale_keys_and_a_secret_is_stored_nowhere() {
    let home = Home::new().await;
    let pane =
        home.tmux.session("job", "read -s -p 'Password: ' secret; echo; echo \"$secret\" > got; exec cat > later");
    let server = home.serve(&[]).await;
    let ask = server.find("asks/list", |ask| ask["kind"] == "secret").await;
    let message = json!({"pane": ask["pane"], "text": "hunter2", "submit": true, "client_id": "a"});
    assert_eq!(server.post("panes/send", &message).await.1["code"], "dialog");
    assert_eq!(server.post("panes/keys", json!({"pane": ask["pane"], "keys": ["Enter"], "ask": null})).await.0, 409);

    let answer = json!({"ask": ask["id"], "text": "hunter2"});
    server.ok("asks/answer", answer.clone()).await;
    assert_eq!(server.post("asks/answer", answer).await.0, 409);
    assert_eq!(home.tmux.file("got", 1).await, "hunter2\n");
    assert!(!home.stored().contains("hunter2") && !home.tmux.screen(&pane).contains("hunter2"));
    assert_eq!(home.tmux.run(&["list-buffers"]), "");
}

#[tokio::test]
async fn bad_input_gets_a_plain_message_and_the_right_status() {
    let home = Home::new().await;
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    let pane = server.card(&pane).await["id"].clone();
    let chat = server.ok("sessions/create", json!({})).await["id"].clone();
    let text = |bytes| json!({"pane": pane, "text": "x".repeat(bytes), "submit": true}).to_string();
    for (endpoint, body, status, says) in [
        ("panes/send", "{".to_owned(), 400, "not the JSON"),
        ("panes/send", json!({"pane": pane}).to_string(), 400, "`text`"),
        ("panes/send", json!({"pane": "%0", "text": "x", "submit": true}).to_string(), 404, "no such pane"),
        ("panes/send", text((1 << 20) + 1), 413, "1 MiB"),
        ("panes/send", text(2 << 20), 413, "2048 KiB"),
        ("panes/keys", json!({"pane": pane, "keys": ["Entre"], "ask": null}).to_string(), 400, "not a key"),
        ("panes/keys", json!({"pane": pane, "keys": vec!["Up"; 65], "ask": null}).to_string(), 400, "1 to 64"),
        ("asks/answer", json!({"ask": "a"}).to_string(), 400, "either"),
        ("asks/answer", json!({"ask": "a", "options": [0]}).to_string(), 409, "nothing was typed"),
        ("sessions/create", json!({"model": "nobody:x"}).to_string(), 400, "[providers.nobody]"),
        ("sessions/create", json!({"cwd": "/nonexistent"}).to_string(), 400, "not a folder"),
        ("sessions/send", json!({"session": "../x", "text": "hi", "client_id": "1"}).to_string(), 404, "no such chat"),
        ("sessions/send", json!({"session": chat, "text": " ", "client_id": "1"}).to_string(), 400, "empty"),
        (
            "sessions/send",
            json!({"session": chat, "text": "hi", "client_id": "x".repeat(201)}).to_string(),
            400,
            "`client_id`",
        ),
        ("nothing/here", "{}".to_owned(), 404, "no such endpoint"),
    ] {
        let (got, problem) = server.post(endpoint, body).await;
        assert!(got == status && problem["message"].as_str().unwrap().contains(says), "{endpoint}: {got} {problem}");
    }
}

#[tokio::test]
async fn markup_on_a_screen_stays_text_in_the_page() {
    let home = Home::new().await;
    home.tmux.session("job", "read -p '</script><img src=x> ok? '");
    let server = home.serve(&[]).await;
    server.find("asks/list", |_| true).await;
    let page = server.http.get(&server.url).bearer_auth(&server.token).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("&lt;img src=x&gt; ok?") && !page.contains("<img"));
    assert_eq!(page.contains("start.js"), !page.contains("lacks the browser bundle"));
}

#[tokio::test]
async fn held_messages_go_in_order_once_the_pane_rests_and_stay_whole_through_a_restart() {
    let home = Home::new().await;
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    home.tmux.type_line(&pane, "sleep 600");
    let id = server.find("panes/list", |card| card["state"] == "running").await["id"].clone();
    let long = "x".repeat(1800);
    for text in ["echo one >> got", "echo two >> got; sleep 600", &format!("echo {long} >> got")] {
        let receipt = server.ok("panes/send", json!({"pane": id, "text": text, "submit": true, "hold": true})).await;
        assert_eq!(receipt["delivery"], "held");
    }
    assert!(!home.tmux.screen(&pane).contains("echo"));
    home.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    server.find("audit/list", |row| row["id"] == 2 && row["delivery"] == "confirmed").await;

    server.stop(Signal::KILL).await;
    let server = home.serve(&[]).await;
    server.find("audit/list", |row| row["id"] == 3 && row["delivery"] == "held").await;
    assert_eq!(home.tmux.file("got", 8).await, "one\ntwo\n");
    home.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    assert_eq!(home.tmux.file("got", 1800).await, format!("one\ntwo\n{long}\n"));
}

#[tokio::test]
async fn a_message_for_a_program_that_has_gone_is_refused_and_a_held_one_comes_back_whole() {
    let home = Home::new().await;
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    home.tmux.type_line(&pane, "stty -icanon; sleep 600");
    let card = server.find("panes/list", |card| card["headline"] == "sleep 600").await;
    let text = format!("touch ran {}", "x".repeat(20_000));
    let mut send = json!({"pane": card["id"], "text": text, "submit": true, "program": card["program"], "hold": true});
    server.ok("panes/send", send.clone()).await;
    home.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    server.find("audit/list", |row| row["reason"].as_str().is_some_and(|why| why.contains("no longer has"))).await;
    eventually("the notice", async || server.first_page().await.contains(&text).then_some(())).await;

    send["hold"] = json!(false);
    let (status, problem) = server.post("panes/send", send).await;
    assert_eq!((status, &problem["code"]), (409, &json!("other_program")));
    assert!(!home.tmux.screen(&pane).contains("touch"));
}

#[tokio::test]
async fn no_notice_goes_unseen_and_one_too_many_is_refused() {
    let home = Home::new().await;
    let store = perch_store::Store::open(home.folder.path()).await.unwrap();
    for number in 1..1000 {
        store.notices.add(&format!("Notice {number}.")).await.unwrap();
    }
    let server = home.serve(&[]).await;
    home.output(&["notify", "The last one."]).await;
    assert_has(server.first_page().await, &["Notice 1.", "The last one."]);
    assert_has(home.failure(&["notify", "Too many."]).await, &["1000 notices"]);
    server.ok("notices/dismiss", json!({"id": 999, "and_earlier": true})).await;
    assert_eq!(
        store.notices.list().await.unwrap().into_iter().map(|notice| notice.text).collect::<Vec<_>>(),
        ["The last one."]
    );
}
