#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use perch_agent::Agent;
use perch_config::Places;
use perch_protocol::{EntryId, EventBody, Outcome, SessionId};
use perch_store::Store;
use perch_testkit::{ModelServer, Script, soon};
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::oneshot;

struct Fixture {
    agent: Agent,
    store: Store,
    model: ModelServer,
    chat: SessionId,
    home: TempDir,
}

impl Fixture {
    async fn new(defaults: &str) -> Self {
        let (home, model) = (tempfile::tempdir().unwrap(), ModelServer::start().await);
        std::fs::write(home.path().join("config.toml"), format!("[defaults]\n{defaults}\n{}", model.provider_toml()))
            .unwrap();
        let store = Store::open(home.path()).await.unwrap();
        let agent = Agent::new(store.clone(), Places::under(home.path()), Default::default());
        let chat = agent.create("/", None).await.unwrap();
        Self { agent, store, model, chat, home }
    }

    fn second_agent(&self) -> Agent {
        Agent::new(self.store.clone(), Places::under(self.home.path()), Default::default())
    }

    async fn send(&self, text: &str) -> EntryId {
        self.agent.send(&self.chat, text, text).await.unwrap()
    }

    async fn until_reply_is(&self, text: &str) {
        soon(text, self.agent.subscribe(&self.chat).live.wait_for(|live| live.reply == text)).await.unwrap();
    }

    /// The log without `queued` events, once `turns` turns have ended.
    async fn log(&self, turns: usize) -> Vec<String> {
        let mut subscription = self.agent.subscribe(&self.chat);
        loop {
            let events = self.store.events(&self.chat, 0, 100).await.unwrap();
            assert!(events.iter().zip(1..).all(|(event, seq)| event.seq == seq));
            if events.iter().filter(|event| matches!(event.body, EventBody::TurnEnded { .. })).count() >= turns {
                return events.into_iter().filter_map(|event| describe(event.body)).collect();
            }
            soon("the turn to end", subscription.live.changed()).await.unwrap();
        }
    }
}

fn describe(body: EventBody) -> Option<String> {
    Some(match body {
        EventBody::Queued { .. } => return None,
        EventBody::User { text, .. } => format!("> {text}"),
        EventBody::Assistant { text, .. } => text,
        EventBody::Warning { text } | EventBody::TurnEnded { outcome: Outcome::Failed { reason: text }, .. } => {
            format!("! {text}")
        }
        EventBody::TurnEnded { outcome, .. } => format!("{outcome:?}"),
    })
}

const ONE_MODEL: &str = "model = \"test:a\"";

#[tokio::test]
async fn a_message_sent_during_a_turn_waits_and_then_sees_its_reply() {
    let f = Fixture::new(ONE_MODEL).await;
    let (release, gate) = oneshot::channel();
    f.model.push(Script::new().say("fir").wait(gate).say("st").finish());
    f.model.push(Script::reply("second"));
    let entry = f.send("one").await;
    f.until_reply_is("fir").await;
    f.send("two").await;
    assert_eq!(f.send("one").await, entry);
    drop(release);

    assert_eq!(f.log(2).await, ["> one", "first", "Done", "> two", "second", "Done"]);
    let messages = &f.model.requests()[1].body["messages"];
    assert_eq!(messages[2], json!({"role": "assistant", "content": "first"}));
}

#[tokio::test]
async fn stop_keeps_the_partial_reply_and_the_waiting_message() {
    let f = Fixture::new(ONE_MODEL).await;
    let (_hold, gate) = oneshot::channel();
    f.model.push(Script::new().say("part").wait(gate));
    f.model.push(Script::reply("next"));
    f.send("one").await;
    f.send("two").await;
    f.until_reply_is("part").await;
    f.agent.stop(&f.chat);
    assert_eq!(f.log(2).await, ["> one", "part", "Stopped", "> two", "next", "Done"]);
}

#[tokio::test]
async fn after_a_crash_the_cut_turn_is_marked_and_the_queue_goes_on() {
    let f = Fixture::new(ONE_MODEL).await;
    let cut = f.store.enqueue(&f.chat, EntryId::new("1"), "1", "one").await.unwrap();
    f.store.append(&f.chat, &[EventBody::User { entry: cut, text: "one".into() }]).await.unwrap();
    f.store.enqueue(&f.chat, EntryId::new("2"), "2", "two").await.unwrap();
    f.model.push(Script::reply("both"));
    f.agent.resume().await.unwrap();

    assert_eq!(f.log(2).await, ["> one", "Interrupted", "> two", "both", "Done"]);
    assert_eq!(f.model.requests()[0].body["messages"][1], json!({"role": "user", "content": "one\n\ntwo"}));
}

#[tokio::test]
async fn a_turn_that_another_process_runs_is_left_alone() {
    let f = Fixture::new(ONE_MODEL).await;
    let (release, gate) = oneshot::channel();
    f.model.push(Script::new().wait(gate).say("theirs").finish());
    f.model.push(Script::reply("ours"));
    let other = f.second_agent();
    other.send(&f.chat, "1", "one").await.unwrap();
    f.model.request(0).await;
    f.agent.resume().await.unwrap();
    drop(release);
    f.log(1).await;
    f.send("two").await;
    perch_testkit::eventually("both turns", async || (!f.store.session(&f.chat).await.unwrap().running).then_some(()))
        .await;
    assert_eq!(f.log(2).await, ["> one", "theirs", "Done", "> two", "ours", "Done"]);
}

#[tokio::test]
async fn a_fallback_takes_over_only_if_nothing_was_produced() {
    let f = Fixture::new("model = \"test:a\"\nfallback = [\"test:b\"]").await;
    f.model.push(Script::status(400, "no"));
    f.model.push(Script::reply("from b"));
    f.model.push(Script::new().say("half"));
    f.send("one").await;
    f.send("two").await;
    assert_eq!(
        f.log(2).await,
        [
            "> one",
            "! Model fallback. test:a failed: The provider answered 400: no. Trying test:b.",
            "from b",
            "Done",
            "> two",
            "half",
            "! The connection closed before the model had finished.",
        ]
    );
}

#[tokio::test]
async fn without_a_model_the_turn_says_how_to_add_one() {
    let f = Fixture::new("").await;
    f.send("one").await;
    assert!(f.log(1).await[1].starts_with("! No model is set."));
}
