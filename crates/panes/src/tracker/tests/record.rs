use std::sync::Arc;

use perch_protocol::{AskKind, Card, Outcome, PaneState, ReadBy, Subagent, Timestamp, WorkOutcome};
use perch_transcripts::{Activity, PendingCall, Report, Subject, Turn};

use super::{Pane, agent, approval, ask_id};

impl Pane {
    fn is_told(&mut self, report: Report) -> Card {
        self.tracker.take_report(Some(Arc::new(report)), self.now);
        self.tracker.card()
    }
}

fn waiting_to_run(commands: &[&str]) -> Report {
    let call = |command: &&str| PendingCall { id: command.to_string(), subject: Subject::Command(command.to_string()) };
    Report { activity: Activity::Waiting, pending: commands.iter().map(call).collect(), ..Report::default() }
}

fn ended(outcome: Outcome) -> Report {
    let turn = Turn { number: 1, started_at: Timestamp(990_000), outcome: Some(outcome), limit_lifts_at: None };
    Report { activity: Activity::Resting, turn: Some(turn), ..Report::default() }
}

const SHOWN: &str = "rm build/assets/generated/checkout.js";

#[test]
fn an_ask_carries_the_part_of_a_command_that_is_out_of_sight_and_keeps_its_id() {
    let mut pane = Pane::new();
    let id = ask_id(pane.sees(approval(SHOWN, 0, '⠋')));
    let card = pane.is_told(waiting_to_run(&[&format!("rm -rf src; {SHOWN}")]));
    let ask = card.ask.unwrap();
    assert!(ask.subject.unwrap().contains("rm -rf src; rm build"));
    assert_eq!((ask.id, card.read_by), (id, ReadBy::Agent));
}

#[test]
fn a_dialog_that_fits_two_calls_or_none_is_left_as_the_screen_has_it() {
    for commands in [&[format!("ls; {SHOWN}"), format!("rm -rf src; {SHOWN}")][..], &["make check".to_owned()]] {
        let mut pane = Pane::new();
        pane.sees(approval(SHOWN, 0, '⠋'));
        let commands: Vec<&str> = commands.iter().map(String::as_str).collect();
        assert_eq!(pane.is_told(waiting_to_run(&commands)).ask.unwrap().subject.unwrap(), SHOWN);
    }
}

#[test]
fn a_second_call_that_looks_the_same_on_the_screen_is_another_ask() {
    let mut pane = Pane::new();
    pane.sees(approval(SHOWN, 0, '⠋'));
    let first = ask_id(pane.is_told(waiting_to_run(&[&format!("ls; {SHOWN}")])));
    assert_ne!(ask_id(pane.is_told(waiting_to_run(&[&format!("rm -rf src; {SHOWN}")]))), first);
}

#[test]
fn an_agent_whose_dialog_is_hidden_still_waits_and_offers_nothing_to_press() {
    let mut pane = Pane::new();
    pane.sees(agent("● Looking."));
    assert_eq!(pane.is_told(waiting_to_run(&[SHOWN])).state, PaneState::Running);
    let ask = pane.after(1500).sees(agent("● Looking.")).ask.unwrap();
    assert_eq!((ask.subject.as_deref(), ask.options.len(), ask.takes_text), (Some(SHOWN), 0, false));
}

#[test]
fn a_last_message_that_ends_in_a_question_waits_for_the_user() {
    let mut pane = Pane::new();
    pane.sees(agent("● Round per line?"));
    let card = pane.is_told(Report { question: Some("Round per line?".into()), ..ended(Outcome::Done) });
    let ask = card.ask.unwrap();
    assert_eq!((ask.kind, ask.prompt.as_str(), card.outcome), (AskKind::Question, "Round per line?", None));
}

#[test]
fn only_the_record_of_a_finished_turn_gives_an_outcome() {
    let mut pane = Pane::new();
    assert_eq!(pane.sees(agent("● All done.")).outcome, None);
    let failure = Outcome::Failed { reason: "No credit".into() };
    assert_eq!(pane.is_told(ended(failure)).outcome, Some(WorkOutcome::Failed));
    assert_eq!(pane.is_told(ended(Outcome::Stopped)).outcome, Some(WorkOutcome::Stopped));
    assert_eq!(pane.is_told(ended(Outcome::Done)).outcome, Some(WorkOutcome::Done));

    let mut delegated = ended(Outcome::Done);
    delegated.details.subagents.push(Subagent { name: "explorer".into(), doing: "Find the bug".into() });
    assert_eq!(pane.is_told(delegated).outcome, None);
}

#[test]
fn a_turn_that_no_look_saw_running_is_news_but_one_from_before_is_not() {
    let mut restarted = Pane::new();
    restarted.sees(agent("● Done."));
    restarted.is_told(ended(Outcome::Done));
    assert_eq!(restarted.after(10_000).sees(agent("● Done.")).unseen, None);

    let mut watched = Pane::new();
    watched.sees(agent(""));
    watched.is_told(Report { activity: Activity::Resting, ..Report::default() });
    watched.is_told(ended(Outcome::Done));
    assert_eq!(watched.after(10_000).sees(agent("")).unseen.unwrap().worked_secs, 10);
}
