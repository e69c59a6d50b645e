//! Learns where an agent's process keeps its files.

use std::collections::BTreeMap;

use perch_protocol::Timestamp;

use crate::files::{Files, ReadError};

/// Describes the process `$1` and its descendants in the same group, with a blank line after each.
///
/// Of the environment, which also holds keys, only the variables that match `$2` leave the script. Without `/proc`, as on macOS,
/// it describes only `$1`, and takes the variables of the user's login.
const DESCRIBE: &str = r#"
group=$1 variables=$2
describe() {
  read -r stat </proc/$1/stat || return
  set -- "$1" ${stat##*) }
  [ "$4" = "$group" ] || return
  read -r uptime rest </proc/uptime
  printf 'pid=%s\nticks=%s\nstarted=%s\n' "$1" "${21}" $(($(date +%s) - ${uptime%.*} + ${21} / 100))
  sed -n 's/^NSpid:.*[^0-9]/pid=/p' /proc/$1/status
  [ "$(readlink /proc/$1/ns/mnt)" = "$(readlink /proc/self/ns/mnt)" ] || echo "root=/proc/$1/root"
  tr '\n\0' ' \n' </proc/$1/environ | grep -E "$variables"
  echo
  for child in $(cat /proc/$1/task/$1/children); do describe "$child"; done
}
if [ -d /proc/self/ns ]; then describe "$group" 2>/dev/null
else printf 'pid=%s\n' "$group"; env | grep -E "$variables"
fi"#;
/// These say where agents keep their files.
const VARIABLES: &str = "^(HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|PI_CODING_AGENT_DIR|XDG_DATA_HOME)=";
/// An agent is the leader of its group, or is started by a wrapper or two.
const MOST_PROCESSES: usize = 6;

/// One process in the foreground of a pane.
#[derive(Debug)]
pub(crate) struct Process(BTreeMap<String, String>);

impl Process {
    /// Gives the leader first. A process whose files cannot be placed, such as another user's, is left out.
    pub async fn all_in(files: &Files, group: u32) -> Result<Vec<Self>, ReadError> {
        let described = files.script(DESCRIBE, [&group.to_string(), VARIABLES]).await?;
        let processes = described.split("\n\n").map(Self::parse).filter(|process| process.field("HOME").is_some());
        Ok(processes.take(MOST_PROCESSES).collect())
    }

    /// Stands for an agent that is started with the environment which Perch has on that host.
    pub async fn of_login(files: &Files) -> Result<Self, ReadError> {
        Ok(Self::parse(&files.script(r#"env | grep -E "$1""#, [VARIABLES]).await?))
    }

    fn parse(description: &str) -> Self {
        let fields = description.lines().filter_map(|line| line.split_once('='));
        Self(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// This is the id that the process knows itself by, which in a PID namespace is not the one that Perch sees.
    pub fn own_pid(&self) -> &str {
        self.field("pid").unwrap_or_default()
    }

    /// This tells the process from an earlier one with the same id.
    pub fn start_ticks(&self) -> Option<&str> {
        self.field("ticks")
    }

    /// This is by its own machine's clock, and good to about a second.
    pub fn started_at(&self) -> Timestamp {
        let seconds: i64 = self.field("started").and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        Timestamp(seconds.saturating_mul(1000))
    }

    /// Gives the folder that `variable` names, or else the home folder followed by `default`, as Perch can reach it.
    pub fn folder(&self, variable: &str, default: &str) -> String {
        let root = self.field("root").unwrap_or_default();
        match self.field(variable) {
            Some(folder) => format!("{root}{folder}"),
            None => format!("{root}{}{default}", self.field("HOME").unwrap_or_default()),
        }
    }

    /// Whether it sees other files than Perch does, as in a sandbox.
    pub fn has_own_files(&self) -> bool {
        self.field("root").is_some()
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
