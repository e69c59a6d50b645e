//! The agents whose session is found by its last words.

use std::fs;

use perch_protocol::{Outcome, Part};
use perch_transcripts::{Activity, Follower, Report, Sighting, Subject, Vendor};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{PROJECT, Player, StandIn, append, last_call, long_command, outcome, prompts};

struct Agent {
    home: TempDir,
    _process: StandIn,
    player: Player,
    follower: Follower,
}

impl Agent {
    fn start(vendor: Vendor) -> Self {
        let home = tempfile::tempdir().unwrap();
        let process = StandIn::start(home.path());
        let player = Player::of(vendor, home.path(), "first");
        Self { follower: process.follower(vendor), home, _process: process, player }
    }

    async fn read(&mut self, sighting: &Sighting) -> Option<Report> {
        self.follower.read(sighting).await.unwrap()
    }

    async fn at(&mut self, moment: &str) -> Option<Report> {
        let moment = self.player.play_to(moment);
        self.read(&sighting_at(&moment)).await
    }
}

fn sighting_at(moment: &Value) -> Sighting {
    let text = |field: &str| moment[field].as_str().unwrap().to_owned();
    let is_busy = text("title").contains("Action Required") || moment["name"] == "running";
    Sighting { cwd: PROJECT.to_owned(), title: text("title"), text: text("screen"), is_busy, is_working: false }
}

#[tokio::test]
async fn a_session_is_matched_by_its_last_words_and_let_go_when_a_new_one_begins() {
    let mut codex = Agent::start(Vendor::Codex);
    assert_eq!(codex.at("fresh").await, None);
    let answered = codex.at("answer").await.unwrap();
    assert_eq!((answered.activity, outcome(&answered)), (Activity::Resting, Some(Outcome::Done)));
    assert_eq!(prompts(&answered.conversation.events), ["Explain the cart"]);
    assert_eq!(codex.at("cleared").await, None);
}

#[tokio::test]
async fn a_dialog_that_covers_the_whole_screen_is_enough_for_a_match() {
    let mut codex = Agent::start(Vendor::Codex);
    let asking = codex.at("long").await.unwrap();
    assert_eq!((asking.activity, &asking.pending[0].subject), (Activity::Waiting, &Subject::Command(long_command())));
    assert_eq!(outcome(&codex.at("refused").await.unwrap()), Some(Outcome::Stopped));
}

#[tokio::test]
async fn an_edit_tasks_a_question_a_plan_and_a_failure_are_reported() {
    let mut codex = Agent::start(Vendor::Codex);
    assert!(codex.at("edit").await.unwrap().pending[0].subject.text().ends_with("item.price * item.count, 0);\n"));

    let built = codex.at("tasks").await.unwrap();
    assert_eq!((last_call(&built).status.as_str(), built.details.tasks.len()), ("Exit 2", 2));
    assert!(codex.at("prose").await.unwrap().question.unwrap().ends_with("once on the total?"));
    assert_eq!(codex.at("plan").await.unwrap().plan.unwrap().trim(), "# Coupons\n\n1. Add a table\n2. Check codes");

    let failed = codex.at("error").await.unwrap();
    assert_eq!(outcome(&failed), Some(Outcome::Failed { reason: "The account has no credit.".into() }));
}

#[tokio::test]
async fn of_two_sessions_in_one_folder_the_one_on_the_screen_is_taken() {
    let mut codex = Agent::start(Vendor::Codex);
    Player::of(Vendor::Codex, codex.home.path(), "other").play_to("error");
    assert_eq!(prompts(&codex.at("answer").await.unwrap().conversation.events), ["Explain the cart"]);
}

#[tokio::test]
async fn two_sessions_with_the_same_last_words_give_no_match() {
    let mut codex = Agent::start(Vendor::Codex);
    let sighting = sighting_at(&codex.player.play_to("answer"));
    let mut twin = Player::of(Vendor::Codex, codex.home.path(), "twin");
    twin.play_to("answer");
    assert_eq!(codex.read(&sighting).await, None);

    fs::remove_file(twin.file).unwrap();
    assert!(codex.read(&sighting).await.is_some());
}

#[tokio::test]
async fn a_session_of_another_folder_is_no_match() {
    let mut codex = Agent::start(Vendor::Codex);
    let sighting = sighting_at(&codex.player.play_to("answer"));
    assert_eq!(codex.read(&Sighting { cwd: "/home/user/other".into(), ..sighting }).await, None);
}

#[tokio::test]
async fn gemini_asks_is_refused_and_keeps_its_match_while_its_words_are_out_of_sight() {
    let mut gemini = Agent::start(Vendor::Gemini);
    assert_eq!(gemini.at("fresh").await, None);
    let allowed = gemini.at("approved").await.unwrap();
    assert_eq!((outcome(&allowed), last_call(&allowed).text.as_str()), (Some(Outcome::Done), "removed"));

    let asking = gemini.at("long").await.unwrap();
    assert_eq!((asking.activity, &asking.pending[0].subject), (Activity::Waiting, &Subject::Command(long_command())));
    let refused = gemini.at("refused").await.unwrap();
    assert_eq!((refused.activity, outcome(&refused)), (Activity::Resting, Some(Outcome::Stopped)));

    let edited = gemini.at("edited").await.unwrap();
    assert!(matches!(&last_call(&edited).view, Some(Part::Diff { text }) if text.starts_with("@@ -1,1 +1,1 @@\n")));
}

#[tokio::test]
async fn gemini_repeats_no_prompt_after_a_compaction_and_loses_none_to_a_failure() {
    let mut gemini = Agent::start(Vendor::Gemini);
    let failed = gemini.at("error").await.unwrap();
    let typed = "Explain the cart, Clean the build, Tidy up, Fix the total, Run the check, Build discounts, Carry on, \
        Hit the wall";
    assert_eq!(prompts(&failed.conversation.events).join(", "), typed);
    assert_eq!(outcome(&failed), Some(Outcome::Failed { reason: "The account has no credit.".into() }));
    assert_eq!((last_call(&failed).status.as_str(), failed.details.tasks.len()), ("Exit 2", 2));

    let next = gemini.player.file.with_file_name("session-next.jsonl");
    let context =
        json!({"id": "1", "timestamp": "2027-01-01T00:00:00Z", "type": "user", "content": "<session_context>"});
    append(&next, &format!("{}\n{context}\n", json!({"sessionId": "next"})));
    assert_eq!(gemini.at("cleared").await, None);
}

#[tokio::test]
async fn pi_works_is_stopped_asks_and_fails() {
    let mut pi = Agent::start(Vendor::Pi);
    assert_eq!(outcome(&pi.at("answer").await.unwrap()), Some(Outcome::Done));
    assert!(last_call(&pi.at("checked").await.unwrap()).failed);
    assert_eq!(outcome(&pi.at("running").await.unwrap()), None);
    assert_eq!(outcome(&pi.at("stopped").await.unwrap()), Some(Outcome::Stopped));
    assert!(pi.at("prose").await.unwrap().question.unwrap().ends_with("once on the total?"));

    let failed = pi.at("error").await.unwrap();
    assert_eq!(outcome(&failed), Some(Outcome::Failed { reason: "The account has no credit.".into() }));
    assert_eq!((failed.name.as_deref(), prompts(&failed.conversation.events).len()), (Some("cart work"), 6));
    assert_eq!(pi.at("cleared").await, None);
}
