mod record;
mod stopped;

use std::time::Duration;

use perch_protocol::{Card, Effect, NoteBody, ReadBy, WaitingOn};
use perch_screen::{Blocked, Cursor, Facts, ProcessFacts, Tty};
use serde_json::{Value, json};

use super::*;

const RULE: &str = "────────────────────────────────────────";

struct Pane {
    tracker: Tracker,
    now: Timestamp,
    access: Access,
}

impl Pane {
    fn new() -> Self {
        Self::restored(Saved::default(), "first")
    }

    fn restored(saved: Saved, salt: &str) -> Self {
        Self { tracker: Tracker::new(salt.into(), saved, &[]), now: Timestamp(1_000_000), access: Access::Allowed }
    }

    fn after(&mut self, ms: u64) -> &mut Self {
        self.now = self.now + Duration::from_millis(ms);
        self
    }

    fn sees(&mut self, look: Look) -> Card {
        self.tracker.observe(look, self.access, self.now);
        self.tracker.card()
    }

    fn reads(&mut self, answer: Value) -> Card {
        let (_, _, ticket) = self.tracker.begin_read(self.now);
        self.tracker.finish_read(ticket, serde_json::from_value(answer).map_err(ReadError::Malformed), self.now);
        self.tracker.card()
    }

    fn wants_read(&self) -> bool {
        self.tracker.wants().is_some_and(|(_, want)| want == Want::Read)
    }

    fn notes(&mut self) -> Vec<NoteBody> {
        self.tracker.take_notes().into_iter().map(|note| note.body).collect()
    }
}

fn running(command: &str, capture: &str) -> Look {
    let process =
        ProcessFacts { foreground: command.split_whitespace().map(Into::into).collect(), ..ProcessFacts::default() };
    Look { facts: Facts { cols: Some(60), process, ..Facts::default() }, capture: capture.into(), ..Look::default() }
}

/// An agent that nobody has heard of, with `body` above its input box.
fn agent(body: &str) -> Look {
    running("novel", &format!("{body}\n\n{RULE}\n> \n{RULE}\n  ready"))
}

fn approval(command: &str, cursor: usize, spinner: char) -> Look {
    let [one, two] = [0, 1].map(|row| if row == cursor { '❯' } else { ' ' });
    running(
        "novel",
        &format!(
            "{spinner} Pondering…\n{RULE}\n {command}\n\n Go on?\n {one} 1. Yes\n {two} 2. Yes, just so\n\n enter picks"
        ),
    )
}

fn in_line_mode(command: &str, capture: &str, blocked: Blocked) -> Look {
    let mut look = running(command, capture);
    look.facts.process.tty = Some(Tty { echo: true, line_mode: true });
    look.facts.process.blocked = blocked;
    let last = capture.lines().last().unwrap();
    look.facts.cursor = Some(Cursor { col: last.len(), row: capture.lines().count() - 1, visible: true });
    look
}

fn shell(report: &str) -> Look {
    let mut look = running("bash", "$ ");
    look.info.exit_report = report.into();
    look
}

fn ask_id(card: Card) -> AskId {
    card.ask.expect("an ask").id
}

#[test]
fn an_ask_keeps_its_id_while_cursor_and_spinner_move_and_through_a_read() {
    let mut pane = Pane::new();
    let id = ask_id(pane.sees(approval("rm a", 0, '⠋')));
    let moved = pane.after(100).sees(approval("rm a", 1, '⠙')).ask.unwrap();
    assert_eq!((&moved.id, moved.selected), (&id, Some(1)));

    let options = json!([{"label": "Yes, just so", "effect": "standing"}, {"label": "Yes", "effect": "refuse"}]);
    let question = json!({"kind": "approval", "prompt": "Go on?", "options": options});
    let read = pane.reads(json!({"state": "waiting_user", "headline": "Cleaning", "question": question})).ask.unwrap();
    let options: Vec<_> = read.options.iter().map(|option| (option.label.as_str(), option.effect)).collect();
    assert_eq!((read.id, options), (id, vec![("Yes", Effect::Once), ("Yes, just so", Effect::Standing)]));
}

#[test]
fn another_command_or_a_second_asking_is_another_ask() {
    let mut pane = Pane::new();
    let first = ask_id(pane.sees(approval("sleep 1s", 0, '⠋')));
    let second = ask_id(pane.sees(approval("sleep 9s", 0, '⠋')));
    pane.sees(agent("● Done."));
    let third = ask_id(pane.sees(approval("sleep 9s", 0, '⠋')));
    assert!(first != second && second != third && first != third);
}

#[test]
fn no_part_of_a_command_hides_behind_box_drawing() {
    for command in ["ls  │ ; rm -rf a", "⠋ ; rm -rf a…"] {
        assert_eq!(Pane::new().sees(approval(command, 0, '⠋')).ask.unwrap().subject.unwrap(), command);
    }
}

#[test]
fn a_restart_keeps_an_open_ask_and_does_not_revive_an_answered_one() {
    let mut pane = Pane::new();
    let id = ask_id(pane.sees(approval("rm a", 0, '⠋')));
    assert_eq!(ask_id(Pane::restored(pane.tracker.saved(), "second").sees(approval("rm a", 0, '⠋'))), id);
    pane.tracker.begin_answer();
    assert_ne!(ask_id(Pane::restored(pane.tracker.saved(), "third").sees(approval("rm a", 0, '⠋'))), id);
}

#[test]
fn a_dialog_that_outlives_its_answer_comes_back_later_as_a_new_ask() {
    let mut pane = Pane::new();
    let id = ask_id(pane.sees(approval("rm a", 0, '⠋')));
    pane.tracker.begin_answer();
    pane.tracker.finish_answer(true, pane.now);
    assert_eq!(pane.after(1000).sees(approval("rm a", 0, '⠋')).ask, None);
    assert_ne!(ask_id(pane.after(2000).sees(approval("rm a", 0, '⠋'))), id);
}

#[test]
fn spinners_clocks_counters_and_drafts_cause_no_read() {
    let mut pane = Pane::new();
    pane.sees(agent("● Testing, 3 of 90 at 10:41\n⠋ Pondering… (1s · 431 tokens)"));
    pane.reads(json!({"state": "running", "headline": "Testing"}));
    let mut later = agent("● Testing, 57 of 90 at 10:52\n⠙ Musing… (11m 3s · 44.7k tokens)");
    later.capture = later.capture.replace("> ", "> half a thought");
    let card = pane.after(600_000).sees(later);
    assert!(!pane.wants_read());
    assert_eq!((card.details.tokens.as_deref(), card.draft.as_deref()), (Some("44.7k"), Some("half a thought")));

    pane.sees(agent("● Now the docs\n⠋ Pondering…"));
    assert!(pane.wants_read());
}

#[test]
fn only_the_model_sees_a_question_in_prose_and_it_closes_with_the_screen() {
    let mut pane = Pane::new();
    assert_eq!(pane.sees(agent("● Tabs or spaces?\n  1. Tabs\n  2. Spaces")).state, PaneState::Idle);
    let question = json!({"kind": "choice", "prompt": "Tabs or spaces?", "options": [{"label": "Tabs", "key": "1"}]});
    let card = pane.reads(json!({"state": "waiting_user", "headline": "Formatting", "question": question}));
    let ask = card.ask.unwrap();
    assert_eq!((card.waiting_on, ask.kind, ask.options.len()), (Some(WaitingOn::User), AskKind::Question, 0));

    let card = pane.sees(agent("> Tabs\n⠋ Pondering…"));
    assert_eq!((card.state, card.ask, card.headline.as_str()), (PaneState::Running, None, "Formatting"));
}

#[test]
fn process_facts_and_a_plain_dialog_beat_a_lying_model() {
    let mut pane = Pane::new();
    pane.sees(in_line_mode("python3 job.py", "Is the cache warm?", Blocked::Sleeping));
    let question = json!({"kind": "question", "prompt": "Is the cache warm?"});
    assert_eq!(
        pane.reads(json!({"state": "waiting_user", "headline": "x", "question": question})).state,
        PaneState::Running
    );

    pane.sees(approval("rm a", 0, '⠋'));
    assert!(pane.reads(json!({"state": "idle", "headline": "x"})).ask.is_some());
}

#[test]
fn a_failed_read_keeps_the_card_and_its_buttons_and_tells_its_age() {
    let mut pane = Pane::new();
    pane.sees(agent("● Working on it"));
    pane.reads(json!({"state": "idle", "headline": "Fixing totals"}));
    let read_at = pane.now;
    pane.after(5000).sees(approval("rm a", 0, '⠋'));
    let card = pane.reads(json!({"state": "confused"}));
    assert_eq!((card.headline.as_str(), card.ask.unwrap().options.len()), ("Fixing totals", 2));
    assert_eq!(card.reader_note.unwrap().read_at, Some(read_at));
}

#[test]
fn past_the_budget_shape_takes_over_and_says_so() {
    let mut pane = Pane::new();
    pane.sees(agent("● Working on it"));
    assert_eq!(pane.reads(json!({"state": "idle", "headline": "Fixing totals"})).read_by, ReadBy::Model);
    pane.access = Access::OverBudget { until: Timestamp(i64::MAX) };
    let card = pane.sees(agent("● More"));
    assert!(card.read_by == ReadBy::Shape && card.reader_note.unwrap().reason.contains("budget") && !pane.wants_read());
}

#[test]
fn a_secret_prompt_goes_to_no_model() {
    let mut pane = Pane::new();
    let card = pane.sees(in_line_mode("login", "API key: abc", Blocked::ReadingTerminal));
    assert!(card.ask.unwrap().kind == AskKind::Secret && !pane.wants_read());
}

#[test]
fn events_are_logged_once_fed_back_and_summarised_after_a_minute_of_rest() {
    let mut pane = Pane::new();
    pane.sees(agent("● One"));
    pane.reads(json!({"state": "idle", "headline": "x", "events": ["Read the cart", "Fixed it"]}));
    assert!(pane.tracker.begin_read(pane.now).0.contains("- Fixed it"));
    pane.after(1000).reads(json!({"state": "idle", "headline": "x", "events": ["fixed it.", "Ran the tests"]}));
    assert_eq!(pane.notes().len(), 3);

    assert_eq!(pane.tracker.wants(), Some((pane.now + Duration::from_secs(60), Want::Summary)));
    let burst = pane.tracker.begin_summary().unwrap();
    pane.tracker.finish_summary(&burst, "Fixed the cart", pane.now);
    let summary =
        NoteBody::Summary { from: Timestamp(1_000_000), to: pane.now, text: "Fixed the cart".into(), count: 3 };
    assert_eq!((pane.notes(), pane.tracker.wants()), (vec![summary], None));
}

#[test]
fn a_turn_spans_its_questions_and_blinks_and_ends_unseen() {
    let mut pane = Pane::new();
    let busy = || agent("> Fix the total\n\n⠋ Testing… (4s · 1.2k tokens)");
    pane.sees(busy());
    pane.after(1000).sees(approval("rm a", 0, '⠋'));
    pane.after(1000).sees(agent("● Hm"));
    pane.after(200).sees(busy());
    assert_eq!(pane.after(2800).sees(agent("● Fixed.")).unseen, None);
    let card = pane.after(1000).sees(agent("● Fixed."));

    assert_eq!((card.unseen.unwrap().worked_secs, card.details.last_message.as_deref()), (5, Some("Fixed.")));
    let turns: Vec<_> = pane.notes().into_iter().filter(|note| matches!(note, NoteBody::Turn { .. })).collect();
    assert_eq!(
        turns,
        [NoteBody::Turn {
            text: "Fix the total".into(),
            verb: Some("Testing".into()),
            secs: 5,
            outcome: None,
            tokens: Some("1.2k".into())
        }]
    );
}

#[test]
fn an_exit_status_is_reported_or_absent_but_never_guessed() {
    let mut pane = Pane::new();
    let make = |report: &str| Look {
        info: shell(report).info,
        ..in_line_mode("make test", "error: 1 failed", Blocked::Elsewhere)
    };
    pane.sees(shell("1 0 ls"));
    assert_eq!(pane.sees(make("1 0 ls")).headline, "make test");
    let command = pane.after(3000).sees(shell("1 0 ls")).command.unwrap();
    assert_eq!((command.finished, command.ran_secs, command.exit_status), (true, Some(3), None));

    pane.sees(make("1 0 ls"));
    assert_eq!(pane.sees(shell("2 2 make test")).headline, "make test failed with status 2");
}

#[test]
fn an_agent_keeps_its_name_for_eight_seconds_where_processes_cannot_be_seen() {
    let blind = |command: &str| {
        let mut look = running("", "output");
        look.facts.command = command.into();
        look
    };
    let mut pane = Pane::new();
    assert_eq!(pane.sees(blind("aider")).tool, "aider");
    assert_eq!(pane.tracker.next_change(pane.now), None);
    assert_eq!(pane.after(60_000).sees(blind("bash")).tool, "aider");
    assert_eq!(pane.after(7900).sees(blind("bash")).tool, "aider");
    assert_eq!(pane.after(100).sees(blind("bash")).tool, "shell");

    pane.sees(running("aider", "output"));
    assert_eq!(pane.sees(shell("")).tool, "shell");
}

#[test]
fn behind_a_relay_an_agent_and_the_shell_that_it_leaves_are_two_programs() {
    let behind_ssh = |capture: &str| running("ssh build", capture);
    let mut pane = Pane::new();
    let at_work = pane.sees(behind_ssh(&agent("Hello").capture));
    assert_eq!(pane.sees(behind_ssh("redrawing")).program, at_work.program);
    let ended = pane.sees(behind_ssh("Goodbye\ndev@build:~$ "));
    assert!(at_work.is_agent() && !ended.is_agent() && ended.program != at_work.program);
}

#[test]
fn a_restart_keeps_a_cards_age_and_headline_unless_the_pane_has_worked_since() {
    let mut pane = Pane::new();
    pane.sees(agent("> Mend the cart's total\n\n● Mended."));
    pane.after(10_000).sees(agent("● Mended."));
    let before = pane.after(50_000).sees(agent("● Mended."));
    assert_eq!(before.headline, "Mend the cart's total");

    let restart = |look| Pane::restored(pane.tracker.saved(), "second").after(90_000).sees(look);
    let same = restart(agent("● Mended."));
    assert_eq!((same.since, same.headline), (before.since, before.headline));
    assert_ne!(restart(agent("● Tested too.")).since, before.since);
}
