use perch_protocol::{PaneState, ReadBy};
use perch_testkit::{ModelServer, PrivateTmux, Script};
use serde_json::json;
use tokio::sync::oneshot;

use crate::Watch;

fn reading(headline: &str) -> Script {
    Script::reply(&json!({"state": "running", "headline": headline, "events": ["Started the job"]}).to_string())
}

async fn watch_with(model: &ModelServer, settings: &str) -> Watch {
    Watch::start(
        PrivateTmux::new(),
        &format!("[panes]\nmodel = \"test:reader\"\n{settings}\n{}", model.provider_toml()),
    )
    .await
}

fn asking(watch: &Watch, name: &str, text: &str) -> String {
    watch.tmux.session(name, &format!("echo '{text}'; read -p 'Go on? [y/N] '"))
}

#[tokio::test]
async fn a_screen_is_redacted_read_once_and_traced() {
    let model = ModelServer::start().await;
    model.always(|_| reading("Deploying the shop"));
    let watch = watch_with(&model, "").await;
    let pane = asking(&watch, "job", "DB_PASSWORD=hunter2");
    let card = watch.card(&pane, |card| card.read_by == ReadBy::Model).await;
    assert_eq!((card.headline.as_str(), card.state), ("Deploying the shop", PaneState::Waiting));

    let sent = model.request(0).await.body.to_string();
    let trace = std::fs::read_to_string(watch.home.path().join("reader.log")).unwrap();
    assert!([sent, trace].iter().all(|text| text.contains("DB_PASSWORD=[redacted]") && !text.contains("hunter2")));
    assert_eq!((watch.panes.reader_usage().reads, watch.restart().await.panes.reader_usage().tokens), (1, 110));
}

#[tokio::test]
async fn an_excluded_pane_is_never_sent() {
    let model = ModelServer::start().await;
    model.always(|_| reading("Read"));
    let watch = watch_with(&model, "exclude = [\"bank*\"]").await;
    let by_pattern = asking(&watch, "Banking", "balance");
    let by_option = watch.tmux.session(
        "diary",
        &format!("tmux -L {} set -p @perch_private on; echo balance; read -p 'Go on? '", watch.tmux.socket()),
    );
    for pane in [by_pattern, by_option] {
        watch.card(&pane, |card| card.ask.is_some() && card.reader_note.is_some()).await;
    }
    watch.card(&asking(&watch, "open", "hello"), |card| card.read_by == ReadBy::Model).await;
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains("balance")));
}

#[tokio::test]
async fn a_read_that_hangs_times_out_and_holds_up_nothing() {
    let model = ModelServer::start().await;
    let (_hold, gate) = oneshot::channel();
    model.push(Script::new().wait(gate));
    model.always(
        |request| if request.body.to_string().contains("quick") { reading("Read") } else { Script::reply("not JSON") },
    );
    let watch = watch_with(&model, "read_timeout_secs = 2").await;
    let slow = asking(&watch, "slow", "first");
    model.request(0).await;

    watch.card(&asking(&watch, "other", "quick"), |card| card.read_by == ReadBy::Model).await;
    let card = watch.card(&slow, |card| card.reader_note.is_some()).await;
    assert_eq!(card.ask.unwrap().options.len(), 2);
    assert!(
        std::fs::read_to_string(watch.home.path().join("reader.log")).unwrap().contains("took more than 2 seconds")
    );
}

#[tokio::test]
async fn past_the_daily_budget_no_call_is_made() {
    let model = ModelServer::start().await;
    model.always(|_| reading("Read"));
    let watch = watch_with(&model, "daily_reads = 1").await;
    asking(&watch, "first", "one");
    model.request(0).await;
    let card = watch.card(&asking(&watch, "second", "two"), |card| card.ask.is_some()).await;
    assert!(card.reader_note.unwrap().reason.contains("budget") && watch.panes.reader_usage().over_budget);
    assert_eq!(model.requests().len(), 1);
}
