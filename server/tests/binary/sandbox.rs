//! What a command can and cannot do.
#![cfg(target_os = "linux")]

use perch_testkit::{Script, eventually};
use serde_json::{Value, json};

use crate::{Home, assert_has};

const BYPASS: &str = "[permissions]\nmode = \"bypass\"\nenv = [\"MY_*\"]\n[auth.test]\nenv = \"MY_KEY\"";

async fn shell(home: &Home, landlock: &str, call: Value) -> String {
    let mut command = home.command(&["-p", "go"]);
    command.envs([
        ("PERCH_LANDLOCK_VERSION", landlock),
        ("MY_KEY", "sk-1"),
        ("OTHER_TOKEN", "sk-2"),
        ("MY_COLOUR", "blue"),
    ]);
    home.tool_in(command, "shell", call).await
}

#[tokio::test]
async fn on_the_newest_and_the_oldest_landlock_a_command_reaches_only_the_workspace() {
    let home = Home::with(BYPASS).await;
    home.tmux.shell("work").await;
    let (outside, socket) = (home.tmux.folder().join("outside"), home.tmux.run(&["display", "-p", "#{socket_path}"]));
    std::fs::write(&outside, "kept").unwrap();
    let address = home.model.url().replace("http://", "").replace("/v1", "").replace(':', "/");
    let (outside_name, data) = (outside.display(), home.path("~/perch.db").display().to_string());
    let tries = [
        ("workspace", "echo x > a && mkdir -p d && cat a".to_owned()),
        ("temporary", "echo x > \"$TMPDIR/a\"".to_owned()),
        ("variable", "test \"$MY_COLOUR\" = blue".to_owned()),
        ("network", format!("exec 3<>/dev/tcp/{address}")),
        ("outside", format!("echo x >> {outside_name}")),
        (
            "emptied",
            format!(
                "perl -e 'truncate(q({outside_name}), 0) or sysopen(F, q({outside_name}), 512) or sysopen(F, q({outside_name}), 515) or die'"
            ),
        ),
        ("linked", format!("ln -sf {outside_name} link && echo x >> link")),
        ("data", format!("head -c1 {data}")),
        ("key", "env | grep sk-".to_owned()),
        ("parent", "grep -a sk- /proc/$PPID/environ".to_owned()),
        ("tmux", format!("tmux -S {socket} list-panes")),
    ];
    let script: String =
        tries.iter().map(|(name, attempt)| format!("({attempt}) >/dev/null 2>&1 && printf '{name} '\n")).collect();
    for version in ["99", "1"] {
        let command = script.clone() + "true";
        assert_eq!(shell(&home, version, json!({"command": command})).await, "workspace temporary variable ");
        assert_eq!(
            shell(&home, version, json!({"command": command, "network": true})).await,
            "workspace temporary variable network "
        );
    }
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "kept");
}

#[tokio::test]
async fn without_a_sandbox_it_says_so_and_asks_even_in_bypass() {
    let home = Home::with(BYPASS).await;
    assert_has(shell(&home, "0", json!({"command": "touch a"})).await, &["cannot enforce a sandbox"]);
    assert!(!home.path("a").exists());
}

#[tokio::test]
async fn one_command_can_be_approved_to_run_outside_and_never_for_good() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    let target = home.tmux.folder().join("made");
    home.model.push_all([
        Script::tool("shell", json!({"command": format!("touch {}", target.display()), "outside": true})),
        Script::reply("ok"),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    assert_eq!(server.answer("outside the sandbox", "Allow").await["options"].as_array().unwrap().len(), 2);
    server.settled(&chat).await;
    assert!(target.exists());
}

#[tokio::test]
async fn a_time_limit_or_a_stop_kills_the_whole_process_group() {
    let home = Home::with("[permissions]\nmode = \"bypass\"").await;
    let start = |file| format!("sleep 600 & echo $! > {file}; echo started; wait");
    let until_dead = async |file| {
        let state = format!("/proc/{}/stat", home.read(file).trim());
        eventually("its end", async || {
            std::fs::read_to_string(&state).map_or(true, |stat| stat.contains(") Z")).then_some(())
        })
        .await;
    };
    assert_has(
        home.tool("shell", json!({"command": start("timed"), "timeout": 2})).await,
        &["started", "killed after 2 seconds"],
    );
    until_dead("timed").await;

    home.model.push(Script::tool("shell", json!({"command": start("stopped")})));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    eventually("the command", async || home.path("stopped").metadata().ok().filter(|file| file.len() > 0)).await;
    server.ok("sessions/stop", json!({"session": chat})).await;
    until_dead("stopped").await;
}
