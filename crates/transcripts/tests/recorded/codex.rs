use std::fs;
use std::path::Path;

use perch_protocol::Outcome;
use perch_transcripts::{Activity, Follower, Report, Sighting, Subject, Vendor};
use serde_json::Value;
use tempfile::TempDir;

use crate::{PROJECT, Player, StandIn, last_call, long_command, outcome, prompts};

struct Codex {
    home: TempDir,
    _process: StandIn,
    player: Player,
    follower: Follower,
}

impl Codex {
    fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let process = StandIn::start(home.path());
        let player = session_in(home.path(), "first");
        Self { follower: process.follower(Vendor::Codex), home, _process: process, player }
    }

    async fn read(&mut self, sighting: &Sighting) -> Option<Report> {
        self.follower.read(sighting).await.unwrap()
    }

    async fn at(&mut self, moment: &str) -> Option<Report> {
        let moment = self.player.play_to(moment);
        self.read(&sighting_at(&moment)).await
    }
}

fn session_in(home: &Path, name: &str) -> Player {
    let file = home.join(format!(".codex/sessions/2026/12/30/rollout-{name}.jsonl"));
    Player { lines: include_str!("codex.jsonl").lines(), file }
}

fn sighting_at(moment: &Value) -> Sighting {
    let text = |field: &str| moment[field].as_str().unwrap().to_owned();
    let is_busy = text("title").contains("Action Required");
    Sighting { cwd: PROJECT.to_owned(), title: text("title"), text: text("screen"), is_busy }
}

#[tokio::test]
async fn a_session_is_matched_by_its_last_words_and_let_go_when_a_new_one_begins() {
    let mut codex = Codex::start();
    assert_eq!(codex.at("fresh").await, None);
    let answered = codex.at("answer").await.unwrap();
    assert_eq!((answered.activity, outcome(&answered)), (Activity::Resting, Some(Outcome::Done)));
    assert_eq!(prompts(&answered.conversation.events), ["Explain the cart"]);
    assert_eq!(codex.at("cleared").await, None);
}

#[tokio::test]
async fn a_dialog_that_covers_the_whole_screen_is_enough_for_a_match() {
    let mut codex = Codex::start();
    let asking = codex.at("long").await.unwrap();
    assert_eq!((asking.activity, &asking.pending[0].subject), (Activity::Waiting, &Subject::Command(long_command())));
    assert_eq!(outcome(&codex.at("refused").await.unwrap()), Some(Outcome::Stopped));
}

#[tokio::test]
async fn an_edit_tasks_a_question_a_plan_and_a_failure_are_reported() {
    let mut codex = Codex::start();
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
    let mut codex = Codex::start();
    session_in(codex.home.path(), "other").play_to("error");
    assert_eq!(prompts(&codex.at("answer").await.unwrap().conversation.events), ["Explain the cart"]);
}

#[tokio::test]
async fn two_sessions_with_the_same_last_words_give_no_match() {
    let mut codex = Codex::start();
    let sighting = sighting_at(&codex.player.play_to("answer"));
    let mut twin = session_in(codex.home.path(), "twin");
    twin.play_to("answer");
    assert_eq!(codex.read(&sighting).await, None);

    fs::remove_file(twin.file).unwrap();
    assert!(codex.read(&sighting).await.is_some());
}

#[tokio::test]
async fn a_session_of_another_folder_is_no_match() {
    let mut codex = Codex::start();
    let sighting = sighting_at(&codex.player.play_to("answer"));
    assert_eq!(codex.read(&Sighting { cwd: "/home/user/other".into(), ..sighting }).await, None);
}
