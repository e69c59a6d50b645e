//! Starting work in panes and worktrees, and reviewing its changes.

use std::os::unix::fs::PermissionsExt;

use perch_testkit::{Repository, Script, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{Home, assert_has, support};

/// An agent that is slow to start, and throws away what is typed meanwhile.
pub fn launchers() -> String {
    let start = format!("read -t 2 lost; exec -a claude node {}", support("live-agent.js"));
    format!("[launchers]\nagent = \"exec bash -c '{start}'\"\nfailing = \"echo no such luck; exit 3\"\n")
}

pub async fn file_has(path: impl AsRef<std::path::Path>, text: &str) -> String {
    let read = async || std::fs::read_to_string(&path).ok().filter(|all| all.contains(text));
    eventually(&format!("{text:?} in {}", path.as_ref().display()), read).await
}

#[tokio::test]
async fn an_agent_starts_in_a_worktree_gets_its_prompt_when_ready_and_outlives_perch() {
    let (home, repo) = (Home::with(&launchers()).await, Repository::with("echo one >a.txt"));
    let server = home.serve(&[]).await;
    let new = json!({"cwd": repo.path(), "launcher": "agent", "prompt": "Mend it", "branch": "fix/total"});
    let id = server.ok("panes/create", new.clone()).await["id"].clone();
    let card = server.find("panes/list", |card| card["id"] == id).await;
    let worktree = repo.sh("git worktree list --porcelain | sed -n 's/^worktree //p' | tail -n 1");
    assert_eq!(file_has(format!("{worktree}/got"), "\n").await, "Mend it\n");

    assert_has(server.post("panes/create", new).await.1, &["The branch `fix/total` already exists"]);
    let options = server.ok("panes/options", json!({})).await;
    assert_eq!(options["folders"][0], json!(repo.path()));
    server.stop(Signal::TERM).await;
    assert_has(home.tmux.screen(card["tmux_pane"].as_str().unwrap()), &["Mend it"]);
    assert_eq!(home.tmux.run(&["list-sessions", "-F", "#{session_name}"]), "perch");
}

#[tokio::test]
async fn what_cannot_start_says_why_and_names_are_never_run() {
    let home = Home::with(&launchers()).await;
    let odd = "a b'$(touch ran)#(touch ran);";
    home.write(&format!("{odd}/inner/file"), "");
    home.write("~/.local/bin/aider", "#!/bin/sh\n");
    std::fs::set_permissions(home.path("~/.local/bin/aider"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let server = home.serve(&[]).await;
    assert_has(&server.ok("panes/options", json!({})).await["launchers"], &["\"aider\"", "\"agent\"", "\"shell\""]);
    assert_eq!(server.ok("panes/browse", json!({"path": home.path(odd)})).await["children"], json!(["inner"]));

    let start = |field: &str, value: Value| {
        let mut body = json!({"cwd": home.path(odd), "launcher": "shell"});
        body[field] = value;
        body
    };
    for (field, value, says) in [
        ("cwd", json!("/no/such"), "There is no folder /no/such"),
        ("cwd", json!("x".repeat(4097)), "4,096 bytes"),
        ("launcher", json!("rm"), "There is no launcher"),
        ("branch", json!("new"), "is not in a git repository"),
        ("name", json!("x".repeat(101)), "1 to 100 characters"),
        ("host", json!("moon"), "moon"),
    ] {
        let (status, problem) = server.post("panes/create", start(field, value)).await;
        assert!((400..500).contains(&status) && problem.to_string().contains(says), "{field}: {status} {problem}");
    }
    assert_eq!(server.ok("panes/list", json!({})).await, json!([]));

    let id = server.ok("panes/create", start("name", json!(odd))).await["id"].clone();
    server.find("panes/list", |card| card["label"] == odd && card["cwd"].as_str().unwrap().ends_with(odd)).await;
    server.ok("panes/rename", json!({"pane": id, "name": "-t #{pane_id};"})).await;
    server.find("panes/list", |card| card["label"] == "-t #{pane_id};").await;
    assert_eq!(server.ok("changes/list", json!({"of": {"pane": id}})).await, json!(null));
    assert!(!home.path("ran").exists() && !home.path(odd).join("ran").exists());

    let failed = server.ok("panes/create", start("launcher", json!("failing"))).await["id"].clone();
    let card = server.find("panes/list", |card| card["id"] == failed && card["dead"] == true).await;
    let history = home.tmux.run(&["capture-pane", "-p", "-S", "-", "-t", card["tmux_pane"].as_str().unwrap()]);
    assert_has(history, &["no such luck"]);
}

#[tokio::test]
async fn a_pane_restarts_and_closes_and_its_worktree_goes_only_with_nothing_to_lose() {
    let home = Home::with("[launchers]\ncount = \"echo started >>$HOME/starts; exec sleep 600\"").await;
    let (repo, server) = (Repository::with("echo one >a.txt"), home.serve(&[]).await);
    let new = json!({"cwd": repo.path(), "launcher": "count", "branch": "work"});
    let pane = server.ok("panes/create", new).await["id"].clone();
    file_has(home.path("~/starts"), "started\n").await;
    server.ok("panes/restart", json!({"pane": pane})).await;
    file_has(home.path("~/starts"), "started\nstarted\n").await;
    server.find("panes/list", |card| card["cwd"].as_str().unwrap().ends_with("/work")).await;

    let close = json!({"pane": pane, "remove_worktree": true});
    repo.sh("echo two >../repo.worktrees/work/b.txt");
    assert_has(server.post("panes/close", &close).await.1, &["it has uncommitted changes"]);
    repo.sh("cd ../repo.worktrees/work; git add .; git commit -q -m second");
    assert_has(server.post("panes/close", &close).await.1, &["not merged into `main`"]);
    repo.sh("git merge -q work");
    server.ok("panes/close", close).await;
    assert_eq!(repo.sh("git worktree list | wc -l; cat b.txt").split_whitespace().collect::<Vec<_>>(), ["1", "two"]);
    eventually("the card to go", async || (server.ok("panes/list", json!({})).await == json!([])).then_some(())).await;
    assert_has(server.ok("audit/list", json!({})).await, &["Started count in", "Restarted", "Closed"]);
}

#[tokio::test]
async fn a_large_diff_comes_in_pages_and_a_review_reaches_an_agent_once_and_never_a_shell() {
    let (home, repo) = (Home::with(&launchers()).await, Repository::with("echo 'let a = 1;' >a.rs"));
    repo.sh("echo 'let a = \"<img src=x>\";' >a.rs; seq 50000 >long.txt; echo got >.git/info/exclude");
    let server = home.serve(&[]).await;
    let start = async |launcher: &str| json!({"pane": server.ok("panes/create", json!({"cwd": repo.path(), "launcher": launcher})).await["id"]});
    let (shell, agent) = (start("shell").await, start("agent").await);
    server.find("panes/list", |card| card["tool"] == "claude" && card["state"] == "idle").await;

    let files = server.ok("changes/list", json!({"of": agent})).await["files"].clone();
    assert_eq!(json!([files[0]["path"], files[1]["status"], files[1]["added"]]), json!(["a.rs", "new", 50_000]));
    let page = server.ok("changes/diff", json!({"of": agent, "path": "long.txt", "skip": 2000})).await;
    assert_eq!(json!([page["lines"].as_array().unwrap().len(), page["more"]]), json!([1000, 47_000]));
    let html = server.ok("changes/diff", json!({"of": agent, "path": "a.rs"})).await["lines"][1]["html"].to_string();
    assert!(html.contains("<span") && html.contains("&lt;img") && !html.contains("<img"), "{html}");

    let comment = json!({"path": "a.rs", "line": 1, "code": "let a\u{1b}[201~", "text": "Why?"});
    let review = |of: &Value, count| json!({"of": of, "comments": vec![&comment; count], "client_id": "r"});
    assert_eq!(server.post("changes/review", review(&shell, 1)).await.0, 409);
    assert_has(server.post("changes/review", review(&agent, 201)).await.1, &["1 to 200 comments"]);
    for _ in 0..2 {
        server.ok("changes/review", review(&agent, 1)).await;
    }
    let got = file_has(repo.path().join("got"), "Why?\n").await;
    assert_eq!(got, "Review comments on your changes:\n\na.rs:1\n> let a [201~\nWhy?\n");
}

#[tokio::test]
async fn a_chat_and_its_child_each_take_a_worktree() {
    let (home, repo) = (Home::with("[permissions]\nmode = \"accept-edits\"").await, Repository::with("echo one >a"));
    home.model.push_all([
        Script::tool("subagents__run", json!({"prompt": "Write b", "branch": "child"})),
        Script::tool("write", json!({"path": "b", "content": "two\n"})),
        Script::reply("Written."),
        Script::reply("Done."),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.ok("sessions/create", json!({"cwd": repo.path(), "branch": "own"})).await["id"].clone();
    server.say(&chat, "Go").await;
    server.answer("Make a git worktree for a child", "Allow").await;
    assert_has(server.settled(&chat).await, &["on the branch child"]);
    assert_eq!(repo.sh("cd ..; find . -name b"), "./repo.worktrees/child/b");

    let changes = server.ok("changes/list", json!({"of": {"session": chat}})).await;
    assert_eq!(json!([changes["branch"], changes["base"], changes["files"]]), json!(["own", "main", []]));
    server.ok("changes/remove_worktree", json!({"session": chat})).await;
    assert_eq!(repo.sh("ls ../repo.worktrees"), "child");
    server.say(&chat, "More").await;
    assert_has(server.settled(&chat).await, &["has been removed. Start a new chat"]);
}

#[tokio::test]
async fn a_first_prompt_never_runs_in_a_shell_that_has_taken_the_agents_place() {
    let home = Home::with("[launchers]\nagent = \"exec bash --norc\"").await;
    let server = home.serve(&[]).await;
    server.ok("panes/create", json!({"cwd": home.path(""), "launcher": "agent", "prompt": "touch ran"})).await;
    let failed = server.find("audit/list", |entry| entry["delivery"] == "failed" && !entry["reason"].is_null()).await;
    assert_has(failed, &["No agent runs in this pane"]);
    assert!(!home.path("ran").exists());
}

#[tokio::test]
async fn tmux_survives_the_restart_of_a_pane_that_floods() {
    let home = Home::new().await;
    let pane = home.tmux.session("flood", "echo started >>starts; exec yes");
    let server = home.serve(&[]).await;
    let card = server.card(&pane).await;
    for count in 2..12 {
        server.ok("panes/restart", json!({"pane": card["id"]})).await;
        file_has(home.tmux.folder().join("starts"), &"started\n".repeat(count)).await;
    }
}

#[tokio::test]
async fn a_tmux_that_perch_starts_gets_no_providers_key() {
    // Cargo sets both of these for a test, and so for the server.
    let home = Home::with("[auth.other]\nenv = \"CARGO_PKG_NAME\"").await;
    let server = home.serve(&[]).await;
    server.ok("panes/create", json!({"cwd": home.path(""), "launcher": "shell"})).await;
    let environment = home.tmux.run(&["show-environment", "-g"]);
    assert!(environment.contains("CARGO_PKG_VERSION=") && !environment.contains("CARGO_PKG_NAME"));
}

#[tokio::test]
async fn what_is_started_runs_in_its_folder_whatever_the_start_up_files_and_tmux_options_do() {
    let odd = "a $b 'c' #d";
    let moves_away = "cd /";
    for (shell, file, text) in [
        ("bash", ".bashrc", moves_away),
        ("zsh", ".zshrc", moves_away),
        ("fish", ".config/fish/config.fish", moves_away),
        ("bash", ".bashrc", "cd /; PS1='$ ' exec zsh -f"),
    ] {
        let home = Home::with("[launchers]\nwhere = \"pwd >>from-launcher; cat >/dev/null\"").await;
        home.write(&format!("{odd}/file"), "");
        home.write(&format!("~/{file}"), text);
        home.write("~/.bash_profile", ". ~/.bashrc");
        let shell = perch_testkit::shell(home.tmux.folder(), &format!("which {shell}"));
        let options = format!("set -g default-shell {shell}\nset -g destroy-unattached on\nset -s exit-unattached on");
        home.write("~/.tmux.conf", options);
        let server = home.serve(&[]).await;
        let folder = home.path(odd).canonicalize().unwrap();
        server.ok("panes/create", json!({"cwd": folder, "launcher": "where"})).await;
        server.ok("panes/create", json!({"cwd": folder, "launcher": "shell", "prompt": "pwd >>from-shell"})).await;
        for name in ["from-launcher", "from-shell"] {
            assert_eq!(file_has(folder.join(name), "\n").await, format!("{}\n", folder.display()), "{shell}: {text}");
        }
    }
}

#[tokio::test]
async fn a_shell_that_perch_starts_reads_its_own_files_and_reports_exit_statuses() {
    for (shell, file) in [("bash", ".bash_profile"), ("zsh", ".zshrc"), ("fish", ".config/fish/config.fish")] {
        let home = Home::with("").await;
        home.write(&format!("~/{file}"), "alias fail=\"sh -c 'sleep 1; exit 3'\"\n");
        let search_path = std::env::var_os("PATH").unwrap();
        let program = std::env::split_paths(&search_path).map(|folder| folder.join(shell)).find(|path| path.exists());
        let server = home.serve_with(&[], &[("SHELL", program.unwrap().to_str().unwrap())]).await;
        server.ok("panes/create", json!({"cwd": home.path("."), "launcher": "shell", "prompt": "fail"})).await;
        let card = server.find("panes/list", |card| card["command"]["exit_status"] == 3).await;
        assert_eq!(card["outcome"], "failed", "{shell}");
    }
}
