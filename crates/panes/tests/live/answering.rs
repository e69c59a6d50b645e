use perch_panes::{Action, Message, PaneError};
use perch_protocol::{Answer, Ask, AskKind, Delivery, Effect, Key};

use crate::Watch;

impl Watch {
    async fn menu(&self, style: &str) -> String {
        self.tmux.session("menu", &format!("set -- {style}\n{}", include_str!("menu.sh")))
    }

    async fn answer(&self, ask: &Ask, answer: Answer) -> Result<Delivery, PaneError> {
        self.panes.act(ask.pane.as_ref().unwrap(), Action::Answer { ask: ask.id.clone(), answer }).await
    }

    async fn ask_about(&self, pane: &str, subject: &str) -> Ask {
        self.card(pane, |card| card.ask.as_ref().is_some_and(|ask| ask.subject.as_deref() == Some(subject)))
            .await
            .ask
            .unwrap()
    }
}

/// Answers the first menu, and checks every key that it and the second menu received.
async fn check(style: &str, options: &[usize], keys: &str, chosen: &str) {
    let watch = Watch::new().await;
    let pane = watch.menu(style).await;
    let ask = watch.ask_about(&pane, "make first").await;
    assert_eq!(watch.answer(&ask, Answer::Options(options.into())).await.unwrap(), Delivery::Confirmed);
    assert_ne!(watch.ask_about(&pane, "make second").await.id, ask.id);
    watch.tmux.run(&["send-keys", "-t", &pane, "."]);
    assert_eq!(watch.tmux.file("keys", keys.len() + 3).await.replace('\n', ","), format!("{keys},.,"));
    assert_eq!(watch.tmux.file("chosen", 1).await, format!("make first: {chosen}\n"));
}

#[tokio::test]
async fn a_digit_that_answers_is_followed_by_no_enter() {
    check("digit", &[2], "3", "2").await;
}

#[tokio::test]
async fn a_digit_that_only_moves_is_followed_by_enter() {
    check("move", &[2], "3,Enter", "2").await;
}

#[tokio::test]
async fn the_option_under_the_cursor_takes_enter_alone() {
    check("move", &[0], "Enter", "0").await;
}

#[tokio::test]
async fn arrows_walk_a_menu_without_digits() {
    check("arrows", &[2], "[B,[B,Enter", "2").await;
}

#[tokio::test]
async fn buttons_marked_by_colour_alone_are_walked_sideways() {
    check("buttons", &[1], "[C,Enter", "1").await;
}

#[tokio::test]
async fn boxes_end_up_ticked_as_asked() {
    check("ticks", &[2], " ,[B,[B, ,Enter", "  x").await;
}

#[tokio::test]
async fn twenty_racing_answers_give_one_keystroke() {
    let watch = Watch::new().await;
    let pane = watch.menu("digit").await;
    let ask = watch.ask_about(&pane, "make first").await;
    let results = futures::future::join_all((0..20).map(|_| watch.answer(&ask, Answer::Options(vec![1])))).await;
    assert_eq!(results.iter().filter(|result| matches!(result, Err(PaneError::Stale))).count(), 19);
    watch.tmux.run(&["send-keys", "-t", &pane, "."]);
    assert_eq!(watch.tmux.file("keys", 4).await, "2\n.\n");
}

#[tokio::test]
async fn an_answer_that_does_not_fit_leaves_the_ask_open_and_one_from_the_desk_makes_it_stale() {
    let watch = Watch::new().await;
    let pane = watch.menu("digit").await;
    let ask = watch.ask_about(&pane, "make first").await;
    for answer in
        [Answer::Options(vec![3]), Answer::Options(vec![0, 1]), Answer::Options(vec![]), Answer::Text("1".into())]
    {
        assert!(matches!(watch.answer(&ask, answer).await, Err(PaneError::BadInput(_))));
    }
    assert_eq!(watch.ask_about(&pane, "make first").await.id, ask.id);

    watch.tmux.run(&["send-keys", "-t", &pane, "3"]);
    watch.tmux.shows(&pane, "make second").await;
    assert!(matches!(watch.answer(&ask, Answer::Options(vec![0])).await, Err(PaneError::Stale)));
    assert_eq!(watch.tmux.file("keys", 1).await, "3\n");
}

#[tokio::test]
async fn text_that_is_typed_despite_a_menu_does_not_approve_the_next_one() {
    let watch = Watch::new().await;
    let pane = watch.menu("digit").await;
    let despite_ask = Some(watch.ask_about(&pane, "make first").await.id);
    let message = Message { text: "1".into(), submit: true, despite_ask, ..Message::default() };
    assert!(matches!(watch.act(&pane, Action::Send(message)).await, Err(PaneError::Incomplete(_))));
    assert_eq!(watch.tmux.file("keys", 1).await, "1\n");
}

#[tokio::test]
async fn a_digit_pressed_twice_for_one_ask_arrives_once_however_slow_the_pane() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("slow", r"stty raw -echo; printf 'Go?\r\n❯ 1. Yes\r\n  2. No\r\n'; exec cat > got");
    let ask = watch.ask(&pane, "Go?").await;
    let press = || watch.act(&pane, Action::Keys { keys: vec![Key::Char('1')], ask: Some(ask.id.clone()) });
    assert!(matches!(tokio::join!(press(), press()), (Ok(_), Err(PaneError::Stale))));
    assert_eq!(watch.recorded(&pane, "got").await, "1");
}

#[tokio::test]
async fn a_secret_that_the_program_echoes_is_masked() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("job", "read -p 'Your PIN? ' pin; echo \"$pin\" > got; read -p 'Go on? [y/N] '");
    watch.answer(&watch.ask(&pane, "PIN").await, Answer::Text("493817".into())).await.unwrap();
    assert_eq!(watch.ask(&pane, "Go on?").await.subject.unwrap(), "Your PIN? ••••••");
    assert_eq!(watch.tmux.file("got", 1).await, "493817\n");
}

#[tokio::test]
async fn prompts_take_a_letter_a_line_or_a_secret() {
    let watch = Watch::new().await;
    let script = r#"read -p 'Again? [y/N] ' a; read -p 'Again? [y/N] ' b
        read -n1 -p 'One key? [Y/n] ' c; echo; read -e -p 'Edit? [Y/n] ' d
        read -p 'Name: ' e; read -s -p 'Unlock: ' f; echo
        echo Colour?; select g in red green; do break; done; echo "$a|$b|$c|$d|$e|$f|$g" > got; read"#;
    let pane = watch.tmux.session("job", script);
    let (pick, text) = (|index| Answer::Options(vec![index]), |text: &str| Answer::Text(text.into()));
    for (prompt, kind, answer) in [
        ("Again?", AskKind::Approval, pick(0)),
        ("Again?", AskKind::Approval, pick(1)),
        ("One key?", AskKind::Approval, pick(1)),
        ("Edit?", AskKind::Approval, pick(0)),
        ("Name:", AskKind::Question, text("Who? Me: yes")),
        ("Unlock:", AskKind::Secret, text("hunter2")),
        ("Colour?", AskKind::Choice, pick(1)),
    ] {
        let ask = watch.ask(&pane, prompt).await;
        assert_eq!(
            (ask.kind, watch.answer(&ask, answer.clone()).await.unwrap()),
            (kind, Delivery::Confirmed),
            "{prompt}"
        );
        assert!(matches!(watch.answer(&ask, answer).await, Err(PaneError::Stale)), "{prompt}");
    }
    assert_eq!(watch.tmux.file("got", 1).await, "y|n|n|y|Who? Me: yes|hunter2|green\n");
}

#[tokio::test]
async fn a_partial_ask_can_be_refused_though_that_option_is_out_of_sight_and_grants_nothing_for_good() {
    let watch = Watch::new().await;
    let script = r"seq -f ' echo %g' 60; printf '\e[?25l\n Run it?\n ❯ 1. Yes\n   2. Yes, always\n esc to cancel'
        stty raw -echo; head -c 1 >got; printf '\e[H\e[J'; exec cat >>got";
    let pane = watch.tmux.session("job", script);
    let ask = watch.ask(&pane, "Run it?").await;
    assert!(ask.partial && ask.options[2].effect == Effect::Refuse, "{ask:?}");
    assert!(matches!(watch.answer(&ask, Answer::Options(vec![1])).await, Err(PaneError::Partial)));
    assert_eq!(watch.answer(&ask, Answer::Options(vec![2])).await.unwrap(), Delivery::Confirmed);
    assert_eq!(watch.recorded(&pane, "got").await, "\x1b");
}

#[tokio::test]
async fn a_short_dialog_in_the_first_row_is_whole_and_a_prompt_under_a_screenful_is_not() {
    let watch = Watch::new().await;
    assert!(!watch.ask_about(&watch.menu("digit").await, "make first").await.partial);
    let pane = watch.tmux.session("job", "seq -f 'remove file%g' 60; read -p 'Go on? [y/N] '");
    assert!(watch.ask(&pane, "Go on?").await.partial);
}
