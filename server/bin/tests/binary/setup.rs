//! `perch setup` and `perch service`, with stand-ins for the service manager and the tunnels.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use perch_testkit::{Script, eventually, soon};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Home, assert_has, http_client, printed};

const UNIT: &str = "~/.config/systemd/user/perch.service";

/// A home with no model, whose service is removed in the end.
struct Newcomer {
    home: Home,
    url: String,
}

impl Newcomer {
    async fn new() -> Self {
        let home = Home::new().await;
        let listen = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let socket = home.tmux.socket();
        home.configure(&format!(
            "[server]\nlisten = \"{listen}\"\npreview_listen = \"127.0.0.1:0\"\ntmux_socket = {socket:?}\n"
        ));
        Self { home, url: format!("http://{listen}") }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(args);
        command.env("PATH", path_with_stand_ins()).env("SHELL", "/bin/bash").env_remove("XDG_CONFIG_HOME");
        command.env("CODEX_HOME", self.home.path("~/moved-codex"));
        command
    }

    async fn run(&self, args: &[&str], answers: &str) -> (i32, String) {
        answered(self.command(args), answers).await
    }

    /// What a command that must succeed says.
    async fn output(&self, args: &[&str], answers: &str) -> String {
        let (code, said) = self.run(args, answers).await;
        assert_eq!(code, 0, "{said}");
        said
    }

    async fn call(&self, endpoint: &str, body: Value) -> Value {
        let token = self.home.output(&["token"]).await;
        let request = http_client().post(format!("{}/api/v1/{endpoint}", self.url)).bearer_auth(token.trim());
        soon(endpoint, request.body(body.to_string()).send()).await.unwrap().json().await.unwrap()
    }
}

impl Drop for Newcomer {
    fn drop(&mut self) {
        let _ = self.command(&["service", "uninstall"]).as_std_mut().output();
    }
}

fn path_with_stand_ins() -> String {
    format!("{}/tests/stand-ins:{}", env!("CARGO_MANIFEST_DIR"), std::env::var("PATH").unwrap())
}

async fn answered(mut command: Command, answers: &str) -> (i32, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that asks nothing may have ended already.
    let _ = child.stdin.take().unwrap().write_all(answers.as_bytes()).await;
    let (code, output, errors) = printed(soon("perch to end", child.wait_with_output()).await.unwrap());
    (code, output + &errors)
}

#[tokio::test]
async fn setup_leads_from_nothing_to_an_answered_approval_and_asks_nothing_the_second_time() {
    let user = Newcomer::new().await;
    let home = &user.home;
    home.write("~/.bashrc", "alias mine=true");
    home.model.always(|_| Script::reply("OK"));
    let said = user.output(&["setup"], &format!("\n{}\ny\nbig\nmaybe\nY\nyes\n\n\n", home.model.url())).await;
    assert_has(&said, &["| KillMode=process", "Answer y or n", "lingering", "https://desk.tailnet.test/pair?key="]);
    assert_has(home.read("~/.bashrc"), &["alias mine=true\neval \"$(/", "perch shell-init bash)\"\n"]);
    assert_has(home.read("~/calls"), &[&format!("tailscale serve --bg --https=443 {}\n", user.url)]);
    assert_has(
        home.read("~/config.toml"),
        &["model = \"local:big", "preview_url = \"https://desk.tailnet.test:8443\""],
    );
    assert!(home.path("~/lingers").exists() && !home.read("~/journal").contains("pair?key"));

    let asking = home.output(&["ask", "Deploy?", "-o", "Allow", "-o", "Deny"]);
    let answering = async {
        let ask = eventually("the ask", async || user.call("asks/list", json!({})).await.get(0).cloned()).await;
        user.call("asks/answer", json!({"ask": ask["id"], "options": [0]})).await
    };
    assert_eq!(tokio::join!(asking, answering).0, "Allow\n");

    let before = (home.read("~/perch.service.pid"), home.read("~/.bashrc"));
    let again = user.output(&["setup"], "").await;
    assert!(!again.contains("[Y/n]") && again.contains("/pair?key="), "{again}");
    assert_eq!((home.read("~/perch.service.pid"), home.read("~/.bashrc")), before);

    let moved = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    home.write("~/config.toml", home.read("~/config.toml").replace(&user.url["http://".len()..], &moved));
    assert_has(user.output(&["setup"], "y\ny\n").await, &["Tailscale does not lead", "/pair?key="]);
    assert!(home.read("~/served/443").contains(&moved) && TcpStream::connect(&moved).is_ok());
}

#[tokio::test]
async fn setup_leads_no_tunnel_to_another_programs_port_while_perch_serves_elsewhere() {
    let user = Newcomer::new().await;
    let home = &user.home;
    user.output(&["setup"], "n\n\ny\ny\nn\n").await;
    let before = (home.read("~/served/443"), home.read("~/perch.service.pid"));

    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other.local_addr().unwrap().to_string();
    home.write("~/config.toml", home.read("~/config.toml").replace(&user.url["http://".len()..], &taken));
    let (code, said) = user.run(&["setup"], "n\n\ny\ny\ny\n").await;
    assert!(code == 1 && said.contains("Another program listens") && !said.contains("It is running"), "{said}");
    assert_has(user.run(&["service", "install"], "").await.1, &["Another program listens"]);
    assert_eq!((home.read("~/served/443"), home.read("~/perch.service.pid")), before);
}

#[tokio::test]
async fn setup_mends_both_addresses_names_what_it_replaces_and_takes_no_port_of_funnels() {
    let user = Newcomer::new().await;
    let home = &user.home;
    user.output(&["setup"], "n\n\ny\nn\n").await;
    std::fs::remove_file(home.path("~/served/8443")).unwrap();
    home.write("~/served/443", "http://127.0.0.1:3000");

    home.write("~/funnel", "");
    let (code, said) = user.run(&["setup"], "n\n\nn\n").await;
    assert!(code == 1 && said.contains("Funnel opens desk.tailnet.test:443 to everybody"), "{said}");

    std::fs::remove_file(home.path("~/funnel")).unwrap();
    assert_has(user.output(&["setup"], "n\n\ny\ny\nn\n").await, &["It serves http://127.0.0.1:3000 there"]);
    assert_eq!(home.read("~/served/443").trim(), user.url);
    assert!(home.path("~/served/8443").exists());
}

#[tokio::test]
async fn previews_get_no_address_while_their_port_is_taken_and_one_with_a_restart_afterwards() {
    let user = Newcomer::new().await;
    let home = &user.home;
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let previews = other.local_addr().unwrap().to_string();
    home.write("~/config.toml", home.read("~/config.toml").replace("127.0.0.1:0", &previews));
    assert_has(user.output(&["setup"], "n\n\ny\ny\ny\n").await, &["Previews are left out", "/pair?key="]);
    assert!(!home.path("~/served/8443").exists());

    drop(other);
    assert_has(user.output(&["setup"], "n\n\ny\ny\n").await, &["need a second address"]);
    assert!(home.read("~/served/8443").contains(&previews) && TcpStream::connect(&previews).is_ok());
    assert_has(user.output(&["setup"], "n\n\n").await, &["It is running."]);

    let moved = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    home.write("~/config.toml", home.read("~/config.toml").replace(&previews, &moved));
    user.output(&["setup"], "n\n\ny\ny\n").await;
    assert!(home.read("~/served/8443").contains(&moved) && TcpStream::connect(&moved).is_ok());

    user.output(&["service", "uninstall"], "").await;
    let _other = TcpListener::bind(&moved).unwrap();
    assert_has(user.output(&["setup"], "n\n\ny\nn\n").await, &["Tailscale shows what has taken that address"]);
    assert!(!home.path("~/served/8443").exists());
}

#[tokio::test]
async fn setup_names_a_port_that_is_taken_and_an_old_tmux_and_takes_no_for_a_model() {
    let user = Newcomer::new().await;
    let _other = TcpListener::bind(&user.url["http://".len()..]).unwrap();
    user.home.write("~/old/tmux", "#!/bin/sh\necho tmux 3.2a");
    perch_testkit::shell(&user.home.path("~/old"), "chmod +x tmux");
    let mut command = user.command(&["setup"]);
    command.env("PATH", format!("{}:{}", user.home.path("~/old").display(), path_with_stand_ins()));
    let (code, said) = answered(command, "n\nollama\nno\n").await;
    assert_has(&said, &["tmux 3.2a is too old", "none of those names", "add one later", "Another program listens"]);
    assert!(code == 1 && said.contains("failed: tmux, Tunnel, Service."), "{said}");
    assert_has(user.run(&["service", "install"], "").await.1, &["`listen` under [server]"]);
    assert!(!user.home.path(UNIT).exists() && !user.home.read("~/calls").contains("--bg"));
}

#[tokio::test]
async fn setup_changes_nothing_without_a_yes() {
    let user = Newcomer::new().await;
    let config = user.home.read("~/config.toml");
    for answers in ["", "n\n\nno\n\nN\n"] {
        assert_has(user.output(&["setup"], answers).await, &["Perch is not serving"]);
    }
    assert_eq!(user.home.read("~/config.toml"), config);
    assert!(!user.home.path("~/.bashrc").exists() && !user.home.path(UNIT).exists());
    assert!(!user.home.read("~/calls").contains("--bg"));
}

#[tokio::test]
async fn setup_stores_a_key_for_the_service_unseen_and_turns_to_cloudflare_when_tailscale_is_down() {
    let user = Newcomer::new().await;
    let home = &user.home;
    home.write("~/offline", "");
    let mut command = user.command(&["setup"]);
    command.env("ANTHROPIC_API_KEY", "made-up-key");
    let (code, said) = answered(command, "n\ny\ny\n--help\nhttps://Perch.Example.test/\ny\ny\nn\n").await;
    assert!(code == 0 && !said.contains("made-up-key"), "{said}");
    assert_has(&said, &["defaults.model", "tailscale up", "That is not a host's name"]);
    assert_eq!(home.read("~/keys/anthropic").trim(), "made-up-key");
    assert_has(home.read("~/config.toml"), &["model = \"anthropic:sonnet\"", "\"https://perch.example.test\""]);
    let steps = [
        "tunnel login",
        "yml create perch-perch-",
        "dns perch-perch-example-test perch.example.test",
        "restart perch-tunnel",
    ];
    assert_has(home.read("~/calls"), &steps);

    // The stand-in runs no tunnel, so its service has stopped.
    assert_has(user.output(&["setup"], "n\nn\nn\n").await, &["The Cloudflare tunnel needs its service again."]);
    user.output(&["service", "uninstall"], "").await;
    assert_has(user.output(&["setup"], "n\ny\nn\n").await, &["The Cloudflare tunnel needs its service again."]);
    assert!(home.path("~/.config/systemd/user/perch-tunnel.service").exists());
}

#[tokio::test]
async fn the_service_is_installed_restarted_and_removed_and_its_tmux_lives_on() {
    let user = Newcomer::new().await;
    let home = &user.home;
    assert_eq!(user.run(&["service", "status"], "").await.0, 1);
    assert_has(user.output(&["service", "install"], "").await, &[&user.url, "loginctl enable-linger"]);
    assert_has(home.read(UNIT), &["stand-ins:", "CODEX_HOME="]);
    user.call("panes/create", json!({"cwd": home.project.path(), "launcher": "shell"})).await;
    let panes = || home.tmux.run(&["list-panes", "-a", "-F", "#{pid} #{pane_pid}"]);
    let (panes_before, first_pid) = (panes(), home.read("~/perch.service.pid"));

    user.output(&["service", "install"], "").await;
    assert_ne!(home.read("~/perch.service.pid"), first_pid);
    assert_has(user.output(&["service", "status"], "").await, &["is running", &user.url, "journalctl"]);
    user.output(&["service", "uninstall"], "").await;
    assert!(!home.path(UNIT).exists() && !panes_before.is_empty());
    assert_eq!(panes(), panes_before);

    let _by_hand = home.serve(&[]).await;
    assert_has(user.run(&["service", "install"], "").await.1, &["Stop it first"]);
}

#[tokio::test]
async fn the_install_script_replaces_a_running_binary_and_takes_only_a_sound_archive() {
    let home = Home::new().await;
    let scripts = format!("{}/../../scripts", env!("CARGO_MANIFEST_DIR"));
    let install = async |source: &str| {
        let mut command = Command::new(format!("{scripts}/install.sh"));
        command.arg(source).env("PREFIX", home.path("~/prefix"));
        answered(command, "").await
    };
    assert_has(install(env!("CARGO_BIN_EXE_perch")).await.1, &["prefix/bin/perch setup"]);
    let mut running = Command::new(home.path("~/prefix/bin/perch"));
    running.arg("mcp").env("PERCH_HOME", home.folder.path());
    let mut running = running.stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (code, said) = install(env!("CARGO_BIN_EXE_perch")).await;
    assert!(code == 0 && said.contains("service install") && running.try_wait().unwrap().is_none(), "{said}");

    let mut packing = Command::new(format!("{scripts}/dist.sh"));
    packing.arg(env!("CARGO_BIN_EXE_perch")).arg(home.path("dist"));
    assert!(packing.status().await.unwrap().success());
    std::fs::remove_file(home.path("~/prefix/bin/perch")).unwrap();
    assert_has(install(home.path("dist").to_str().unwrap()).await.1, &["prefix/bin/perch"]);
    let size = |binary: &std::path::Path| binary.metadata().unwrap().len();
    assert_eq!(size(&home.path("~/prefix/bin/perch")), size(env!("CARGO_BIN_EXE_perch").as_ref()));

    for system in ["unknown-linux-gnu", "apple-darwin"] {
        let archive = format!("release/perch-{}-{system}.tar.gz", std::env::consts::ARCH);
        home.write(&archive, "cut off");
        home.write(&format!("{archive}.sha256"), "0123  the archive");
    }
    let (code, said) = install(home.path("release").to_str().unwrap()).await;
    assert!(code == 1 && said.contains("does not match its checksum"), "{said}");
    assert_eq!(home.path("~/prefix/bin").read_dir().unwrap().count(), 1);
}
