//! Holds the reader to its score on the project's recorded screens.

use std::path::Path;

use perch_protocol::{AskKind, Effect, PaneState, ReadBy};
use perch_screen::Screen;
use perch_screen::eval::{Expect, Score};
use perch_screen::reading::{Quotable, Reading, check};
use proptest::prelude::*;
use proptest::test_runner::{Config as PropConfig, RngSeed};
use serde_json::json;

use super::*;

fn cases() -> Vec<(String, Case)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("screens");
    let named = |path: &Path| path.strip_prefix(&folder).unwrap().display().to_string();
    Case::find(&folder).unwrap().iter().map(|path| (named(path), Case::load(path).unwrap())).collect()
}

fn score(change: impl Fn(&mut Case)) -> Score {
    let mut score = Score::default();
    for (name, mut case) in cases() {
        change(&mut case);
        score.add(&name, &case, &Outcome { card: track(&case, Access::Off).0.card(), usage: None });
    }
    score
}

/// As `file: field`.
fn misreads(score: &Score) -> Vec<&str> {
    score.failures.iter().filter_map(|failure| failure.split(": expected").next()).collect()
}

/// What a perfect model would say.
fn label_as_reading(expect: &Expect) -> Reading {
    let options: Vec<_> = expect.options.iter().flatten().map(|label| json!({"label": label})).collect();
    // Some menus have no title, and then a model quotes an entry.
    let prompt = expect.question_contains.as_ref().or(expect.options.iter().flatten().next());
    let question = expect
        .kind
        .map(|kind| json!({"kind": kind, "prompt": prompt, "options": options, "selected": expect.selected}));
    let tasks: Vec<_> = expect.tasks.iter().flatten().map(|text| json!({"text": text, "status": "todo"})).collect();
    let state = if expect.state == Some(PaneState::Waiting) { json!("waiting_user") } else { json!(expect.state) };
    let mode = expect.mode.as_ref().map(|word| json!({"word": word, "kind": "normal"}));
    serde_json::from_value(
        json!({"state": state, "headline": "A task", "question": question, "tasks": tasks, "mode": mode}),
    )
    .unwrap()
}

#[test]
fn shape_holds_its_score() {
    let score = score(|_| {});
    let known: Vec<&str> =
        include_str!("../../screens/known-misreads.txt").lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(misreads(&score), known, "{score}");
    assert!(score.total("state").of > 200 && score.traps.right == score.traps.of, "{score}");
}

#[test]
fn no_dialog_is_called_partial_unless_it_is_labelled_so() {
    let is_unexpected = |case: &Case| {
        let ask = track(case, Access::Off).0.card().ask;
        ask.is_some_and(|ask| ask.partial) && case.expect.as_ref().unwrap().partial != Some(true)
    };
    let names: Vec<String> =
        cases().into_iter().filter(|(_, case)| is_unexpected(case)).map(|(name, _)| name).collect();
    assert_eq!(names, [""; 0]);
}

#[test]
fn a_subject_that_touches_the_top_is_partial_even_without_a_mark() {
    for (name, mut case) in cases().into_iter().filter(|(name, _)| name.starts_with("claude/long-command")) {
        case.screen = case.screen.replace("more lines", "");
        case.screen = case.screen.replace('↑', "");
        let ask = track(&case, Access::Off).0.card().ask.unwrap();
        assert!(ask.partial && ask.subject.unwrap().contains("echo step 42"), "{name}");
    }
}

#[test]
fn every_partial_approval_can_be_refused() {
    for (name, case) in cases() {
        let ask = track(&case, Access::Off).0.card().ask.filter(|ask| ask.partial && ask.kind == AskKind::Approval);
        assert!(ask.is_none_or(|ask| ask.options.iter().any(|option| option.effect == Effect::Refuse)), "{name}");
    }
}

#[test]
fn ticking_a_box_in_a_form_of_two_questions_leaves_the_question_the_same() {
    let fingerprint = |wanted: &str| {
        let (_, case) = cases().into_iter().find(|(name, _)| name == wanted).unwrap();
        track(&case, Access::Off).0.dialog().unwrap().fingerprint
    };
    assert_eq!(fingerprint("claude/form-80.json"), fingerprint("claude/form-ticked-80.json"));
}

#[test]
fn the_state_does_not_rest_on_knowing_the_agent() {
    let score = score(|case| {
        let mut json = serde_json::to_string(case).unwrap();
        for (name, unheard_of) in
            [("claude", "qlavde"), ("Claude", "Qlavde"), ("codex", "kodax"), ("gemini", "jemuni"), ("aider", "aydur")]
        {
            json = json.replace(name, unheard_of);
        }
        *case = serde_json::from_str(&json).unwrap();
    });
    assert_eq!(score.total("state"), self::score(|_| {}).total("state"), "{score}");
}

#[test]
fn the_checker_keeps_every_label_and_the_card_follows_it() {
    for (name, case) in cases() {
        let expect = case.expect.as_ref().unwrap();
        let (mut tracker, now) = track(&case, Access::Allowed);
        let reading = label_as_reading(expect);
        let quotable = Quotable::new(&Screen::parse(&case.screen).text(), &tracker.shape().text);
        assert_eq!(check(reading.clone(), &quotable), reading, "{name}");

        let (input, _, ticket) = tracker.begin_read(now);
        assert!(input.len() < 4000, "{name}");
        tracker.finish_read(ticket, Ok(reading), now);
        assert_eq!((Some(tracker.card().state), tracker.card().read_by), (expect.state, ReadBy::Model), "{name}");
    }
}

fn fragments() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\n",
        "\n",
        " ",
        "  ",
        "❯ ",
        "> ",
        "● ",
        "○ ",
        "1. ",
        "2. ",
        "(a) ",
        "[ ] ",
        "[y/N]",
        "(Y)es/(N)o",
        "<Yes>",
        "<No>",
        "?",
        "? ",
        ":",
        "│",
        "╭────────╮",
        "╰────────╯",
        "────────────",
        "╌╌╌╌╌╌╌╌",
        "\x1b[7m",
        "\x1b[1m",
        "\x1b[2m",
        "\x1b[0m",
        "\x1b[38;5m",
        "enter ↑↓",
        "日本",
        "e\u{301}",
        "İ",
        "Yes",
        "No",
        "$ ",
        "⠋ ",
        "…",
        "\r",
        "\t",
        "|",
        "✔ ",
        "/",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..60).prop_map(|pieces| pieces.concat())
}

#[test]
fn fuzzed_recordings_are_read_without_a_panic_or_a_missing_option() {
    let mut cases = cases();
    let screens = cases.iter().map(|(_, case)| case.screen.clone().into_bytes()).collect();
    for (index, mutant) in perch_testkit::mutants(screens, 500).enumerate() {
        let place = index % cases.len();
        let case = &mut cases[place].1;
        case.screen = String::from_utf8_lossy(&mutant).into_owned();
        let ask = track(case, Access::Off).0.card().ask;
        assert!(ask.is_none_or(|ask| ask.selected.is_none_or(|index| index < ask.options.len())), "{:?}", case.screen);
    }
}

proptest! {
    #![proptest_config(PropConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..PropConfig::default() })]

    #[test]
    fn no_screen_makes_the_reader_panic_or_select_a_missing_option(
        screen in fragments(),
        (cols, x, y) in (1..30usize, 0..30usize, 0..8usize),
        flags in any::<[bool; 5]>(),
    ) {
        let meta = flags[0].then(|| json!({
            "cursor_x": x, "cursor_y": y, "cursor_flag": flags[1], "tty_echo": flags[2], "tty_icanon": flags[3],
            "foreground_wchan": "wait_woken", "foreground_argv": [if flags[4] { "aider" } else { "tool" }],
        }));
        let case: Case = serde_json::from_value(json!({"screen": screen, "cols": cols, "meta": meta})).unwrap();
        let (mut tracker, now) = track(&case, Access::Allowed);
        tracker.begin_read(now);
        if let Some(ask) = tracker.card().ask {
            prop_assert!(ask.selected.is_none_or(|index| index < ask.options.len()));
        }
    }
}
