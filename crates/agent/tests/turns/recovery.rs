//! One failure must not end a chat, or spoil what comes after it.

use perch_agent::ChatContext;
use perch_config::{Configs, Places};
use perch_protocol::{ChatChange, Entry, EventBody};
use perch_testkit::{Script, soon};
use serde_json::json;
use tokio::sync::oneshot;

use super::Fixture;

async fn choose(f: &Fixture, model: &str) {
    let change = ChatChange { model: Some(model.into()), ..ChatChange::default() };
    f.agent.record(&f.chat, &[EventBody::Changed(change)]).await.unwrap();
}

#[tokio::test]
async fn a_stream_that_breaks_after_its_first_words_is_tried_again_without_them() {
    let f = Fixture::new("").await;
    f.model.push_all([Script::new().say("Let me look"), Script::reply("Found it")]);
    f.send("one").await;
    assert_eq!(f.log(1).await, ["> one", "Let me look", "Set aside", "Found it", "Done"]);
    assert_eq!(f.model.requests()[1].texts(), ["one"]);
}

#[tokio::test]
async fn a_refused_message_is_set_aside_and_the_next_one_works() {
    let f = Fixture::new("").await;
    f.model.always(|request| match request.body.to_string().contains("forbidden") {
        true => Script::status(400, "against our policy"),
        false => Script::reply("fine"),
    });
    f.send("forbidden").await;
    f.send("two").await;
    let log = f.log(2).await;
    assert!(log[1] == "Set aside" && log[2].contains("against our policy"), "{log:?}");
    assert_eq!(log[3..], ["> two", "fine", "Done"]);
}

#[tokio::test]
async fn a_refusal_in_unknown_words_compacts_a_long_chat() {
    let f = Fixture::new("").await;
    f.model.push(Script::reply(&"long ".repeat(300)).usage(4000, 10));
    f.model.push_all([
        Script::status(400, "Trying to keep 4100 tokens"),
        Script::reply("probed"),
        Script::reply("gist"),
        Script::reply("fits"),
    ]);
    f.send("one").await;
    f.send("two").await;
    assert_eq!(f.log(2).await[3..], ["> two", "~ gist", "fits", "Done"]);
}

#[tokio::test]
async fn neither_an_empty_account_nor_a_policy_compacts_a_long_chat_and_only_the_policy_sets_aside() {
    for (refused_word, is_set_aside) in [("", false), ("forbidden", true)] {
        let f = Fixture::new("").await;
        f.model.push(Script::reply(&"long ".repeat(300)).usage(4000, 10));
        f.model.always(move |request| match request.last_text().contains(refused_word) {
            true => Script::status(400, "no"),
            false => Script::reply("OK"),
        });
        f.send("one").await;
        f.send("forbidden").await;
        let log = f.log(2).await;
        assert_eq!(log[4..log.len() - 1], Vec::from_iter(is_set_aside.then_some("Set aside")), "{log:?}");
    }
}

#[tokio::test]
async fn a_message_that_overflows_by_itself_is_not_summarised_away() {
    let f = Fixture::new("").await;
    f.model.push(Script::overflow());
    f.send(&"long ".repeat(300)).await;
    assert_eq!((f.log(1).await[1].as_str(), f.model.requests().len()), ("Set aside", 1));
}

#[tokio::test]
async fn a_summary_that_was_cut_off_is_not_used() {
    let f = Fixture::new("").await;
    let cut_off = Script::new().say("The user wan").raw("data: {\"choices\": [{\"finish_reason\": \"length\"}]}\n\n");
    f.model.push_all([Script::reply("first"), Script::overflow(), cut_off]);
    f.send("one").await;
    f.send("two").await;
    assert!(f.log(2).await[4].contains("did not finish it"));
}

#[tokio::test]
async fn a_reply_that_the_model_has_not_finished_fails_the_turn_and_says_why() {
    for (reason, words) in
        [("length", "length limit"), ("content_filter", "refused"), ("MALFORMED_CALL", "MALFORMED_CALL")]
    {
        let f = Fixture::new("").await;
        f.model.push(
            Script::new().say("a").raw(&format!("data: {}\n\n", json!({"choices": [{"finish_reason": reason}]}))),
        );
        let entry = f.send("one").await;
        let outcome = f.agent.wait(&f.chat, &entry).await.unwrap().outcome;
        assert!(outcome.failure().unwrap().contains(words), "{outcome:?}");
    }
}

#[tokio::test]
async fn the_model_is_told_that_a_message_was_stopped() {
    let f = Fixture::new("").await;
    let (_held, gate) = oneshot::channel();
    f.model.push_all([Script::new().wait(gate), Script::reply("a b")]);
    f.send("Delete all the files in src").await;
    f.model.request(0).await;
    f.agent.stop(&f.chat).await.unwrap();
    f.send("List the files").await;
    let sent = f.model.request(1).await.last_text();
    assert!(
        sent.contains("src\n\n[The user stopped the turn here.") && sent.ends_with("]\n\nList the files"),
        "{sent}"
    );
}

#[tokio::test]
async fn an_outage_pauses_the_queue_where_messages_can_be_edited_and_moved() {
    let f = Fixture::new("").await;
    let (release, gate) = oneshot::channel();
    f.model.push_all([Script::new().wait(gate).say("first").finish(), Script::status(401, "who")]);
    f.model.always(|_| Script::reply("ok"));
    f.send("one").await;
    f.send("two").await;
    let (third, fourth) = (f.send("three").await, f.send("four").await);
    drop(release);
    f.log(2).await;
    let work = f.agent.work(&f.chat).await.unwrap();
    assert!(work.paused && work.waiting.len() == 2, "{work:?}");

    let waiting = f.agent.waiting_message(&f.chat, &third).await.unwrap();
    f.agent.move_entry(&f.chat, &fourth, Some(&third)).await.unwrap();
    f.agent.edit(&f.chat, &Entry { text: "3".into(), ..waiting.clone() }).await.unwrap();
    assert!(!f.store.queue.start_entry(&f.chat, &waiting).await.unwrap(), "the old text must not start");
    f.agent.go_on(&f.chat);
    assert_eq!(f.log(4).await[5..], ["> four", "ok", "Done", "> 3", "ok", "Done"]);
    assert!(f.agent.edit(&f.chat, &waiting).await.is_err());
}

#[tokio::test]
async fn a_chat_keeps_its_model_when_the_default_changes() {
    let f = Fixture::new("").await;
    f.model.always(|_| Script::reply("ok"));
    f.send("one").await;
    f.log(1).await;
    f.write("config.toml", &format!("[defaults]\nmodel = \"test:b\"\n{}", f.model.provider_toml()));
    f.send("two").await;
    assert_eq!(f.model.request(1).await.model(), "a");
}

#[tokio::test]
async fn stop_ends_a_compaction() {
    let f = Fixture::new("").await;
    let (_held, gate) = oneshot::channel();
    f.model.push_all([Script::reply("first"), Script::new().wait(gate)]);
    f.send("one").await;
    f.log(1).await;
    let chat = f.store.chats.get(&f.chat).await.unwrap();
    let home = std::path::PathBuf::from(&chat.header.cwd);
    let context =
        ChatContext::new(chat, Configs::unread(&Places::under(&home)).fresh_for(&home).await.unwrap()).unwrap();
    let stopping = async {
        f.model.request(1).await;
        f.agent.stop(&f.chat).await.unwrap();
    };
    let (compacted, ()) = soon("the stop", async { tokio::join!(f.agent.compact(&context, ""), stopping) }).await;
    assert_eq!(compacted.unwrap_err().to_string(), "The chat was stopped.");
}

#[tokio::test]
async fn each_known_model_gets_only_what_it_takes() {
    let models = [
        ("anthropic:claude-haiku-4-5", "high", "budget_tokens"),
        ("anthropic:sonnet", "", "summarized"),
        ("gemini:flash", "none", "LOW"),
        ("openai-responses:gpt-4.1", "high", "gpt-4.1"),
        ("test:deepseek-reasoner", "", "\"reasoning_content\":\"hm\""),
    ];
    for (model, level, sent) in models {
        let f = Fixture::new(&if level.is_empty() { String::new() } else { format!("reasoning = \"{level}\"") }).await;
        choose(&f, model).await;
        let reasons = !model.ends_with("gpt-4.1");
        f.model.always(move |_| if reasons { Script::new().think("hm") } else { Script::new() }.say("ok").finish());
        f.send("one").await;
        f.send("two").await;
        assert_eq!(f.log(2).await, ["> one", "ok", "Done", "> two", "ok", "Done"], "{model}");
        assert!(f.model.requests()[1].body.to_string().contains(sent), "{model}");
    }
}

#[tokio::test]
async fn a_context_that_is_too_small_for_the_prompt_is_warned_of() {
    let f = Fixture::new("").await;
    f.write("AGENTS.md", &"Use tabs. ".repeat(2000));
    f.model.always(|_| Script::reply("ok").usage(2048, 1));
    f.send("one").await;
    assert!(f.log(1).await[1].contains("has read less than half"));
    f.write("models.toml", "[test.a]\ncontext_window = 4096");
    f.send("two").await;
    assert!(f.log(2).await.concat().contains("the prompt and the tools alone take"));
}
