//! Other machines, through a real sshd on loopback.

use std::os::unix::fs::symlink;

use perch_testkit::{Network, PrivateTmux, Repository, Script, Sshd, eventually, shell};
use serde_json::{Value, json};

use crate::launch::{file_has, launchers};
use crate::{Home, Server, assert_has};

/// The host `box`.
struct Remote {
    tmux: PrivateTmux,
    sshd: Sshd,
}

impl Remote {
    async fn new() -> Self {
        Self { tmux: PrivateTmux::new(), sshd: Sshd::start().await }
    }

    async fn home(&self, more: &str) -> Home {
        Home::with(&format!("{}{more}", self.sshd.host_toml(self.tmux.socket()))).await
    }
}

async fn failure_of_host(server: &Server, words: &str) -> Value {
    server.find("hosts/list", |host| host["tmux"].to_string().contains(words)).await
}

#[tokio::test]
async fn cards_asks_typing_and_attachments_work_on_another_machine_and_socket() {
    let (remote, second) = (Remote::new().await, PrivateTmux::new());
    let pane =
        remote.tmux.session("job", "read -s -p 'Password: ' secret; clear; echo \"$secret\" >got; exec cat >>got");
    second.shell("other").await;
    let home = remote.home(&format!("[hosts.second]\ntmux_socket = \"{}\"", second.socket())).await;
    home.tmux.shell("own").await;
    let server = home.serve(&[]).await;
    let ask = server.find("asks/list", |ask| ask["kind"] == "secret").await;
    for (label, host) in [("job", json!("box")), ("other", json!("second")), ("own", json!(null))] {
        let card = server.find("panes/list", |card| card["label"] == label).await;
        assert_eq!((&card["host"], &card["tmux_pane"]), (&host, &json!(pane)));
    }

    server.ok("asks/answer", json!({"ask": ask["id"], "text": "hunter2"})).await;
    server.find("panes/list", |card| card["host"] == "box" && card["ask"].is_null()).await;
    let text = "$(touch ran) `touch ran` '; touch ran; ' \\n #{pid} é日";
    server.ok("panes/send", json!({"pane": ask["pane"], "text": text, "submit": true})).await;
    assert_eq!(file_has(remote.tmux.folder().join("got"), "日\n").await, format!("hunter2\n{text}\n"));

    let attach = format!("panes/attach?pane={}&name=%24(touch%20ran).txt", ask["pane"].as_str().unwrap());
    let (status, attached) = server.post(&attach, "the file").await;
    assert_eq!(status, 200, "{attached}");
    assert_eq!(shell(remote.sshd.folder(), "cat home/perch-*/*.txt; find . -name ran"), "the file");
    assert_has(home.run(&["doctor"]).await.1, &["box: ", "second: "]);

    home.model.push_all([
        Script::tool("panes__list", json!({})),
        Script::tool("panes__send", json!({"pane": format!("box:{pane}"), "text": "more"})),
        Script::reply("Sent."),
    ]);
    let chat = server.chat().await;
    server.say(&chat, "Go").await;
    assert_has(&server.answer(" on box (", "Allow").await["prompt"], &["Send this to ", &format!("box:{pane}")]);
    assert_has(server.settled(&chat).await, &[&format!("box:{pane} job"), &format!("second:{pane} other")]);
    file_has(remote.tmux.folder().join("got"), "more\n").await;
}

#[tokio::test]
async fn an_agent_starts_in_a_worktree_there_and_its_changes_are_read() {
    let (remote, repo) = (Remote::new().await, Repository::with("echo one >\"it's \\$HOME.txt\""));
    let home = remote.home(&launchers()).await;
    let server = home.serve(&[]).await;
    let new = json!({"host": "box", "cwd": repo.path(), "launcher": "agent", "prompt": "Go", "branch": "$(id)'"});
    let of = json!({"pane": server.ok("panes/create", new).await["id"]});
    let worktree = repo.sh("git worktree list --porcelain | sed -n 's/^worktree //p' | tail -n 1");
    file_has(format!("{worktree}/got"), "Go\n").await;
    std::fs::write(format!("{worktree}/it's $HOME.txt"), "two\n").unwrap();

    let changes = server.ok("changes/list", json!({"of": of})).await;
    assert_eq!(json!([changes["branch"], changes["files"][1]["path"]]), json!(["$(id)'", "it's $HOME.txt"]));
    let lines = server.ok("changes/diff", json!({"of": of, "path": "it's $HOME.txt"})).await["lines"].clone();
    assert_eq!(json!([lines[0]["text"], lines[1]["text"]]), json!(["one", "two"]));
    assert_eq!(remote.tmux.run(&["list-sessions", "-F", "#{session_name}"]), "perch");
}

#[tokio::test]
async fn a_lost_host_greys_its_cards_refuses_answers_holds_up_nothing_and_comes_back() {
    for network in [Network::Down, Network::Stalled] {
        let remote = Remote::new().await;
        remote.tmux.session("job", "read -p 'Deploy? [y/N] ' answer; echo \"$answer\" >got; exec sleep 600");
        let home = remote.home("").await;
        let own = home.tmux.session("own", "exec cat >got");
        let server = home.serve(&[]).await;
        let (ask, own) = (server.find("asks/list", |_| true).await, server.card(&own).await);

        remote.sshd.set_network(network);
        server.ok("panes/send", json!({"pane": own["id"], "text": "here", "submit": true})).await;
        assert_eq!(home.tmux.file("got", 5).await, "here\n");
        assert_ne!(server.post("asks/answer", json!({"ask": ask["id"], "options": [0]})).await.0, 200);
        server.find("panes/list", |card| card["lost"] == true).await;
        assert_has(
            server.post("asks/answer", json!({"ask": ask["id"], "options": [0]})).await.1,
            &["box is out of reach"],
        );

        remote.sshd.set_network(Network::Up);
        server.find("panes/list", |card| card["host"] == "box" && card["lost"] == false).await;
        server.answer("Deploy?", "N").await;
        assert_eq!(remote.tmux.file("got", 2).await.to_lowercase(), "n\n", "{network:?}");
    }
}

#[tokio::test]
async fn an_unknown_or_changed_key_a_refused_sign_in_and_a_missing_tmux_are_named() {
    let remote = Remote::new().await;
    let (home, folder) = (remote.home("").await, remote.sshd.folder());
    for (change, says) in [
        (": >known_hosts", "The host key of box is not known"),
        ("echo \"box $(cat user.pub)\" >known_hosts", "The host key of box has changed"),
        ("echo \"box $(cat host.pub)\" >known_hosts; mv user.pub away", "box refused the sign-in"),
    ] {
        shell(folder, change);
        let server = home.serve(&[]).await;
        failure_of_host(&server, says).await;
        assert_has(server.post("panes/options", json!({"host": "box"})).await.1, &[says]);
        assert_has(home.run(&["doctor"]).await.1, &[says]);
        server.stop(rustix::process::Signal::TERM).await;
    }
    assert_eq!(shell(folder, "mv away user.pub; mkdir bin; wc -l <known_hosts").trim(), "1");

    for program in ["sh", "uname", "printf"] {
        symlink(shell(folder, &format!("which {program}")), folder.join("bin").join(program)).unwrap();
    }
    remote.sshd.set_path(folder.join("bin").to_str().unwrap());
    let server = home.serve(&[]).await;
    failure_of_host(&server, "tmux is not installed on box").await;

    home.configure_with("");
    eventually("the host to go", async || (server.ok("hosts/list", json!({})).await == json!([])).then_some(())).await;
}

#[tokio::test]
async fn nothing_that_stays_behind_on_a_host_keeps_its_tmux_from_ending() {
    let remote = Remote::new().await;
    let pane = remote.tmux.session("flood", "exec yes");
    let home = remote.home("").await;
    let server = home.serve(&[]).await;
    server.find("panes/list", |card| card["host"] == "box").await;
    assert_eq!(remote.tmux.run(&["list-clients"]), "");
    server.stop(rustix::process::Signal::KILL).await;
    remote.tmux.run(&["kill-pane", "-t", &pane]);
    remote.tmux.has_ended().await;
}
