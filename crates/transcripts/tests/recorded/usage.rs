//! What sessions have cost, and the limits on which their turns have ended.

use std::collections::BTreeMap;
use std::sync::Arc;

use perch_protocol::{Quota, Timestamp};
use perch_transcripts::{Bookmark, Sighting, Transcript, Vendor};
use serde_json::json;

use crate::archive::Elsewhere;
use crate::{PROJECT, Player, StandIn, append, opencode, prompts};

/// The scripted model reported this for each of its replies.
const TOKENS_OF_A_REPLY: u64 = 18_520;

/// Reads a host's only transcript as an index does.
#[derive(Default)]
struct Tally {
    bookmark: Bookmark,
    said: Vec<String>,
    tokens: BTreeMap<String, (String, u64)>,
    quotas: Vec<Quota>,
}

impl Tally {
    async fn read_on(&mut self, host: &Arc<Elsewhere>) {
        let transcript = Transcript::all_on(host.clone()).await.unwrap().remove(0);
        let digest = transcript.read_on(host.clone(), self.bookmark.clone()).await.unwrap();
        self.bookmark = digest.next;
        self.said.extend(digest.said);
        self.tokens.extend(digest.spent.into_iter().map(|call| (call.key, (call.model, call.usage.total()))));
        self.quotas = digest.quotas;
    }

    fn total(&self) -> u64 {
        self.tokens.values().map(|(_, tokens)| tokens).sum()
    }
}

#[tokio::test]
async fn each_reply_is_counted_once_however_the_reading_is_cut() {
    for (vendor, model) in
        [(Vendor::Claude, "scripted"), (Vendor::Codex, "gpt-5.5"), (Vendor::Gemini, "gemini-2.5-pro")]
    {
        let host = Arc::new(Elsewhere(tempfile::tempdir().unwrap()));
        let mut player = Player::of(vendor, host.0.path(), "first");
        let mut tally = Tally::default();
        for (moment, replies) in [("answer", 1), ("approval", 1), ("approved", 3)] {
            player.play_to(moment);
            tally.read_on(&host).await;
            assert!(tally.total() >= replies * TOKENS_OF_A_REPLY, "{vendor:?} at {moment}");
        }
        assert_eq!(tally.total(), 3 * TOKENS_OF_A_REPLY, "{vendor:?}");
        assert!(tally.tokens.values().all(|(own, _)| own == model), "{:?}", tally.tokens);
        assert_eq!((tally.bookmark.cwd.as_str(), tally.said.len()), (PROJECT, 4));
    }
}

#[tokio::test]
async fn a_row_of_opencode_is_counted_when_it_is_final_and_its_file_is_left_as_it_was() {
    let host = Arc::new(Elsewhere(tempfile::tempdir().unwrap()));
    let mut player = opencode::Player::start(host.0.path()).await;
    let mut tally = Tally::default();
    player.play_to("approval").await;
    tally.read_on(&host).await;
    assert_eq!(tally.total(), TOKENS_OF_A_REPLY);

    player.play_to("approved").await;
    sqlx::Connection::close(player.database).await.unwrap();
    tally.read_on(&host).await;
    assert_eq!((tally.total(), tally.said.len()), (3 * TOKENS_OF_A_REPLY, 4));
    assert_eq!(opencode::path_in(host.0.path()).parent().unwrap().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_turn_that_ends_on_a_limit_says_when_that_lifts() {
    let sessions = [
        (Vendor::Claude, include_str!("claude-limit.jsonl"), 1_798_617_885_000),
        (Vendor::Codex, include_str!("codex-limit.jsonl"), 1_798_617_894_000),
    ];
    for (vendor, records, lifts_at) in sessions {
        let host = Arc::new(Elsewhere(tempfile::tempdir().unwrap()));
        append(&Player::of(vendor, host.0.path(), "first").file, records);
        let process = StandIn::start(host.0.path());
        let status = json!({"sessionId": "first", "cwd": PROJECT, "procStart": process.start_ticks()});
        append(&host.0.path().join(format!(".claude/sessions/{}.json", process.0.id())), &status.to_string());
        let text = "to purchase more credits or try again at 8:04 AM.".to_owned();
        let sighting = Sighting { cwd: PROJECT.to_owned(), text, ..Sighting::default() };
        let report = process.follower(vendor).read(&sighting).await.unwrap().unwrap();
        assert_eq!(report.turn.unwrap().limit_lifts_at, Some(Timestamp(lifts_at)));

        let mut tally = Tally::default();
        tally.read_on(&host).await;
        let quota = tally.quotas.iter().find(|quota| quota.window_minutes == 300).unwrap();
        assert_eq!((quota.used_percent, quota.resets_at), (100, Timestamp(lifts_at)));
    }
}

#[tokio::test]
async fn after_a_rewind_codex_keeps_the_turns_before_it_and_pays_for_them_once() {
    let host = Arc::new(Elsewhere(tempfile::tempdir().unwrap()));
    let mut old = Player::of(Vendor::Codex, host.0.path(), "1-base");
    old.play_to("answer");
    let base = json!({"thread_id": "base", "end_byte_offset": old.file.metadata().unwrap().len()});
    old.play_to("approved");

    let start = json!({"type": "session_meta", "payload": {"id": "base", "cwd": PROJECT, "history_base": base}});
    let item = json!({"type": "UserMessage", "content": [{"text": "Take another way altogether"}]});
    let prompt = json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    append(&Player::of(Vendor::Codex, host.0.path(), "2-base_next").file, &format!("{start}\n{prompt}\n"));
    let text = "Take another way altogether".to_owned();
    let sighting = Sighting { cwd: PROJECT.to_owned(), text, ..Sighting::default() };
    let process = StandIn::start(host.0.path());
    let report = process.follower(Vendor::Codex).read(&sighting).await.unwrap().unwrap();
    assert_eq!(prompts(&report.conversation.events), ["Explain the cart", "Take another way altogether"]);

    let all = Transcript::all_on(host.clone()).await.unwrap();
    let rewound = all.iter().find(|transcript| transcript.key().ends_with("_next")).unwrap();
    assert_eq!(rewound.read_on(host.clone(), Bookmark::default()).await.unwrap().spent, []);
}
