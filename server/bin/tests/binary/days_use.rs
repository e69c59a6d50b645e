//! What a chat meets in a day: restarts, named files, forks that put files back, and searches.

use perch_testkit::{Script, eventually, shell};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{Home, assert_has};

#[tokio::test]
async fn the_prompts_prefix_is_the_same_after_a_reload_a_restart_and_on_the_command_line() {
    let home = Home::new().await;
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for text in ["one", "two"] {
        server.say(&chat, text).await;
        server.settled(&chat).await;
        server.command(&chat, "/reload").await;
    }
    server.stop(Signal::TERM).await;
    home.output(&["-c", "-p", "/tmp is full, why?"]).await;
    let server = home.serve(&[]).await;
    server.say(&chat, "four").await;
    assert_eq!(server.settled(&chat).await.matches("\"type\":\"prefix\"").count(), 1);

    let requests = home.model.requests();
    assert_eq!(requests[2].last_text(), "/tmp is full, why?");
    for pair in requests.windows(2) {
        let [earlier, later] = [0, 1].map(|index| pair[index].body["messages"].to_string());
        assert_eq!(pair[0].body["tools"].to_string(), pair[1].body["tools"].to_string());
        assert!(later.starts_with(earlier.trim_end_matches(']')));
    }
    assert_has(server.command(&chat, "/status").await, &["0% of the input was read from it"]);
}

#[tokio::test]
async fn the_model_gets_a_named_file_unless_a_rule_denies_it() {
    let home = Home::with("[permissions]\ndeny = [\"read(**/*.sql)\"]").await;
    home.write("cart.js", "round once");
    home.write("dump.sql", "private rows");
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    let offered = server.ok("sessions/complete", json!({"session": chat, "text": "See @crt", "paths": true})).await;
    assert_eq!((&offered["from"], &offered["choices"][0]["value"]), (&json!(5), &json!("cart.js")));

    server.say(&chat, "Compare @cart.js and @dump.sql.").await;
    assert_has(server.settled(&chat).await, &["The model does not get @dump.sql"]);
    let sent = home.last_request().last_text();
    assert!(sent.contains("round once") && !sent.contains("private rows"), "{sent}");
    assert_has(sent, &["@dump.sql could not be read."]);
}

#[tokio::test]
async fn a_fork_puts_back_what_the_chat_has_changed_asks_about_the_rest_and_can_be_undone() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    let sh = |script: &str| shell(home.project.path(), script);
    sh("git init -q; echo 0 >a; echo 0 >b; echo 0 >gone; git add .; git commit -q -m first; echo mine >>a; git add a");
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for command in ["echo 1 >>a", "echo 2 >>a; echo 2 >>b; echo 2 >new; rm gone", "echo 3 >>a; echo 3 >later"] {
        home.model.push_all([Script::tool("shell", json!({"command": command})), Script::reply("ok")]);
        server.say(&chat, command).await;
        server.settled(&chat).await;
    }
    sh("echo theirs >>b; echo theirs >unrelated");
    let log = server.settled(&chat).await;
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let second = events.filter(|event| event["body"]["type"] == "user").nth(1).unwrap()["seq"].clone();

    let mut files = server.ok("sessions/changed", json!({"session": chat, "seq": second})).await;
    let listed = [("a", false), ("b", true), ("gone", false), ("later", false), ("new", false)];
    assert_eq!(files, json!(listed.map(|(path, theirs)| json!({"path": path, "changed_by_others": theirs}))));
    let fork = async |files: &Value| {
        server.post("sessions/fork", json!({"session": chat, "seq": second, "put_back": files})).await
    };
    assert_eq!(fork(&json!([{"path": "b", "changed_by_others": false}])).await.1["code"], "stale");

    let (files_now, repository) = ("tail -n +1 *", "git diff --cached; git for-each-ref refs/heads; git stash list");
    let before = [sh(files_now), sh(repository)];
    files.as_array_mut().unwrap().remove(1);
    let (status, forked) = fork(&files).await;
    assert_eq!(status, 200, "{forked}");
    assert_eq!(sh("ls; cat a b"), "a\nb\ngone\nunrelated\n0\nmine\n1\n0\n2\ntheirs");
    assert_eq!(sh(repository), before[1]);

    // The retried turn writes again, which must not stand in the way of the undo.
    sh("echo again >new");
    let of = json!({"session": forked["id"]});
    let undo = server.ok("changes/standing", json!({"of": of})).await["reverted"][0]["id"].clone();
    server.ok("changes/undo", json!({"of": of, "id": undo})).await;
    assert_eq!([sh(files_now), sh(repository)], before);
}

#[tokio::test]
async fn a_file_that_a_turn_has_only_ceased_or_begun_to_ignore_is_not_offered() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    shell(home.project.path(), "git init -q; echo .env >.gitignore; git add .; git commit -qm first; touch .env notes");
    home.model
        .push_all([Script::tool("write", json!({"path": ".gitignore", "content": "notes"})), Script::reply("ok")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "Ignore my notes").await;
    server.settled(&chat).await;
    let files = server.ok("sessions/changed", json!({"session": chat, "seq": 1})).await;
    assert_eq!(files, json!([{"path": ".gitignore", "changed_by_others": false}]));
}

#[tokio::test]
async fn a_search_gives_each_chat_once_and_matches_across_messages() {
    let home = Home::new().await;
    home.model.always(|_| Script::reply("A webhook, yes"));
    let server = home.serve(&[]).await;
    let (old, new) = (server.chat().await, server.chat().await);
    for text in ["The webhook is late", "Add a backoff"] {
        server.say(&old, text).await;
    }
    server.settled(&old).await;
    for count in 0..26 {
        server.say(&new, &format!("webhook {count}")).await;
    }
    server.settled(&new).await;
    let found = async |query| server.ok("search", json!({"query": query})).await.as_array().unwrap().clone();
    let chats: Vec<Value> = found("webhook").await.iter().map(|hit| hit["place"]["chat"]["session"].clone()).collect();
    assert_eq!(chats, [new, old]);
    assert_eq!(found("late backoff").await[0]["excerpt"], "Add a backoff · The webhook is late");
}

#[tokio::test]
async fn a_broken_config_pauses_the_queue_visibly_and_the_failed_message_is_taken_first() {
    let home = Home::new().await;
    let (release, gate) = oneshot::channel();
    home.model.push(Script::new().wait(gate).say("first").finish());
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for text in ["one", "two", "three"] {
        server.say(&chat, text).await;
    }
    home.model.request(0).await;
    let changed = async || server.post("sessions/changed", json!({"session": chat, "seq": 1})).await;
    assert_has(changed().await.1, &["still at work"]);
    let config = home.read("~/config.toml");
    home.write("~/config.toml", "[broken");
    drop(release);

    eventually("the notice", async || {
        server.first_page().await.contains("failed at “two”, which paused").then_some(())
    })
    .await;
    assert_eq!(server.ok("sessions/list", json!({})).await[0]["running"], false);
    assert_eq!(changed().await.0, 200);
    home.write("~/config.toml", &config);
    for _ in 0..2 {
        server.ok("sessions/continue", json!({"session": chat, "again": true})).await;
    }
    server.settled(&chat).await;
    let sent: Vec<String> = home.model.requests().iter().map(|request| request.last_text()).collect();
    assert!(sent[1].starts_with("two") && sent[1].ends_with("Try again.") && sent[2..] == ["three"], "{sent:?}");
}

#[tokio::test]
async fn a_reply_that_is_refused_or_cut_fails_the_command_and_the_caches_share_is_shown() {
    let home = Home::new().await;
    let ending = |chunk: Value| Script::new().say("a").raw(&format!("data: {chunk}\n\ndata: [DONE]\n\n"));
    for (reason, words) in [("length", "length limit"), ("content_filter", "refused")] {
        home.model.push(ending(json!({"choices": [{"finish_reason": reason}]})));
        let (code, _, errors) = home.run(&["-p", "Go"]).await;
        assert!(code == 1 && errors.contains(words), "{code} {errors}");
    }
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 750}});
    home.model.push(ending(json!({"choices": [{"finish_reason": "stop"}], "usage": usage})));
    home.output(&["-p", "Go"]).await;
    assert_has(home.output(&["-c", "-p", "/status"]).await, &["75% of the input"]);
}
