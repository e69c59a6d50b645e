use perch_protocol::{Card, NoteBody, PaneState, TmuxStatus};
use perch_testkit::{PrivateTmux, eventually};

use crate::Watch;

async fn follows_a_shell(watch: &Watch) {
    let pane = watch.tmux.shell("work").await;
    let card = watch.card(&pane, |card| card.tool == "shell" && card.state == PaneState::Idle).await;
    assert_eq!((card.label.as_str(), card.place.as_str()), ("work", "work:0.0"));

    watch.tmux.type_line(&pane, "sleep 600");
    watch.card(&pane, |card| card.state == PaneState::Running && card.headline == "sleep 600").await;
    watch.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    let card = watch.card(&pane, |card| card.state == PaneState::Idle).await;
    assert_eq!((card.headline.as_str(), card.failure()), ("sleep 600 ended", None));
}

#[tokio::test]
async fn cards_follow_panes_in_every_session() {
    let watch = Watch::new().await;
    let first = watch.tmux.shell("first").await;
    follows_a_shell(&watch).await;
    watch.tmux.type_line(&first, "read -p 'Heard? '");
    watch.ask(&first, "Heard?").await;
    watch.tmux.run(&["kill-pane", "-t", &first]);
    watch.board("the card to go", |board| board.cards.len() == 1).await;
}

#[tokio::test]
async fn a_timer_alone_follows_a_shell_too() {
    let tmux = PrivateTmux::new();
    tmux.shell("first").await;
    tmux.run(&["set-hook", "-g", "client-attached", "set -g @attached yes"]);
    let watch = Watch::start(tmux, "[panes]\npoll = true").await;
    follows_a_shell(&watch).await;
    assert_eq!(watch.tmux.run(&["show", "-gqv", "@attached"]), "");
}

#[tokio::test]
async fn the_server_may_come_and_go_and_a_reused_pane_id_has_no_past() {
    let watch = Watch::new().await;
    watch.board("no tmux", |board| matches!(board.tmux, TmuxStatus::NotRunning { .. })).await;
    let pane = watch.tmux.session("old", "read -p 'Name? '");
    let old = watch.card(&pane, |card| card.ask.is_some()).await;
    eventually("its note", async || watch.store.panes.notes(&old.id, 9).await.unwrap().pop()).await;

    watch.tmux.kill().await;
    watch.board("no cards", |board| board.cards.is_empty() && board.tmux != TmuxStatus::Watching).await;
    assert_eq!(watch.tmux.shell("new").await, pane);
    let new = watch.card(&pane, |card| card.label == "new").await;
    let notes = watch.store.panes.notes(&new.id, 9).await.unwrap();
    assert!(
        new.id != old.id
            && !notes.iter().any(|note| matches!(&note.body, NoteBody::Activity { text, .. } if text.contains("Name")))
    );
    let state = async || watch.store.panes.state::<serde_json::Value>(&old.id).await.unwrap().is_none().then_some(());
    eventually("the old state to go", state).await;
}

#[tokio::test]
async fn the_users_tmux_stays_as_it_was() {
    let tmux = PrivateTmux::new();
    let pane = tmux.shell("mine").await;
    tmux.run(&["set-environment", "-t", "mine", "SSH_AUTH_SOCK", "/the/users/agent"]);
    let state = |tmux: &PrivateTmux| {
        let windows = ["list-windows", "-a", "-F", "#{session_name} #{window_width}x#{window_height}"];
        [
            &windows[..],
            &["show", "-g"],
            &["show", "-s"],
            &["show", "-gw"],
            &["show", "-t", "mine"],
            &["show-environment", "-t", "mine"],
            &["list-buffers"],
        ]
        .map(|args| tmux.run(args))
    };
    let before = state(&tmux);
    let watch = Watch::start(tmux, "").await;
    watch.send(&pane, "echo hi", true).await.unwrap();
    assert_eq!(state(&watch.tmux), before);
}

#[tokio::test]
async fn watching_attaches_to_nothing_so_hooks_bells_and_the_choice_of_session_are_as_without_it() {
    let tmux = PrivateTmux::new();
    let pane = tmux.shell("older").await;
    tmux.shell("newer").await;
    for hook in ["client-attached", "client-detached", "client-session-changed", "client-focus-in", "pane-focus-in"] {
        tmux.run(&["set-hook", "-g", hook, "set -g @fired yes"]);
    }
    let sessions = ["list-sessions", "-F", "#{session_attached} #{session_activity} #{session_last_attached}"];
    let before = tmux.run(&sessions);
    let watch = Watch::start(tmux, "").await;
    watch.card(&pane, |_| true).await;
    watch.tmux.type_line(&pane, r"printf '\a'; read -p 'Rung? '");
    watch.ask(&pane, "Rung?").await;
    assert_eq!(watch.tmux.run(&["display", "-p", "-t", &pane, "#{window_bell_flag}"]), "1");
    assert_eq!(watch.tmux.run(&sessions), before);
    assert_eq!(watch.tmux.run(&["list-clients", ";", "show", "-gqv", "@fired"]), "");
}

#[tokio::test]
async fn tmux_survives_a_sessions_last_two_windows_closing_together_and_ends_with_its_last_session() {
    let watch = Watch::new().await;
    let kept = watch.tmux.shell("kept").await;
    watch.tmux.shell("dev").await;
    watch.tmux.run(&["new-window", "-t", "dev:", "cat"]);
    watch.board("three cards", |board| board.cards.len() == 3).await;
    follows_a_shell(&watch).await;
    watch.tmux.run(&["kill-window", "-t", "dev:1", ";", "kill-window", "-t", "dev:0"]);
    watch.board("two cards", |board| board.cards.len() == 2).await;
    assert!(watch.tmux.screen(&kept).contains("test$"));

    watch.tmux.run(&["kill-session", "-t", "kept", ";", "kill-session", "-t", "work"]);
    watch.tmux.has_ended().await;
}

#[tokio::test]
async fn a_prompt_written_through_dev_tty_and_a_respawned_pane_are_noticed() {
    let watch = Watch::new().await;
    let script = "mkfifo go; echo ready; read <go; stty -echo; printf 'Password: ' >/dev/tty; read";
    let pane = watch.tmux.session("job", script);
    watch.card(&pane, |_| true).await;
    watch.tmux.shows(&pane, "ready").await;
    std::fs::write(watch.tmux.folder().join("go"), "\n").unwrap();
    watch.ask(&pane, "Password").await;

    watch.tmux.run(&["respawn-pane", "-k", "-t", &pane, "bash -c \"read -p 'First? '; read -p 'Second? '\""]);
    watch.ask(&pane, "First?").await;
    watch.tmux.type_line(&pane, "yes");
    watch.ask(&pane, "Second?").await;
}

#[tokio::test]
async fn more_panes_than_fit_one_call_all_get_their_own_screens() {
    let tmux = PrivateTmux::new();
    tmux.shell("many").await;
    for index in 0..60 {
        tmux.run(&["new-window", "-t", "many:", &format!("bash -c \"read -p 'Is this %{}? '\"", index + 1)]);
    }
    let watch = Watch::start(tmux, "").await;
    let asks_about_itself =
        |card: &Card| card.ask.as_ref().is_some_and(|ask| ask.prompt == format!("Is this {}?", card.tmux_pane));
    watch.board("60 asks", |board| board.cards.values().filter(|card| asks_about_itself(card)).count() == 60).await;
}

#[tokio::test]
async fn the_scrollback_of_a_running_build_has_no_gap() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("build", "exec seq 1e15");
    let id = watch.card(&pane, |_| true).await.id;
    let rows =
        async || Some(watch.panes.screen_with_scrollback(&id).await.unwrap().rows).filter(|rows| rows.len() > 500);
    let rows = eventually("500 lines", rows).await;
    // The last line may be half written.
    let numbers: Vec<u64> = rows[..rows.len() - 1].iter().map(|row| row[0].text.parse().unwrap()).collect();
    assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn tmux_survives_a_burst_of_sessions() {
    let watch = Watch::new().await;
    let kept = watch.tmux.shell("kept").await;
    watch.card(&kept, |_| true).await;
    for _ in 0..10 {
        let panes: Vec<String> = (0..15).map(|index| watch.tmux.session(&format!("s{index}"), "exec cat")).collect();
        panes.iter().for_each(|pane| _ = watch.tmux.run(&["kill-pane", "-t", pane]));
    }
    assert!(watch.tmux.screen(&kept).contains("test$"));
}

#[tokio::test]
async fn a_flood_runs_to_its_end_while_other_cards_stay_live() {
    let watch = Watch::new().await;
    let flood = watch.tmux.shell("flood").await;
    watch.card(&flood, |_| true).await;
    watch.tmux.type_line(&flood, "until [ -e stop ]; do seq 20000; done; read -p 'Done? '");
    follows_a_shell(&watch).await;
    std::fs::write(watch.tmux.folder().join("stop"), "").unwrap();
    watch.ask(&flood, "Done?").await;
}

#[tokio::test]
async fn a_dead_pane_tells_its_exit_status() {
    let watch = Watch::new().await;
    let pane = watch.tmux.shell("job").await;
    watch.tmux.run(&["set", "-p", "-t", &pane, "remain-on-exit", "on"]);
    watch.tmux.type_line(&pane, "echo 'Deploy? [y/N]'; exit 3");
    let card = watch.card(&pane, |card| card.dead && card.failure().is_some()).await;
    assert_eq!((card.state, card.failure()), (PaneState::Idle, Some(3)));
}

#[tokio::test]
async fn odd_names_and_a_screen_that_imitates_tmux_stay_text() {
    let watch = Watch::new().await;
    let pane = watch
        .tmux
        .session("odd", "mkdir $'$a\\nb' && cd $'$a\\nb'; echo '%end 1 1 1'; echo %exit; read -p 'Still here? '");
    watch.tmux.run(&["rename-window", "-t", &pane, "日本 <b>'\"; $x"]);
    let card = watch.card(&pane, |card| card.ask.is_some() && card.label != "odd").await;
    assert_eq!((card.label.as_str(), card.folder.rsplit('/').next()), ("日本 <b>'\"; $x", Some("$a b")));
    assert_eq!(card.cwd.rsplit('/').next(), Some("$a\nb"));
}

#[tokio::test]
async fn an_open_ask_and_a_mute_survive_a_restart() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("job", "read -p 'Name? '");
    let ask = watch.ask(&pane, "Name?").await;
    watch.act(&pane, perch_panes::Action::Mute(true)).await.unwrap();
    let card = watch.restart().await.card(&pane, |_| true).await;
    assert_eq!((card.ask, card.muted), (Some(ask), true));
}

#[tokio::test]
async fn a_card_names_its_repository_in_every_worktree_and_follows_its_branch() {
    let watch = Watch::new().await;
    let pane = watch.tmux.session("work", "mkdir shop && cd shop && exec bash --norc --noprofile");
    watch.card(&pane, |card| card.project == "shop" && card.branch.is_none()).await;
    let commit = "git -c user.name=Dev -c user.email=dev@example.com commit --allow-empty -m Start";
    let steps = [
        (format!("git init -b trunk && {commit}"), Some("trunk")),
        ("git worktree add -b fix/total ../fix && mkdir ../fix/src && cd ../fix/src".to_owned(), Some("fix/total")),
        ("git switch --detach".to_owned(), None),
    ];
    for (command, branch) in steps {
        watch.tmux.run(&["send-keys", "-t", &pane, &command, "Enter"]);
        watch.card(&pane, |card| card.project == "shop" && card.branch.as_deref() == branch).await;
    }
}
