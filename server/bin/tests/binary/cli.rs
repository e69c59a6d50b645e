use std::process::Stdio;

use perch_testkit::{ClosedPort, Script, soon};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::{Home, printed};

#[tokio::test]
async fn print_runs_one_turn_from_an_argument_or_a_pipe_and_stores_it() {
    let home = Home::new().await;
    home.model.always(|request| {
        Script::new()
            .think("hm")
            .say("You said ")
            .say(request.body["messages"][1]["content"].as_str().unwrap())
            .finish()
    });
    assert_eq!(home.run(&["-p", "hi"]).await, (0, "You said hi\n".into(), String::new()));

    let mut piped = home.command(&["-p"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(b"piped").await.unwrap();
    assert_eq!(printed(piped.wait_with_output().await.unwrap()).1, "You said piped\n");
    assert_eq!(home.serve(&[]).await.ok("sessions/list", json!({})).await[1]["preview"], "You said hi");
}

#[tokio::test]
async fn mistakes_end_with_a_plain_message_and_a_failing_status() {
    let home = Home::new().await;
    let check = async |args: &[&str], code, says: &str| {
        let (got, stdout, stderr) = home.run(args).await;
        assert!(
            got == code && stdout.is_empty() && stderr.contains(says) && !stderr.contains("panicked"),
            "{args:?}: {got} {stderr}"
        );
    };
    let server = home.serve(&[]).await;
    let serve = ["serve", "--tmux-socket", home.tmux.socket(), "--listen"];
    check(&[&serve[..], &[server.url.trim_start_matches("http://")]].concat(), 1, "already in use").await;
    check(&[&serve[..], &["127.0.0.1:0"]].concat(), 1, "Another Perch already serves").await;
    check(&[&serve[..], &["7373"]].concat(), 1, "An address looks like").await;
    check(&["--lisen"], 2, "--listen").await;
    check(&["-p", " "], 1, "empty").await;
    check(&["screen", "record", "%9", "--tmux-socket", home.tmux.socket()], 1, "tmux is not running").await;

    let closed = ClosedPort::new();
    home.configure(&format!(
        "[defaults]\nmodel = \"a:b\"\n[providers.a]\napi = \"openai-chat\"\nbase_url = \"{}\"",
        closed.url()
    ));
    check(&["-p", "hi"], 1, "Cannot reach the model at http://127.0.0.1").await;
    home.configure("");
    check(&["-p", "hi"], 1, "No model is set").await;
    home.configure("[server]\n\nlisten = 7373");
    check(&[&serve[..], &["127.0.0.1:0"]].concat(), 1, "config.toml:3: `server.listen`").await;
}

#[tokio::test]
async fn a_recorded_screen_reads_and_scores_like_the_live_one() {
    let home = Home::new().await;
    let pane = home.tmux.session("job", "read -p 'Name of the release: '");
    home.tmux.shows(&pane, "release").await;
    let mut case: Value =
        serde_json::from_str(&home.run(&["screen", "record", &pane, "--tmux-socket", home.tmux.socket()]).await.1)
            .unwrap();
    case["expect"] = json!({"state": "waiting", "kind": "secret"});
    let folder = home.tmux.folder().to_str().unwrap();
    let [recorded, plain, missing] = ["case.json", "plain.txt", "missing.txt"].map(|name| format!("{folder}/{name}"));
    std::fs::write(&recorded, format!("\u{feff}{case}\r\n")).unwrap();
    std::fs::write(&plain, "Pick one?\r\n\x1b[32m> 1. Left\x1b[0m\r\n  2. Right\r\n").unwrap();

    let (code, lines, errors) = home.run(&["screen", "read", &recorded, &missing, &plain]).await;
    let cards: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(code == 1 && errors.contains("missing.txt"));
    assert_eq!(
        json!([cards[0]["file"], cards[0]["ask"]["prompt"], cards[1]["ask"]["options"][1]["label"]]),
        json!([recorded, "Name of the release:", "Right"])
    );

    home.model.push(Script::reply(r#"{"state": "idle", "headline": "Releasing"}"#));
    let report = home.run(&["screen", "eval", "--model", "test:reader", folder]).await.1;
    assert!(
        report.contains("case.json: kind: expected Secret") && report.contains("tokens: 100 in, 10 out"),
        "{report}"
    );
}

#[tokio::test]
async fn the_doctor_names_each_fault_with_its_remedy() {
    let home = Home::new().await;
    home.tmux.shell("work").await;
    let closed = ClosedPort::new();
    let _server = home.serve(&["--public-url", closed.url().replace("http:", "https:").trim_end_matches("/v1")]).await;
    home.model.push(Script::status(401, "no key"));
    let (code, report, _) = home.run(&["doctor", "--tmux-socket", home.tmux.socket()]).await;
    let lines: Vec<&str> = report.lines().collect();
    let expected = [
        ("ok    config", "config.toml"),
        ("ok    tmux", "is running"),
        ("FAIL  models", "check the key"),
        ("ok    sandbox", "confines"),
        ("note  clipboard", "xclip"),
        ("note  push", "Notifications"),
        ("FAIL  public URL", "Check that the tunnel is running"),
        ("note  previews", "set `preview_url`"),
    ];
    assert!(code == 1 && lines.len() == expected.len(), "{report}");
    assert!(
        lines.iter().zip(expected).all(|(line, (start, remedy))| line.starts_with(start) && line.contains(remedy)),
        "{report}"
    );
}

#[tokio::test]
async fn nothing_that_outlives_the_server_keeps_tmux_from_ending() {
    let home = Home::new().await;
    for signal in [Signal::TERM, Signal::KILL] {
        let pane = home.tmux.session("busy", "while :; do date; sleep .01; done");
        let server = home.serve(&[]).await;
        server.card(&pane).await;
        server.stop(signal).await;
        home.tmux.run(&["kill-pane", "-t", &pane]);
        home.tmux.has_ended().await;
    }
}

#[tokio::test]
async fn a_scripts_question_comes_back_after_a_restart_as_the_same_ask_until_its_timeout() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let start = |args: &[&str]| home.command(args).stdout(Stdio::piped()).spawn().unwrap();
    let patient = start(&["ask", "Deploy?", "--option", "Yes", "--option", "No"]);
    let before = server.find("asks/list", |ask| ask["prompt"] == "Deploy?").await;
    let mut hasty = start(&["ask", "Soon?", "--timeout", "3s"]);
    server.find("asks/list", |ask| ask["prompt"] == "Soon?").await;
    server.stop(Signal::KILL).await;
    assert_eq!(soon("the timeout", hasty.wait()).await.unwrap().code(), Some(124));

    let server = home.serve(&[]).await;
    assert_eq!(server.answer("Deploy?", "No").await, before);
    assert_eq!(soon("the answer", patient.wait_with_output()).await.unwrap().stdout, b"No\n");
}

#[tokio::test]
async fn the_shell_integration_reports_exit_statuses() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let perch = env!("CARGO_BIN_EXE_perch");
    for (shell, start, line) in [
        ("bash", "bash --norc", format!("eval \"$({perch} shell-init bash)\"")),
        ("zsh", "zsh -f", format!("eval \"$({perch} shell-init zsh)\"")),
        ("fish", "fish --no-config", format!("{perch} shell-init fish | source")),
    ] {
        let pane =
            home.tmux.session(shell, &format!("export HOME=$PWD; unset XDG_CONFIG_HOME XDG_DATA_HOME; exec {start}"));
        home.tmux.type_line(&pane, &format!("{line}; echo loaded-''{shell}"));
        home.tmux.shows(&pane, &format!("loaded-{shell}")).await;
        for status in [3, 0] {
            let command = format!("sh -c 'exit {status}'");
            home.tmux.type_line(&pane, &command);
            server
                .find("panes/list", |card| {
                    card["tmux_pane"] == pane
                        && card["command"]["exit_status"] == status
                        && card["command"]["text"] == command
                })
                .await;
        }
    }
}
