use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use perch_host::{Host, HostError, LocalHost, Machine, Output, PaneProcess, ProcessFacts, Run, Terminals};
use perch_transcripts::{Archive, Vendor};
use serde_json::json;
use tempfile::TempDir;

use crate::{PROJECT, Player, StandIn, append, prompts};

/// This machine with another home folder. It says that it is remote, so that files are read as they are over SSH.
pub struct Elsewhere(pub TempDir);

impl Host for Elsewhere {
    fn run(&self, run: Run) -> BoxFuture<'_, Result<Output, HostError>> {
        let path = std::env::var_os("PATH").unwrap();
        Box::pin(async move {
            run.here(|command| _ = command.env_clear().env("PATH", path).env("HOME", self.0.path())).await
        })
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn connect(&self) -> BoxFuture<'_, Result<(), HostError>> {
        LocalHost.connect()
    }

    fn disconnect(&self) {}

    fn machine(&self) -> Machine {
        LocalHost.machine()
    }

    fn command(&self, argv: &[String]) -> Result<tokio::process::Command, HostError> {
        LocalHost.command(argv)
    }

    fn dial(&self, address: std::net::SocketAddr) -> BoxFuture<'_, std::io::Result<Box<dyn perch_host::Duplex>>> {
        LocalHost.dial(address)
    }

    fn process_facts(&self, panes: Vec<PaneProcess>) -> BoxFuture<'_, Vec<ProcessFacts>> {
        LocalHost.process_facts(panes)
    }

    fn terminals(&self) -> Option<Terminals> {
        None
    }

    fn stage(&self, name: &str, bytes: Vec<u8>) -> BoxFuture<'_, std::io::Result<String>> {
        LocalHost.stage(name, bytes)
    }

    fn prune_staged(&self) -> BoxFuture<'_, std::io::Result<()>> {
        LocalHost.prune_staged()
    }

    fn clipboard_tool(&self) -> Option<&'static str> {
        None
    }

    fn copy_image<'a>(&'a self, path: &'a str) -> BoxFuture<'a, bool> {
        LocalHost.copy_image(path)
    }
}

/// Gives a host with one session of each agent, of which Claude Code's is the newest.
fn host_with_sessions() -> Arc<Elsewhere> {
    let home = tempfile::tempdir().unwrap();
    for (days, vendor) in [Vendor::Claude, Vendor::Codex, Vendor::Gemini, Vendor::Pi].into_iter().enumerate() {
        let mut player = Player::of(vendor, home.path(), vendor.program());
        player.play_to("error");
        make_old(&player.file, days as u64 * 100);
    }
    Arc::new(Elsewhere(home))
}

fn make_old(file: &Path, days: u64) {
    File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
}

#[tokio::test]
async fn every_agents_sessions_are_listed_newest_first_and_can_be_read() {
    let host = host_with_sessions();
    let mut archive = Archive::default();
    let sessions = archive.search(host.clone(), "", |_| false, 10).await.unwrap();
    let resumed: Vec<String> = sessions.iter().map(|session| session.resume_arguments()).collect();
    let expected = [
        "--resume claude",
        "resume 01a2c4fa-dad1-71a3-882f-7c6274ef5c7a",
        "--resume bb34814b-2705-45f8-b9b2-6498522579e3",
        "--session 01a2c512-c71f-7373-873e-569dfc496988",
    ];
    assert_eq!(resumed, expected);
    for session in sessions {
        assert_eq!((session.first_prompt.as_str(), session.cwd.as_str()), ("Explain the cart", PROJECT));
        assert_eq!(Archive::default().find(host.clone(), session.key()).await.unwrap().unwrap(), session);
        let conversation = Archive::conversation(host.clone(), &session).await.unwrap();
        assert_eq!(prompts(&conversation.events).last(), Some(&"Hit the wall"));
    }
}

#[tokio::test]
async fn a_search_looks_past_the_newest_sessions_and_needs_every_word() {
    let host = host_with_sessions();
    let mut archive = Archive::default();
    assert_eq!(archive.search(host.clone(), "CART gemini", |_| false, 1).await.unwrap()[0].vendor, Vendor::Gemini);
    assert_eq!(archive.search(host, "cart orders", |_| false, 1).await.unwrap(), []);
}

#[tokio::test]
async fn a_session_without_a_prompt_or_whose_id_is_no_plain_word_is_not_listed() {
    let host = Arc::new(Elsewhere(tempfile::tempdir().unwrap()));
    Player::of(Vendor::Gemini, host.0.path(), "unused").play_to("fresh");
    for name in ["a; touch b", "--help"] {
        Player::of(Vendor::Claude, host.0.path(), name).play_to("answer");
    }
    let mut archive = Archive::default();
    assert_eq!(archive.search(host.clone(), "", |_| false, 10).await.unwrap(), []);
    assert_eq!(archive.find(host, "../../.ssh/id").await.unwrap(), None);
}

#[tokio::test]
async fn a_session_is_open_for_as_long_as_the_process_that_names_it_runs() {
    let host = host_with_sessions();
    let process = StandIn::start(host.0.path());
    let status = host.0.path().join(format!(".claude/sessions/{}.json", process.0.id()));
    append(&status, &json!({"sessionId": "claude", "cwd": PROJECT, "procStart": process.start_ticks()}).to_string());
    let is_open = async || Archive::default().find(host.clone(), "claude").await.unwrap().unwrap().is_open;
    assert!(is_open().await);
    drop(process);
    assert!(fs::exists(&status).unwrap() && !is_open().await);
}
