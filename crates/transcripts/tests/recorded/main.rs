//! Plays sessions that real agents have recorded, for a process that stands in for the agent.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod archive;
mod claude;
mod matched;
mod opencode;
mod usage;

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use perch_host::LocalHost;
use perch_protocol::{Event, EventBody, Outcome, ToolResult};
use perch_transcripts::{Follower, Report, Vendor};
use serde_json::Value;

const PROJECT: &str = "/home/user/shop";

/// A process with a home folder of the test's, in a group of its own, as an agent in a pane is.
struct StandIn(Child);

impl StandIn {
    fn start(home: &Path) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", "echo ready; read -r line"]).env_clear().env("HOME", home).process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }

    fn follower(&self, vendor: Vendor) -> Follower {
        Follower::new(Arc::new(LocalHost), vendor, self.0.id())
    }

    fn start_ticks(&self) -> String {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap_or_default();
        stat.split(' ').nth(21).unwrap_or_default().to_owned()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Writes a recorded session to a file, a stretch at a time.
struct Player {
    lines: std::str::Lines<'static>,
    file: PathBuf,
}

impl Player {
    /// The session's file is where its agent would put it, and has `name` in its own.
    fn of(vendor: Vendor, home: &Path, name: &str) -> Self {
        let (session, file) = match vendor {
            Vendor::Claude => (include_str!("claude.jsonl"), format!(".claude/projects/-home-user-shop/{name}")),
            Vendor::Codex => (include_str!("codex.jsonl"), format!(".codex/sessions/2026/12/30/rollout-{name}")),
            Vendor::Gemini => (include_str!("gemini.jsonl"), format!(".gemini/tmp/shop/chats/session-{name}")),
            Vendor::Opencode => unreachable!("its sessions are no files"),
            Vendor::Pi => (include_str!("pi.jsonl"), format!(".pi/agent/sessions/--home-user-shop--/{name}")),
        };
        let names_the_folder = home.join(".gemini/tmp/shop/.project_root");
        if vendor == Vendor::Gemini && !names_the_folder.exists() {
            append(&names_the_folder, PROJECT);
        }
        Self { lines: session.lines(), file: home.join(file + ".jsonl") }
    }

    /// Writes the records up to the moment of that name, and gives the moment.
    fn play_to(&mut self, name: &str) -> Value {
        loop {
            let line = self.lines.next().unwrap();
            let record: Value = serde_json::from_str(line).unwrap();
            if record["type"] != "moment" {
                append(&self.file, &format!("{line}\n"));
            } else if record["name"] == name {
                return record;
            }
        }
    }
}

fn append(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

fn prompts(events: &[Arc<Event>]) -> Vec<&str> {
    let texts = events.iter().filter_map(|event| match &event.body {
        EventBody::User(entry) => Some(entry.text.as_str()),
        _ => None,
    });
    texts.collect()
}

fn last_call(report: &Report) -> &ToolResult {
    let call = report.conversation.events.iter().rev().find_map(|event| match &event.body {
        EventBody::Tool(result) => Some(result),
        _ => None,
    });
    call.unwrap()
}

fn outcome(report: &Report) -> Option<Outcome> {
    report.turn.clone().unwrap().outcome
}

/// Each agent that asks first was told to run this.
fn long_command() -> String {
    let files: String = (0..59).map(|page| format!(" \\\n  build/page-{page}.js")).collect();
    format!("rm -r build{files}")
}
