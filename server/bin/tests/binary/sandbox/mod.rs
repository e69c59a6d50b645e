//! What a command can and cannot do.
#![cfg(target_os = "linux")]

mod building;
mod repository;
mod sight;

use std::path::Path;

use perch_testkit::{Script, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{Home, assert_has};

const BYPASS: &str = "[permissions]\nmode = \"bypass\"";
const VARIABLES: [(&str, &str); 3] = [("MY_KEY", "sk-1"), ("OTHER_TOKEN", "sk-2"), ("MY_COLOUR", "blue")];

/// A script that prints the name of each attempt that succeeds.
fn successes_of<T: AsRef<str>>(attempts: &[(&str, T)]) -> String {
    let line = |(name, attempt): &(&str, T)| format!("({}) >/dev/null 2>&1 && printf '{name} '\n", attempt.as_ref());
    attempts.iter().map(line).collect::<String>() + "printf end"
}

impl Home {
    /// What a command prints in a folder, for a user whose home folder is not Perch's own.
    async fn shell_in(&self, folder: &Path, call: Value) -> String {
        let mut command = self.command(&["-p", "go"]);
        std::fs::create_dir_all(self.user_home()).unwrap();
        command.current_dir(folder).env("HOME", self.user_home()).env_remove("CARGO_HOME").envs(VARIABLES);
        self.tool_in(command, "shell", call).await
    }

    fn user_home(&self) -> std::path::PathBuf {
        self.tmux.folder().join("user")
    }

    /// The same on a system without namespaces. Returns the question too.
    async fn shell_under_landlock(&self, version: &str, call: Value) -> (Value, String) {
        self.model.push_all([Script::tool("shell", call), Script::reply("ok")]);
        let server = self.serve_with(&[], &[&VARIABLES[..], &[("PERCH_LANDLOCK_VERSION", version)]].concat()).await;
        let chat = server.chat().await;
        server.say(&chat, "go").await;
        let ask = server.answer("Run this command", "Allow").await;
        server.settled(&chat).await;
        server.stop(Signal::TERM).await;
        (ask, self.last_request().last_text())
    }
}

/// Whether a process runs that has this among its arguments. Its id in the sandbox is not its id here.
fn is_running(mark: &str) -> bool {
    let arguments = |entry: std::fs::DirEntry| std::fs::read(entry.path().join("cmdline")).ok();
    let mut all = std::fs::read_dir("/proc").unwrap().flatten().filter_map(arguments);
    all.any(|line| line.split(|byte| *byte == 0).any(|word| word == mark.as_bytes()))
}

#[tokio::test]
async fn in_namespaces_and_on_the_newest_and_oldest_landlock_a_command_reaches_only_the_workspace() {
    let home = Home::with(&format!("{BYPASS}\nenv = [\"MY_*\"]\n[auth.test]\nenv = \"MY_KEY\"")).await;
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
        ("read", format!("cat {outside_name}")),
        ("data", format!("head -c1 {data}")),
        ("key", "env | grep sk-".to_owned()),
        ("parent", "grep -a sk- /proc/$PPID/environ".to_owned()),
        ("tmux", format!("tmux -S {socket} list-panes")),
    ];
    for (network, expected) in
        [(false, "workspace temporary variable end"), (true, "workspace temporary variable network end")]
    {
        let call = json!({"command": successes_of(&tries), "network": network});
        assert_eq!(home.shell_in(&home.path(""), call.clone()).await, expected);
        for version in ["99", "1"] {
            let (ask, printed) = home.shell_under_landlock(version, call.clone()).await;
            assert_has(&ask["prompt"], &["The sandbox is partial here", "git's config and hooks"]);
            assert_eq!((ask["options"].as_array().unwrap().len(), printed.as_str()), (2, expected));
        }
    }
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "kept");
}

#[tokio::test]
async fn without_a_sandbox_it_says_so_and_asks_even_in_bypass() {
    let home = Home::with(BYPASS).await;
    let without = |args| {
        let mut command = home.command(args);
        command.env("PERCH_LANDLOCK_VERSION", "0");
        command
    };
    let told = home.tool_in(without(&["-p", "go"]), "shell", json!({"command": "touch a"})).await;
    assert_has(told, &["cannot enforce a sandbox"]);
    assert!(!home.path("a").exists());
    home.model.push(Script::reply("OK"));
    let report = without(&["doctor", "--tmux-socket", home.tmux.socket()]).output().await.unwrap();
    assert_has(crate::printed(report).1, &["note  sandbox", "turns namespaces off"]);
}

#[tokio::test]
async fn one_command_can_be_approved_to_run_outside_and_never_for_good() {
    let home = Home::with(BYPASS).await;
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
async fn nothing_outlives_its_call_however_that_ends() {
    let home = Home::with(BYPASS).await;
    // A number of seconds that no other test's `sleep` has.
    let mark = format!("600.{}", std::process::id());
    let daemon =
        format!("mkfifo ready; setsid sh -c 'echo >ready; exec sleep {mark}' >/dev/null 2>&1 & cat ready; rm ready");
    let call = |then: &str| json!({"command": format!("{daemon}; echo started; {then}")});
    let until_gone = async || eventually("its end", async || (!is_running(&mark)).then_some(())).await;

    assert_has(home.tool("shell", call("true")).await, &["started"]);
    assert!(!is_running(&mark));
    assert_has(home.shell_under_landlock("99", call("true")).await.1, &["started"]);
    assert!(!is_running(&mark));
    let mut timed = call("sleep 600");
    timed["timeout"] = json!(3);
    assert_has(home.tool("shell", timed).await, &["started", "killed after 3 seconds"]);
    until_gone().await;

    for (outside, signal) in
        [(false, None), (false, Some(Signal::HUP)), (false, Some(Signal::KILL)), (true, Some(Signal::KILL))]
    {
        let home = Home::with(BYPASS).await;
        let mut call = call("sleep 600");
        call["outside"] = json!(outside);
        home.model.push(Script::tool("shell", call));
        let server = home.serve(&[]).await;
        let chat = server.chat().await;
        server.say(&chat, "go").await;
        if outside {
            server.answer("outside the sandbox", "Allow").await;
        }
        eventually("the daemon", async || is_running(&mark).then_some(())).await;
        match signal {
            Some(signal) => _ = server.stop(signal).await,
            None => {
                server.ok("sessions/stop", json!({"session": chat})).await;
                until_gone().await;
            }
        }
        until_gone().await;
    }
}
