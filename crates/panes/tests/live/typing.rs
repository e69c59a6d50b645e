use futures::FutureExt;
use perch_panes::{Action, Message, PaneError, Recipient};
use perch_protocol::{AskId, Delivery, Key};

use crate::Watch;

fn keys(names: &[&str], ask: Option<AskId>) -> Action {
    Action::Keys { keys: names.iter().map(|name| name.parse::<Key>().unwrap()).collect(), ask }
}

#[tokio::test]
async fn any_text_arrives_byte_for_byte() {
    let watch = Watch::new().await;
    let pane = watch.recorder("got").await;
    let large = "0123456789".repeat(10_000);
    let text = ["-n a;", "Enter C-c \\;", "'\"$HOME\" #{pane_id} ~", "日本語\n\tsecond\r\nthird;", &large];
    watch.send(&pane, text[0], false).await.unwrap();
    watch.send(&pane, &text[1..].concat(), true).await.unwrap();
    assert!(watch.recorded(&pane, "got").await == text.concat() + "\r");
}

#[tokio::test]
async fn its_own_echo_is_not_taken_for_a_question() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("cat", "echo ready; exec cat > got");
    watch.tmux.shows(&pane, "ready").await;
    for line in ["Go on? [y/N]", "why?", "Password:"] {
        assert_eq!(watch.send(&pane, line, true).await.unwrap(), Delivery::Confirmed);
    }
    assert_eq!(watch.tmux.file("got", 28).await, "Go on? [y/N]\nwhy?\nPassword:\n");
    assert!(matches!(watch.send(&pane, &"x".repeat(5000), true).await, Err(PaneError::BadInput(_))));
}

#[tokio::test]
async fn keys_reach_one_pane_even_in_copy_mode_or_a_synchronised_window() {
    let watch = Watch::new().await;
    let (pane, sibling) = (watch.recorder("got").await, watch.recorder("sibling").await);
    let names = ["Escape", "Up", "Left", "Tab", "BTab", "C-o", "C-b", "C-c", ";", "é", "Enter"];
    let bytes = "\x1b\x1b[A\x1b[D\t\x1b[Z\x0f\x02\x03;é\r";
    watch.tmux.run(&["copy-mode", "-t", &pane]);
    watch.act(&pane, keys(&names, None)).await.unwrap();

    watch.tmux.run(&[
        "join-pane",
        "-s",
        &sibling,
        "-t",
        &pane,
        ";",
        "set",
        "-w",
        "-t",
        &pane,
        "synchronize-panes",
        "on",
    ]);
    watch.tmux.run(&["copy-mode", "-t", &pane]);
    watch.act(&pane, keys(&names, None)).await.unwrap();
    watch.send(&pane, "text", true).await.unwrap();
    assert_eq!(watch.recorded(&pane, "got").await, format!("{bytes}{bytes}text\r"));
    assert_eq!(watch.recorded(&sibling, "sibling").await, "");
}

#[tokio::test]
async fn a_request_past_a_full_queue_or_long_in_it_is_refused_and_never_typed() {
    let watch = Watch::new().await;
    let pane = watch.recorder("got").await;
    let id = watch.card(&pane, |_| true).await.id;
    let send = |index: usize| {
        let message = Message { text: index.to_string(), submit: true, ..Message::default() };
        Box::pin(watch.panes.act(&id, Action::Send(message)))
    };
    // Nothing yields here, so the pane's task takes none of them yet.
    let mut waiting: Vec<_> = (0..64).map(send).collect();
    assert!(waiting.iter_mut().all(|request| request.now_or_never().is_none()));
    assert!(matches!(send(64).now_or_never(), Some(Err(PaneError::Busy))));

    // A recorder gives no sign of an Enter, so each message holds up the rest for a second.
    let results = futures::future::join_all(waiting).await;
    let typed = results.iter().take_while(|result| result.is_ok()).count();
    assert!((1..64).contains(&typed), "{results:?}");
    assert!(results[typed..].iter().all(|result| matches!(result, Err(PaneError::Busy))), "{results:?}");
    let expected: Vec<_> = (0..typed).map(|index| format!("{index}\r")).collect();
    assert_eq!(watch.recorded(&pane, "got").await, expected.concat());
}

#[tokio::test]
async fn an_escape_in_text_is_refused() {
    let watch = Watch::new().await;
    let pane = watch.recorder("got").await;
    assert!(matches!(watch.send(&pane, "a\x1b[201~\rrm -rf", true).await, Err(PaneError::BadInput(_))));
    assert_eq!(watch.recorded(&pane, "got").await, "");
}

#[tokio::test]
async fn a_dead_pane_is_refused_and_tmux_lives() {
    let watch = Watch::new().await;
    let pane = watch.tmux.shell("job").await;
    watch.tmux.run(&["set", "-p", "-t", &pane, "remain-on-exit", "on"]);
    watch.tmux.type_line(&pane, "exit");
    watch.card(&pane, |card| card.dead).await;
    assert!(matches!(watch.send(&pane, "hello", true).await, Err(PaneError::Dead)));
    assert!(matches!(watch.act(&pane, keys(&["Enter"], None)).await, Err(PaneError::Dead)));
    watch.tmux.run(&["has-session"]);
}

#[tokio::test]
async fn a_message_never_lands_in_a_dialog_and_keys_need_the_ask_that_was_shown() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("job", "read -p 'Deploy? [y/N] ' a; echo \"[$a]\" > got; read");
    let ask = watch.ask(&pane, "Deploy?").await;
    assert!(matches!(watch.send(&pane, "yesterday's build", true).await, Err(PaneError::Dialog(_))));
    for shown in [None, Some(AskId::new("another"))] {
        assert!(matches!(watch.act(&pane, keys(&["y", "Enter"], shown)).await, Err(PaneError::Stale)));
    }
    watch.act(&pane, keys(&["n", "Enter"], Some(ask.id))).await.unwrap();
    assert_eq!(watch.tmux.file("got", 1).await, "[n]\n");
}

#[tokio::test]
async fn enter_is_held_back_when_a_dialog_opens_after_the_text() {
    let watch = Watch::new().await;
    let script = r"stty raw -echo; echo ready; head -c 5 >/dev/null
        printf '\r\nDelete it?\r\n❯ 1. Yes\r\n  2. No\r\n'; exec cat > got";
    let pane = watch.tmux.session("job", script);
    watch.tmux.shows(&pane, "ready").await;
    assert!(matches!(watch.send(&pane, "hello", true).await, Err(PaneError::Incomplete(_))));
    assert_eq!(watch.recorded(&pane, "got").await, "");
}

#[tokio::test]
async fn a_message_is_glued_to_a_draft_only_on_request() {
    let watch = Watch::new().await;
    let pane = watch.tmux.shell("work").await;
    watch.tmux.run(&["send-keys", "-t", &pane, "-l", "echo desk-"]);
    watch.tmux.shows(&pane, "desk-").await;
    assert!(matches!(watch.send(&pane, "phone", true).await, Err(PaneError::Draft(draft)) if draft == "echo desk-"));

    watch
        .act(&pane, Action::Send(Message { text: "phone".into(), add_to_draft: true, ..Message::default() }))
        .await
        .unwrap();
    watch.send(&pane, " > got", true).await.unwrap();
    assert_eq!(watch.tmux.file("got", 1).await, "desk-phone\n");
}

impl Watch {
    async fn agent(&self, style: &str) -> String {
        let pane = self.tmux.session(style, &format!("set -- {style}\n{}", include_str!("agent.sh")));
        self.card(&pane, |card| card.is_agent()).await;
        pane
    }
}

#[tokio::test]
async fn a_message_reaches_an_agent_as_written_whatever_it_ends_in() {
    let watch = Watch::new().await;
    let pane = watch.agent("plain").await;
    let messages = ["look at @src/cart.js", r"it is in C:\tmp\", "plain words"];
    for message in messages {
        assert_eq!(watch.send(&pane, message, true).await.unwrap(), Delivery::Confirmed, "{message}");
    }
    assert_eq!(watch.tmux.file("got", 1).await, messages.join("\n") + "\n");
}

#[tokio::test]
async fn a_message_is_confirmed_only_once_it_has_left_the_input() {
    let watch = Watch::new().await;
    let (slow, deaf) = (watch.agent("slow").await, watch.agent("deaf").await);
    let (to_slow, to_deaf) = tokio::join!(watch.send(&slow, "first prompt", true), watch.send(&deaf, "hello", true));
    assert_eq!(to_slow.unwrap(), Delivery::Confirmed);
    assert!(matches!(to_deaf, Err(PaneError::Incomplete(_))));
    assert_eq!(watch.tmux.file("got", 1).await, "first prompt\n");
}

#[tokio::test]
async fn the_kernels_echo_confirms_nothing() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("job", "echo ready; exec sleep 600");
    watch.card(&pane, |card| card.headline == "sleep 600").await;
    assert_eq!(watch.send(&pane, "anybody there", true).await.unwrap(), Delivery::Sent);
}

#[tokio::test]
async fn a_message_for_an_agent_that_has_ended_does_not_run_in_its_shell() {
    let watch = Watch::new().await;
    std::fs::write(watch.tmux.folder().join("agent.sh"), include_str!("agent.sh")).unwrap();
    // The first shell gives the agent a process group of its own. The second takes the agent's group and id over.
    let in_shell = watch.tmux.shell("work").await;
    watch.tmux.type_line(&in_shell, "bash agent.sh plain");
    let script = "(exec -a claude bash agent.sh plain); PS1='test$ ' exec bash --norc";
    for pane in [in_shell, watch.tmux.session("wrapped", script)] {
        watch.tmux.shows(&pane, "ready").await;
        let seen = watch.card(&pane, |card| card.is_agent()).await.program;
        let send = |text: &str| {
            let recipient = Recipient::Program(seen.clone());
            watch.act(&pane, Action::Send(Message { text: text.into(), submit: true, recipient, ..Message::default() }))
        };
        send("/exit").await.unwrap();
        watch.card(&pane, |card| card.tool == "shell").await;
        assert!(matches!(send("touch up the README").await, Err(PaneError::OtherProgram(name)) if name == "bash"));
        assert!(!watch.tmux.screen(&pane).contains("touch"));
    }
}

#[tokio::test]
async fn a_full_screen_program_that_is_no_agent_gets_keys_and_no_paste() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("editor", r"stty raw -echo; printf '\e[?1049h\e[?2004hsome text\r\n'; exec cat >got");
    watch.tmux.shows(&pane, "some text").await;
    watch.send(&pane, ":w\n:q!", true).await.unwrap();
    assert_eq!(watch.recorded(&pane, "got").await, ":w\r:q!\r");
}
