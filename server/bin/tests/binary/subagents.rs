//! Children, and questions between chats.

use perch_testkit::{Script, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{Home, assert_has};

fn run(arguments: Value) -> Script {
    Script::tool("subagents.run", arguments)
}

/// Stands still until the sender is dropped.
fn held(text: &str) -> (oneshot::Sender<()>, Script) {
    let (release, gate) = oneshot::channel();
    (release, Script::new().wait(gate).say(text).finish())
}

#[tokio::test]
async fn a_child_gets_its_profile_and_the_project_but_neither_the_conversation_nor_more_tools() {
    let home = Home::with("reasoning = \"low\"").await;
    home.write("~/models.toml", "[test.own]\ninput_price = 10000");
    home.write("~/agents/deep/critic.md", "---\ndescription: Finds faults\nmodel: test:own\n---\nYou find faults.");
    home.write("~/agents/boss.md", "---\ntools: [read, shell, \"subagents.*\", note]\n---\nYou lead.");
    home.write(
        "~/extensions/notes.lua",
        "perch.integration('n').tool{ name = 'note', description = 'x', run = print }",
    );
    home.write("AGENTS.md", "Use tabs.");
    home.model.push_all([
        run(json!({"agent": "critic", "prompt": "Review it"})),
        Script::reply("Two faults."),
        Script::reply("ok"),
    ]);
    home.output(&["-p", "a secret plan", "--agent", "boss"]).await;

    let [parent, child, after] = home.model.requests().try_into().unwrap();
    assert_has(
        parent.body["tools"].to_string(),
        &["critic: Finds faults", "explorer", "general", "reviewer", "\"note\""],
    );
    assert_has(child.system(), &["You lead.", "You find faults.", "Use tabs."]);
    assert_eq!(
        (child.texts(), child.tool_names()),
        (vec!["Review it".to_owned()], vec!["read".to_owned(), "shell".to_owned()])
    );
    assert_eq!((child.model(), &child.body["reasoning_effort"]), ("own".to_owned(), &json!("low")));
    assert_has(after.last_text(), &["Two faults."]);
    assert_has(home.output(&["-c", "-p", "/status"]).await, &["Cost: $1.00", "300 in"]);
    assert_eq!(home.output(&["sessions", "--all"]).await.lines().count(), 3, "a child is not listed");
}

#[tokio::test]
async fn the_call_outranks_the_profile_and_only_the_owner_resumes_a_child_in_a_later_process() {
    let home = Home::new().await;
    home.write("~/agents/critic.md", "---\nmodel: test:own\nreasoning: high\n---\nx");
    home.model.push_all([
        run(json!({"agent": "critic", "prompt": "one", "model": "test:called", "reasoning": "minimal"})),
        Script::reply("first"),
        Script::reply("ok"),
    ]);
    home.output(&["-p", "go"]).await;
    let id = home.last_request().last_text().split(' ').nth(1).unwrap().to_owned();
    home.model.push_all([run(json!({"id": id, "prompt": "two"})), Script::reply("second"), Script::reply("ok")]);
    home.output(&["-c", "-p", "again"]).await;
    let resumed = home.model.request(4).await;
    assert_eq!(
        (resumed.texts().join(" "), resumed.model(), &resumed.body["reasoning_effort"]),
        ("one first two".into(), "called".into(), &json!("minimal"))
    );

    assert_has(home.tool("subagents.run", json!({"id": id, "prompt": "steal"})).await, &["no child with that id"]);
    assert_has(home.failure(&["--resume", &id, "-p", "x"]).await, &["No chat's id"]);
    assert_has(
        home.tool("subagents.run", json!({"agent": "nobody", "prompt": "x"})).await,
        &["There is no agent", "critic"],
    );
}

#[tokio::test]
async fn a_batch_runs_at_once_under_the_limit_a_waiting_brief_can_be_cancelled_and_a_stop_ends_the_rest() {
    let home = Home::with("[subagents]\nat_once = 2").await;
    let batch = (0..4)
        .fold(Script::new(), |script, index| script.call("subagents.run", json!({"prompt": format!("job {index}")})));
    let ((_first, one), (_second, two)) = (held("x"), held("x"));
    home.model.push_all([batch.finish(), one, two]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    home.model.request(2).await;
    let work = server.work(&chat, [1, 0, 0, 4]).await;
    let waiting: Vec<&Value> =
        work["from_here"].as_array().unwrap().iter().filter(|entry| entry["started"] == false).collect();
    assert_eq!(waiting.len(), 2);
    assert_has(
        server.ok("sessions/remove", json!({"session": chat, "entry": waiting[0]["entry"]})).await,
        &["cancelled"],
    );
    eventually("the result", async || {
        home.output(&["export"]).await.contains("cancelled before it started").then_some(())
    })
    .await;
    server.ok("sessions/stop", json!({"session": chat})).await;
    assert_eq!(
        (server.settled(&chat).await.matches("\"status\":\"stopped\"").count(), home.model.requests().len()),
        (3, 3)
    );
}

#[tokio::test]
async fn a_childs_approval_reaches_the_inbox_and_it_has_its_parents_mode() {
    let home = Home::new().await;
    let write = || Script::tool("write", json!({"path": "a", "content": "x"}));
    let turn = || [run(json!({"prompt": "write"})), write(), Script::reply("tried"), Script::reply("ok")];
    home.model.push_all(turn().into_iter().chain(turn()));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    let mut asker = server.answer("Create a?", "Deny").await["agent"].take();
    let child_session = asker.as_object_mut().unwrap().remove("child_session").unwrap();
    assert!(child_session.is_string() && child_session != chat);
    assert_eq!(
        asker,
        json!({"session": chat, "name": "general · go", "child": "general", "payload": null, "takes_reason": true,
            "html": null, "is_live": false, "preview_html": null})
    );
    server.settled(&chat).await;
    server.command(&chat, "/mode plan").await;
    server.say(&chat, "again").await;
    assert_has(server.settled(&chat).await, &["The user denied this.", "This chat is in plan mode"]);
    assert!(!home.path("a").exists() && server.ok("sessions/list", json!({})).await.as_array().unwrap().len() == 1);
}

#[tokio::test]
async fn a_result_from_the_background_arrives_once_even_across_a_kill() {
    let home = Home::new().await;
    let ((child_done, child), (_parent_done, parent)) = (held("41 duplicates"), held("x"));
    let scripts = std::sync::Mutex::new((Some(child), Some(parent)));
    home.model.push(run(json!({"prompt": "count", "background": true})));
    home.model.always(move |request| match request.last_text() {
        text if text == "count" => scripts.lock().unwrap().0.take().unwrap(),
        text if text.ends_with("as a message.") => scripts.lock().unwrap().1.take().unwrap(),
        _ => Script::reply("noted"),
    });
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    home.model.request(2).await;
    server.work(&chat, [1, 0, 0, 1]).await;
    drop(child_done);
    assert_has(&server.work(&chat, [1, 0, 1, 0]).await["arriving"], &["41 duplicates"]);
    server.stop(Signal::KILL).await;
    assert_has(home.serve(&[]).await.settled(&chat).await, &["noted"]);
    assert_eq!(home.last_request().texts().concat().matches("41 duplicates").count(), 1);
}

#[tokio::test]
async fn models_are_searched_within_a_bound_and_checked_without_being_in_every_prompt() {
    let home = Home::new().await;
    home.write(
        "~/models.toml",
        (0..30).map(|index| format!("[test.size{index}]\nreasoning = [\"low\"]\n")).collect::<String>(),
    );
    let found = home.tool("subagents.models", json!({"query": "SIZE"})).await;
    assert!(
        found.lines().count() == 22
            && found.ends_with("[10 more: narrow the query.]")
            && found.starts_with("Providers: test"),
        "{found}"
    );
    assert!(!home.model.request(0).await.body.to_string().contains("size1"));
    assert_has(
        home.tool("subagents.models", json!({"model": "size3", "reasoning": "low"})).await,
        &["Valid: test:size3"],
    );
    assert_has(home.tool("subagents.models", json!({"model": "size3", "reasoning": "max"})).await, &["It has: low"]);
    assert_has(home.tool("subagents.models", json!({"model": "nowhere:x"})).await, &["[providers.nowhere]"]);
}

#[tokio::test]
async fn a_question_is_answered_or_fails_with_the_reason_and_a_cycle_is_refused() {
    let home = Home::with("[permissions]\nallow = [\"chats.ask\"]").await;
    let server = home.serve(&[]).await;
    let (one, two) = (server.chat().await, server.chat().await);
    let ask = |chat: &Value| Script::tool("chats.ask", json!({"id": chat, "question": "How far?"}));
    home.model.push_all([ask(&two), ask(&one), Script::reply("Halfway."), Script::reply("ok")]);
    server.say(&one, "go").await;
    assert_has(server.settled(&one).await, &["Halfway."]);
    assert_has(server.settled(&two).await, &["\"kind\":\"question\"", "neither could ever go on"]);

    let (_busy, script) = held("x");
    home.model.push_all([script, ask(&two), Script::reply("ok")]);
    server.say(&two, "work").await;
    home.model.request(4).await;
    server.say(&one, "again").await;
    server.work(&two, [1, 1, 0, 0]).await;
    server.work(&one, [1, 0, 0, 1]).await;
    assert_has(server.command(&two, "/queue rm 1").await, &["its question failed"]);
    assert_has(server.settled(&one).await, &["removed from the queue before it was answered"]);
    assert_has(server.command(&two, "/queue rm 1").await, &["may have started meanwhile"]);
}
