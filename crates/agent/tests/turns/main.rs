#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod fixture;
mod queue;
mod recovery;

use perch_agent::{Removed, Role};
use perch_protocol::{ChatChange, Entry, EntryId, EventBody, Outcome, Reply, ToolCall};
use perch_testkit::{Script, soon};
use serde_json::json;
use tokio::sync::oneshot;

use fixture::Fixture;

#[tokio::test]
async fn a_message_sent_during_a_turn_waits_and_then_sees_its_reply() {
    let f = Fixture::new("").await;
    let (release, gate) = oneshot::channel();
    f.model.push(Script::new().say("fir").wait(gate).say("st").finish());
    f.model.push(Script::reply("second"));
    let entry = f.send("one").await;
    f.until_reply_is("fir").await;
    f.send("two").await;
    assert_eq!(f.send("one").await, entry);
    drop(release);

    assert_eq!(f.log(2).await, ["> one", "first", "Done", "> two", "second", "Done"]);
    assert_eq!(f.model.requests()[1].texts(), ["one", "first", "two"]);
}

#[tokio::test]
async fn a_steering_message_joins_at_the_next_step_and_survives_a_stop() {
    let f = Fixture::new("").await;
    let (release, gate) = oneshot::channel();
    f.model.push(Script::new().wait(gate).call("echo", json!({"text": "a"})).finish());
    f.model.push(Script::tool("hang", json!({})));
    f.model.push(Script::reply("after"));
    f.send("one").await;
    f.model.request(0).await;
    f.steer("left").await;
    drop(release);
    assert_eq!(f.model.request(1).await.texts(), ["one", "a", "left"]);
    f.until_running(1).await;
    f.steer("right").await;
    f.agent.stop(&f.chat).await.unwrap();
    assert_eq!(
        f.log(3).await,
        ["> one", "= a", "> left", "= Stopped", "Stopped", "Stopped", "> right", "after", "Done"]
    );
}

#[tokio::test]
async fn stop_keeps_the_partial_reply_and_the_waiting_message() {
    let f = Fixture::new("").await;
    let (_hold, gate) = oneshot::channel();
    f.model.push(Script::new().say("part").wait(gate));
    f.model.push(Script::reply("next"));
    f.send("one").await;
    f.send("two").await;
    f.until_reply_is("part").await;
    f.agent.stop(&f.chat).await.unwrap();
    assert_eq!(f.log(2).await, ["> one", "part", "Stopped", "> two", "next", "Done"]);
}

#[tokio::test]
async fn after_a_crash_the_cut_turn_is_marked_its_tool_does_not_run_again_and_the_queue_goes_on() {
    let f = Fixture::new("").await;
    let entry = |text: &str| Entry { id: EntryId::new(text), text: text.into(), ..Entry::default() };
    f.store.queue.enqueue(&f.chat, "1", entry("one")).await.unwrap();
    f.store.queue.start_entry(&f.chat, &entry("one")).await.unwrap();
    let calls = vec![ToolCall { id: "c".into(), name: "echo".into(), arguments: json!({"text": "ran"}) }];
    f.store.log.append(&f.chat, &[EventBody::Assistant(Reply { calls, ..Reply::default() })]).await.unwrap();
    f.store.queue.enqueue(&f.chat, "2", entry("two")).await.unwrap();
    f.model.push(Script::reply("fine"));
    f.agent.resume().await.unwrap();

    assert_eq!(f.log(2).await, ["> one", "= Cut off", "Interrupted", "> two", "fine", "Done"]);
    assert!(f.model.requests()[0].texts()[1].contains("may or may not have taken effect"));
}

#[tokio::test]
async fn a_guest_runs_its_own_entry_and_leaves_later_ones_to_the_server() {
    let f = Fixture::new("").await;
    let (release, gate) = oneshot::channel();
    f.model.push(Script::new().wait(gate).say("theirs").finish());
    f.model.push(Script::reply("ours"));
    let guest = f.another_agent(Role::Guest);
    let own = guest.send(&f.chat, "1", Entry { text: "one".into(), ..Entry::default() }).await.unwrap();
    f.model.request(0).await;
    f.send("two").await;
    drop(release);
    assert_eq!(guest.wait(&f.chat, &own).await.unwrap().reply, "theirs");
    assert_eq!(f.model.requests().len(), 1);
    guest.shut_down().await;
    assert_eq!(f.log(2).await, ["> one", "theirs", "Done", "> two", "ours", "Done"]);
}

#[tokio::test]
async fn a_fallback_names_every_failed_hop_and_never_follows_text_or_a_tool() {
    let f = Fixture::new("retries = 0\nfallback = [\"test:b\", \"test:c\"]").await;
    f.model.push_all([
        Script::status(400, "no"),
        Script::status(401, "who"),
        Script::reply("from c"),
        Script::new().say("half"),
    ]);
    f.model.push_all([Script::tool("echo", json!({"text": "ran"})), Script::status(400, "late"), Script::reply("OK")]);
    for (count, text) in (1..).zip(["one", "two", "three"]) {
        f.send(text).await;
        f.log(count).await;
    }
    let log = f.log(3).await;
    assert!(
        ["test:a failed", "400: no", "test:b failed", "401: who", "Answering with test:c"]
            .iter()
            .all(|part| log[2].contains(part)),
        "{log:?}"
    );
    let rest = [
        "from c",
        "Done",
        "> two",
        "half",
        "! test:a failed: The connection closed before the model had finished.",
        "> three",
        "= ran",
    ];
    assert_eq!(log[3..], [&rest[..], &["Set aside", "! test:a failed: The provider answered 400: late."]].concat());
}

#[tokio::test]
async fn retries_are_visible_and_end() {
    let f = Fixture::new("retries = 2").await;
    f.model.always(|_| Script::status(503, "busy"));
    f.send("one").await;
    let log = f.log(1).await;
    assert!(
        log[1].contains("Retry 1 of 2") && log[2].contains("Retry 2 of 2") && log[3].contains("503: busy"),
        "{log:?}"
    );
    assert_eq!(f.model.requests().len(), 3);
}

#[tokio::test]
async fn after_a_stop_in_mid_call_each_format_takes_the_history_of_all_the_others() {
    let f = Fixture::new("").await;
    for (turn, provider) in ["anthropic", "gemini", "openai-responses", "test", "anthropic"].into_iter().enumerate() {
        let change = ChatChange { model: Some(format!("{provider}:a")), ..ChatChange::default() };
        f.agent.record(&f.chat, &[EventBody::Changed(change)]).await.unwrap();
        f.model.push(Script::new().think("hm").call("echo", json!({"text": "x"})).finish());
        f.model.push(
            Script::new().think("so").call("hang", json!({})).call("hang", json!({})).call("echo", json!({})).finish(),
        );
        f.send(&format!("turn {turn}")).await;
        f.until_running(2).await;
        f.agent.stop(&f.chat).await.unwrap();
        assert!(f.log(turn + 1).await.ends_with(&["= Stopped", "= Stopped", "= Not run", "Stopped"].map(String::from)));
    }
    assert_eq!(f.model.rejections(), Vec::<String>::new());
}

#[tokio::test]
async fn compaction_near_the_window_only_appends_and_the_waiting_message_still_runs() {
    let f = Fixture::new("").await;
    f.write("models.toml", "[test.a]\ncontext_window = 1000");
    f.model.push(Script::reply(&"long ".repeat(300)).usage(850, 10));
    f.model.push_all([Script::reply("the gist"), Script::reply("second"), Script::reply("third")]);
    for text in ["one", "two", "three"] {
        f.send(text).await;
    }
    assert_eq!(f.log(3).await[2..], ["Done", "> two", "~ the gist", "second", "Done", "> three", "third", "Done"]);
    let sent = f.model.requests()[2].texts();
    assert!(
        sent.len() == 1 && sent[0].contains("the gist") && sent[0].ends_with("two") && !sent[0].contains("long"),
        "{sent:?}"
    );
}

#[tokio::test]
async fn an_overflow_compacts_and_tries_again_with_signed_thinking_left_out() {
    let f = Fixture::new("").await;
    f.agent
        .record(
            &f.chat,
            &[EventBody::Changed(ChatChange { model: Some("anthropic:a".into()), ..ChatChange::default() })],
        )
        .await
        .unwrap();
    f.model.push(Script::new().think("hm").call("echo", json!({"text": "kept"})).finish());
    f.model.push_all([Script::overflow(), Script::reply("the gist"), Script::reply("fits")]);
    f.send(&"many words ".repeat(100)).await;
    assert_eq!(f.log(1).await[1..], ["= kept", "~ the gist", "fits", "Done"]);
    assert_eq!((f.model.requests()[3].last_text().as_str(), f.model.rejections().len()), ("kept", 0));
}

#[tokio::test]
async fn the_best_notes_are_injected_once_within_the_budget_and_recorded() {
    let f = Fixture::new("[memory]\nbudget_tokens = 20").await;
    f.store.memory.save("default", "retries", "Webhooks retry five times.").await.unwrap();
    f.store.memory.save("default", "long", &"webhooks and much more ".repeat(50)).await.unwrap();
    f.store.memory.save("reviewer", "theirs", "Webhooks retry never.").await.unwrap();
    f.write("AGENTS.md", "Use tabs.");
    f.model.always(|_| Script::reply("ok"));
    f.send("Why do webhooks retry?").await;
    f.log(1).await;
    let events = f.store.log.events(&f.chat, 0, 99).await.unwrap();
    let Some(EventBody::Memory { count: 1, top_score, refs, full_text }) =
        events.into_iter().map(|event| event.body).find(|body| matches!(body, EventBody::Memory { .. }))
    else {
        panic!("no memory of one note")
    };
    let request = f.model.request(0).await;
    assert!(
        top_score > 0.0
            && refs == ["retries"]
            && request.last_text().ends_with(&full_text)
            && request.system().contains("Use tabs.")
    );
    f.send("And the five retries?").await;
    assert_eq!(f.model.request(1).await.texts().concat().matches("retry five times").count(), 1);
}

#[tokio::test]
async fn an_entry_that_has_started_cannot_be_removed_and_says_so() {
    let f = Fixture::new("").await;
    f.model.push(Script::tool("hang", json!({})));
    let (first, second) = (f.send("one").await, f.send("two").await);
    f.until_running(1).await;
    assert_eq!(f.agent.remove(&f.chat, &first).await.unwrap(), Removed::Started);
    assert!(matches!(f.agent.remove(&f.chat, &second).await.unwrap(), Removed::Taken(entry) if entry.text == "two"));
    assert_eq!(soon("its end", f.agent.wait(&f.chat, &second)).await.unwrap().outcome, Outcome::Withdrawn);
    assert_eq!(f.agent.remove(&f.chat, &second).await.unwrap(), Removed::Gone);
}

#[tokio::test]
async fn bad_calls_are_answered_and_an_endless_turn_ends() {
    let f = Fixture::new("max_steps = 2").await;
    f.model.always(|_| Script::new().call("missing", json!({})).call("echo", json!("{broken")).finish());
    f.send("one").await;
    let log = f.log(1).await;
    assert!(log[1..3] == ["= Unknown", "= Failed"] && log[5].contains("limit of 2 steps"), "{log:?}");
}
