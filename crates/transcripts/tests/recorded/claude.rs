use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use perch_host::LocalHost;
use perch_protocol::{Outcome, Part, TaskStatus};
use perch_transcripts::{Activity, Follower, Report, Sighting, Subject, Vendor};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{PROJECT, Player, StandIn, append, last_call, long_command, outcome, prompts};

struct Claude {
    home: TempDir,
    process: StandIn,
    player: Player,
    follower: Follower,
}

impl Claude {
    fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let process = StandIn::start(home.path());
        let player = Player::of(Vendor::Claude, home.path(), "first");
        Self { follower: process.follower(Vendor::Claude), home, process, player }
    }

    fn status_file(&self) -> PathBuf {
        self.home.path().join(format!(".claude/sessions/{}.json", self.process.0.id()))
    }

    fn set_status(&self, fields: &Value) {
        let mut status = json!({"sessionId": "first", "cwd": PROJECT, "procStart": self.process.start_ticks()});
        status.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        fs::create_dir_all(self.status_file().parent().unwrap()).unwrap();
        fs::write(self.status_file(), status.to_string()).unwrap();
    }

    fn record(&self, record: &Value) {
        append(&self.player.file, &format!("{record}\n"));
    }

    async fn read(&mut self) -> Option<Report> {
        self.follower.read(&Sighting::default()).await.unwrap()
    }

    async fn at(&mut self, moment: &str) -> Report {
        let moment = self.player.play_to(moment);
        self.set_status(&moment["status"]);
        self.read().await.unwrap()
    }
}

fn prompt(text: &str) -> Value {
    json!({"type": "user", "origin": {"kind": "human"}, "message": {"content": text}})
}

#[tokio::test]
async fn a_session_is_known_before_its_first_prompt_and_is_followed_from_there() {
    let mut claude = Claude::start();
    let fresh = claude.at("fresh").await;
    assert_eq!((fresh.activity, fresh.turn, fresh.name), (Activity::Resting, None, None));

    let answered = claude.at("answer").await;
    assert_eq!(outcome(&answered), Some(Outcome::Done));
    assert_eq!(answered.task.unwrap(), "Explain the cart");
    assert!(answered.details.last_message.unwrap().starts_with("# The cart\n\nIt **adds** prices."));
    assert_eq!(answered.question, None);
}

#[tokio::test]
async fn a_paste_loses_its_tags_and_a_failed_check_is_no_new_task() {
    let mut claude = Claude::start();
    claude.at("answer").await;
    let check = format!("{} `make test` ends with status 2.\n> It is off", perch_protocol::follow_up::CHECK);
    for pasted in ["Round the total\nand the tax", &check] {
        claude.record(&prompt(&format!("<pasted_content id=\"7043\">\n{pasted}\n</pasted_content id=\"7043\">")));
        assert_eq!(claude.read().await.unwrap().task.unwrap(), "Round the total and the tax");
    }
}

#[tokio::test]
async fn a_call_is_pending_whole_until_it_is_allowed_or_refused() {
    let mut claude = Claude::start();
    let allowed = claude.at("approved").await;
    assert_eq!((allowed.pending.len(), last_call(&allowed).text.as_str()), (0, "removed"));

    let asking = claude.at("long").await;
    assert_eq!((asking.activity, outcome(&asking)), (Activity::Waiting, None));
    assert_eq!(asking.pending[0].subject, Subject::Command(long_command()));

    let refused = claude.at("refused").await;
    assert_eq!((outcome(&refused), last_call(&refused).status.as_str()), (Some(Outcome::Stopped), "Refused"));
    assert_eq!(refused.pending, []);
}

#[tokio::test]
async fn an_edit_and_a_plan_can_be_read_before_they_are_approved() {
    let mut claude = Claude::start();
    let edit = claude.at("edit").await.pending[0].subject.text();
    assert!(edit.starts_with("/home/user/shop/src/cart.js\n-export const total"), "{edit}");
    assert!(edit.ends_with("item.price * item.count, 0);\n"), "{edit}");

    let edited = claude.at("edited").await;
    assert!(matches!(&last_call(&edited).view, Some(Part::Diff { text }) if text.starts_with("@@ -1,1 +1,1 @@\n")));

    let planning = claude.at("plan").await;
    assert_eq!(planning.pending[0].subject, Subject::Plan("# Coupons\n\n1. Add a table\n2. Check codes".into()));
    assert_eq!(planning.name.unwrap(), "cart work");
}

#[tokio::test]
async fn tasks_a_closing_question_and_a_failure_are_reported() {
    let mut claude = Claude::start();
    let tasks = claude.at("tasks").await.details.tasks;
    let tasks: Vec<_> = tasks.iter().map(|task| (task.text.as_str(), task.status)).collect();
    assert_eq!(tasks, [("Add the model", TaskStatus::Done), ("Add tests", TaskStatus::Todo)]);

    assert_eq!(claude.at("prose").await.question.unwrap(), "Should prices be rounded per line or once on the total?");

    let failed = claude.at("error").await;
    assert_eq!(outcome(&failed), Some(Outcome::Failed { reason: "API Error: 400 The account has no credit.".into() }));
}

#[tokio::test]
async fn a_subagents_call_is_pending_in_its_parents_pane() {
    let mut claude = Claude::start();
    let child = claude.player.file.with_extension("").join("subagents/agent-1.jsonl");
    append(&child, include_str!("claude-child.jsonl"));
    let asking = claude.at("child").await;
    assert_eq!(asking.details.subagents[0].doing, "Find the bug");
    assert_eq!(asking.pending[0].subject, Subject::Command("touch child-file".into()));
    assert_eq!(claude.at("child-done").await.details.subagents, []);
}

#[tokio::test]
async fn only_what_the_user_typed_is_a_prompt_also_after_a_compaction() {
    let report = Claude::start().at("error").await;
    let typed = "Explain the cart, Clean the build, Tidy up, Fix the total, Run the check, Build discounts, \
        Add rounding, Store the orders, Delegate the search, Plan coupons, Carry on, Hit the wall";
    assert_eq!(prompts(&report.conversation.events).join(", "), typed);
}

#[tokio::test]
async fn a_rewind_drops_the_turns_that_were_gone_back_over() {
    let mut claude = Claude::start();
    claude.at("answer").await;
    let written = fs::read_to_string(&claude.player.file).unwrap();
    let last: Value = serde_json::from_str(written.lines().last().unwrap()).unwrap();
    claude.at("edited").await;

    let mut next = prompt("Start over");
    next["parentUuid"] = last["uuid"].clone();
    claude.record(&next);
    assert_eq!(prompts(&claude.read().await.unwrap().conversation.events), ["Explain the cart", "Start over"]);
}

#[tokio::test]
async fn clearing_and_resuming_change_the_conversation() {
    let mut claude = Claude::start();
    let first = claude.at("answer").await;
    claude.set_status(&json!({"sessionId": "second"}));
    assert_eq!(claude.read().await.unwrap().conversation.events, []);

    claude.set_status(&json!({"cwd": "/home/user/elsewhere"}));
    assert_eq!(claude.read().await.unwrap().conversation, first.conversation);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_status_of_an_earlier_process_with_the_same_id_is_not_believed() {
    let mut claude = Claude::start();
    claude.at("answer").await;
    claude.set_status(&json!({"procStart": "1"}));
    assert_eq!(claude.read().await, None);
}

#[tokio::test]
async fn a_status_that_is_not_the_panes_or_not_understood_gives_no_report() {
    let mut claude = Claude::start();
    claude.at("answer").await;
    for fields in [json!({"entrypoint": "sdk-cli"}), json!({"sessionId": "../first"}), json!({"sessionId": 7})] {
        claude.set_status(&fields);
        assert_eq!(claude.read().await, None, "{fields}");
    }
}

#[tokio::test]
async fn a_half_written_line_waits_for_its_end_and_an_unknown_one_is_skipped() {
    let mut claude = Claude::start();
    claude.at("answer").await;
    let line = prompt("Größe prüfen").to_string();
    let (start, end) = line.split_at(line.len() / 2);
    append(&claude.player.file, &format!("{{\"type\":\"novel\"}}\nnot JSON\n{start}"));
    assert_eq!(prompts(&claude.read().await.unwrap().conversation.events), ["Explain the cart"]);

    append(&claude.player.file, &format!("{end}\r\n"));
    assert_eq!(prompts(&claude.read().await.unwrap().conversation.events), ["Explain the cart", "Größe prüfen"]);
}

#[tokio::test]
async fn paging_back_through_a_long_session_gives_every_prompt_once() {
    let mut claude = Claude::start();
    claude.at("fresh").await;
    let typed: Vec<String> = (0..400).map(|number| format!("Prompt {number}")).collect();
    for text in &typed {
        claude.record(&prompt(text));
        claude.record(&json!({"type": "api-request", "body": "x".repeat(8000)}));
    }

    let conversation = claude.read().await.unwrap().conversation;
    let mut page = conversation.latest();
    let mut events = page.events;
    while page.has_earlier {
        page = conversation.before(events[0].seq, Arc::new(LocalHost)).await.unwrap();
        events = [page.events, events].concat();
    }
    assert_eq!(prompts(&events), typed);
}
