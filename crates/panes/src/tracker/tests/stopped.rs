//! Programs without a record, and without a dialog that shape can make out.

use super::*;

/// A program that reads single keys, with the cursor after the last text.
fn in_raw_mode(command: &str, capture: &str, blocked: Blocked) -> Look {
    let mut look = in_line_mode(command, capture, blocked);
    look.facts.process.tty = Some(Tty { echo: false, line_mode: false });
    look
}

fn under_its_output(mut look: Look) -> Look {
    look.facts.cursor = Some(Cursor { col: 0, row: look.capture.lines().count(), visible: true });
    look.capture += "\n\n";
    look
}

fn full_screen(command: &str, capture: &str) -> Look {
    let mut look = in_raw_mode(command, capture, Blocked::Unknown);
    look.facts.alternate_screen = true;
    look.facts.cursor = Some(Cursor { col: 0, row: 0, visible: false });
    look
}

fn once_still(look: Look) -> Card {
    let mut pane = Pane::new();
    assert_eq!(pane.sees(look.clone()).ask, None, "{}", look.capture);
    pane.after(1000).sees(look)
}

#[test]
fn a_program_that_has_stopped_and_reads_its_terminal_waits() {
    let any_key = "Press any key to continue...";
    for (look, prompt) in [
        (in_raw_mode("bash", any_key, Blocked::Unknown), any_key),
        (under_its_output(in_raw_mode("node setup.js", any_key, Blocked::Unknown)), any_key),
        (under_its_output(in_line_mode("./deploy", "Paste the key, then a dot.", Blocked::ReadingTerminal)), "stopped"),
        (full_screen("wizard", "Which colour?\n[red] green blue"), "Which colour?"),
        (in_raw_mode("fzf", "  coupons\n> main\n  2/2\n> ", Blocked::Unknown), "Choose from the list"),
    ] {
        let shown = look.capture.clone();
        let ask = once_still(look).ask.expect(&shown);
        assert!(ask.prompt.contains(prompt) && ask.kind == AskKind::Picker, "{ask:?}");
        assert!(ask.subject.unwrap_or(ask.prompt).contains(shown.lines().next().unwrap().trim()));
    }
}

#[test]
fn a_prompt_a_server_and_a_tool_that_was_left_open_raise_no_alarm() {
    for look in [
        in_raw_mode("bash", "~/shop on main ◉ ", Blocked::Unknown),
        in_raw_mode("ipython", "In [1]: ", Blocked::Unknown),
        in_raw_mode("gdb", "(gdb) ", Blocked::Unknown),
        in_raw_mode("ssh box", "box ◉ ", Blocked::Unknown),
        in_raw_mode("vite", "Local: http://localhost:5173/\npress h to see more ", Blocked::ReadingTerminal),
        under_its_output(in_raw_mode("jest", "Watch Usage: Press w to show more.", Blocked::Unknown)),
        under_its_output(in_raw_mode("gradle", "Compiling the shop", Blocked::Unknown)),
        under_its_output(in_line_mode("cat", "dev@box:~$ cat", Blocked::ReadingTerminal)),
        full_screen("lazygit", "Files\nsrc/cart.js"),
        full_screen("mailer", "Inbox\nNo mail\nq quit"),
        in_raw_mode("claude", "Starting up", Blocked::Unknown),
    ] {
        assert_eq!(once_still(look.clone()).ask, None, "{}", look.capture);
    }
}

#[test]
fn the_ask_stays_through_perchs_own_keys_but_not_if_the_program_changes_by_itself() {
    let mut pane = Pane::new();
    pane.sees(full_screen("wizard", "[red] green"));
    let first = ask_id(pane.after(1000).sees(full_screen("wizard", "[red] green")));
    pane.tracker.was_touched(Touch::Moving, pane.now);
    assert_eq!(ask_id(pane.after(50).sees(full_screen("wizard", "red [green]"))), first);

    assert_eq!(pane.after(5000).sees(full_screen("wizard", "load is high")).ask, None);
    assert_eq!(pane.after(5000).sees(full_screen("wizard", "load is high")).ask, None);
}

#[test]
fn the_screen_after_a_key_that_may_answer_is_another_ask() {
    let mut pane = Pane::new();
    pane.sees(full_screen("wizard", "[red] green"));
    let first = ask_id(pane.after(1000).sees(full_screen("wizard", "[red] green")));
    pane.tracker.was_touched(Touch::Typing, pane.now);
    assert_eq!(pane.after(50).sees(full_screen("wizard", "Erase the disk: [yes] no")).ask, None);
    assert_ne!(ask_id(pane.after(1000).sees(full_screen("wizard", "Erase the disk: [yes] no"))), first);
}

#[test]
fn a_dismissed_question_is_asked_again_after_more_work() {
    let asking = || agent("> Add rounding to the cart\n\n● Per line, or once on the total?");
    let mut pane = Pane::new();
    pane.sees(asking());
    pane.tracker.dismiss(pane.now);
    assert_eq!(pane.after(1000).sees(asking()).ask, None);
    pane.after(1000).sees(agent("> Try again\n\n✻ Thinking… (3s · esc to interrupt)"));
    assert!(pane.after(5000).sees(asking()).ask.is_some());
}

#[test]
fn a_loop_of_a_shells_built_ins_is_running() {
    let look = under_its_output(in_line_mode("bash", "$ while :; do :; done", Blocked::Unknown));
    assert_eq!(Pane::new().sees(look).state, PaneState::Running);
}

#[test]
fn last_words_that_ask_wait_for_a_reply_with_no_model_and_no_record() {
    let card = Pane::new().sees(agent("> Add rounding to the cart\n\n● Per line, or once on the total?"));
    assert_eq!(card.ask.unwrap().prompt, "Per line, or once on the total?");
    assert_eq!(Pane::new().sees(agent("● What shall we build today?")).ask, None);
}

#[test]
fn the_headline_stays_the_task_through_short_answers_and_an_interpreter_is_no_label() {
    let mut pane = Pane::new();
    pane.sees(agent("> Add rounding to the cart\n\n● Done."));
    for answer in ["Continue", "yes", "No, exit"] {
        assert_eq!(pane.after(10).sees(agent(&format!("> {answer}\n\n● Done."))).task, "Add rounding to the cart");
    }
    let mut look = running("node /usr/bin/gemini", "");
    (look.facts.command, look.info.window_name) = ("node".into(), "node".into());
    let card = Pane::new().sees(look);
    assert_eq!((card.label.as_str(), card.task.as_str()), ("gemini", "Gemini CLI"));
    assert!(card.names().contains(&"node".to_owned()));
}

#[test]
fn a_screen_that_is_only_redrawn_is_no_turn_and_a_redrawn_dialog_is_logged_once() {
    let mut pane = Pane::new();
    for body in ["> Explain the cart\n\n● It adds.", "> Explain the orders\n\n● They are kept.", "● Renamed."] {
        pane.sees(agent(body));
        pane.after(1600).sees(agent(body));
        assert_eq!(pane.after(1600).sees(agent(body)).unseen, None);
    }
    assert_eq!(pane.notes(), []);
    pane.sees(approval("rm -r bui", 0, '✻'));
    pane.after(10).sees(approval("rm -r build", 0, '✻'));
    assert_eq!(pane.notes().len(), 1);
}

#[test]
fn the_models_cost_wins_until_the_screen_shows_another() {
    let with_footer = |footer: &str| running("novel", &format!("● Done.\n\n{RULE}\n> \n{RULE}\n  {footer}"));
    let mut pane = Pane::new();
    assert_eq!(pane.sees(with_footer("turn $0.03 | total $9.50")).details.cost.unwrap(), "$9.50");
    pane.sees(with_footer("spent $9.50 | budget $20.00"));
    assert_eq!(
        pane.reads(json!({"state": "idle", "headline": "Done", "cost": "$9.50"})).details.cost.unwrap(),
        "$9.50"
    );
    assert_eq!(pane.sees(with_footer("spent $21.00 | budget $20.00")).details.cost.unwrap(), "$21.00");
}

#[test]
fn a_failed_command_shows_its_last_lines() {
    let mut pane = Pane::new();
    pane.sees(shell(""));
    let mut look = in_raw_mode("bash", "$ ls\nsrc\n$ npm test\n\nFAIL cart.test.js\n$ ", Blocked::Unknown);
    look.info.exit_report = "1 2 npm test".into();
    let card = pane.sees(look);
    assert_eq!((card.task.as_str(), card.details.last_message.as_deref()), ("npm test", Some("FAIL cart.test.js")));
}

#[test]
fn a_folded_command_is_no_spinner() {
    let card = Pane::new().sees(agent("> Tidy up\n\n    ▸ Ran rm -rf src \\ …\n\n■ Conversation interrupted"));
    assert_eq!(card.state, PaneState::Idle);
}

#[test]
fn the_last_page_of_a_form_offers_to_submit_what_it_shows() {
    let page = "Review your answers:\n\nDatabase → SQLite\nPayments → Invoice\n\nEnter to submit · Esc to cancel";
    let ask = Pane::new().sees(full_screen("gemini", page)).ask.unwrap();
    assert_eq!(ask.subject.unwrap(), "Database → SQLite\nPayments → Invoice");
    assert_eq!(ask.options[0].label, "Submit answers");
}

#[test]
fn a_mode_that_is_named_above_the_input_is_read_and_a_hint_there_is_none() {
    let mode = |line: &str| {
        let look = running("novel", &format!("{line}\n{RULE}\n> \n{RULE}\n  ready"));
        Pane::new().sees(look).details.mode.map(|mode| mode.kind)
    };
    assert_eq!(mode("auto-accept edits Shift+Tab to plan"), Some(perch_protocol::ModeKind::AcceptEdits));
    assert_eq!(mode("plan Shift+Tab to manual"), Some(perch_protocol::ModeKind::Plan));
    assert_eq!(mode("Shift+Tab to accept edits"), None);
}
