//! Whatever is done to a queue, each entry ends once, and those that wait start in order.

use std::collections::BTreeMap;

use perch_agent::Role;
use perch_protocol::{EntryId, EventBody};
use perch_testkit::Script;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::Fixture;

async fn play(moves: Vec<(u8, u8)>) -> (Vec<EventBody>, BTreeMap<String, EntryId>) {
    let mut f = Fixture::new("").await;
    f.model.always(|request| {
        if request.last_text().ends_with('t') {
            Script::tool("echo", json!({"text": "x"}))
        } else {
            Script::reply("ok")
        }
    });
    let mut acknowledged = BTreeMap::new();
    for (kind, number) in moves {
        let text = format!("{number}{}", if number % 2 == 0 { "t" } else { "" });
        match kind {
            0..=3 => {
                let id = if kind == 3 { f.steer(&text).await } else { f.send(&text).await };
                assert_eq!(*acknowledged.entry(text).or_insert(id.clone()), id, "one client_id is one entry");
            }
            4 => _ = f.agent.remove(&f.chat, &acknowledged.get(&text).cloned().unwrap_or_default()).await.unwrap(),
            5 => f.agent.stop(&f.chat).await.unwrap(),
            _ => {
                f.agent.shut_down().await;
                f.agent = f.another_agent(Role::Server);
                f.agent.resume().await.unwrap();
            }
        }
    }
    f.log(acknowledged.len()).await;
    assert_eq!(f.model.rejections(), Vec::<String>::new());
    (f.store.log.events(&f.chat, 0, 1000).await.unwrap().into_iter().map(|event| event.body).collect(), acknowledged)
}

proptest! {
    #![proptest_config(Config { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_acknowledged_entry_ends_once_and_in_order(moves in prop::collection::vec((0..7_u8, 0..8_u8), 1..16)) {
        let (events, acknowledged) = tokio::runtime::Runtime::new().unwrap().block_on(play(moves));
        let (mut queued, mut started, mut ended) = (Vec::new(), Vec::new(), Vec::new());
        for event in events {
            match event {
                EventBody::Queued(entry) => queued.push(entry),
                EventBody::User(entry) => {
                    prop_assert!(!ended.contains(&entry.id) && !started.contains(&entry));
                    started.push(entry);
                }
                EventBody::TurnEnded { entry, .. } => ended.push(entry),
                _ => {}
            }
        }
        prop_assert_eq!((queued.len(), ended.len()), (acknowledged.len(), acknowledged.len()));
        prop_assert!(acknowledged.values().all(|id| ended.contains(id)));
        started.retain(|entry| !entry.steer);
        queued.retain(|entry| started.contains(entry));
        prop_assert_eq!(queued, started);
    }
}
