use rustix::process::Signal;
use serde_json::json;

use crate::Home;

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
async fn held_messages_go_in_order_once_the_pane_rests_and_a_restart_reports_the_rest() {
    let home = Home::new().await;
    let pane = home.tmux.shell("work").await;
    let server = home.serve(&[]).await;
    home.tmux.type_line(&pane, "sleep 600");
    let id = server.find("panes/list", |card| card["state"] == "running").await["id"].clone();
    for text in ["echo one >> got", "echo two >> got; sleep 600", "echo never >> got"] {
        let receipt = server.ok("panes/send", json!({"pane": id, "text": text, "submit": true, "hold": true})).await;
        assert_eq!(receipt["delivery"], "held");
    }
    assert!(!home.tmux.screen(&pane).contains("echo"));
    home.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    server.find("audit/list", |row| row["id"] == 2 && row["delivery"] == "confirmed").await;

    server.stop(Signal::KILL).await;
    let server = home.serve(&[]).await;
    let page = server.http.get(&server.url).bearer_auth(&server.token).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("Perch restarted before it could type this into work (work:0.0): echo never"));
    assert_eq!(home.tmux.file("got", 1).await, "one\ntwo\n");
}
