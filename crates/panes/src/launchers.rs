//! What can be started in a new pane on a host.

use std::collections::BTreeMap;
use std::time::Duration;

use perch_host::{Host, HostError, Run};
use perch_protocol::Launcher;
use perch_screen::program;

use crate::Recipient;

const DEADLINE: Duration = Duration::from_secs(10);
const SHELL: &str = "shell";

/// Prints a PATH, and those of its arguments that are on it. A service or an SSH session has a short one, so the
/// login shell's is added, and the folders in which installers put agents.
const FIND: &str = r#"
login=$("${SHELL:-sh}" -l -c 'echo; printenv PATH' </dev/null 2>/dev/null | grep '^/' | tail -n 1)
PATH=$PATH${login:+:$login}
for bin in .local/bin .bun/bin .npm-global/bin .opencode/bin .volta/bin; do
  [ ! -d "$HOME/$bin" ] || PATH=$PATH:$HOME/$bin
done
for bin in "$HOME"/.nvm/versions/node/*/bin; do [ ! -d "$bin" ] || PATH=$PATH:$bin; done
printf '%s\n' "$PATH"
for program do ! command -v "$program" >/dev/null || echo "$program"; done"#;

pub struct Launchers {
    /// The agents were found on this PATH.
    pub path: String,
    pub all: Vec<Launch>,
}

pub struct Launch {
    pub launcher: Launcher,
    /// This is `None` for the user's shell.
    pub command: Option<String>,
    /// Says who may get a first prompt.
    pub recipient: Recipient,
}

impl Launchers {
    /// Lists agents, then the user's own launchers, then a shell. One of the user's own replaces another of its name.
    pub async fn find(host: &dyn Host, own: &BTreeMap<String, String>) -> Result<Self, HostError> {
        let found = host.run(Run::script(FIND, program::agents().map(|(program, _)| program), DEADLINE)).await?.text();
        let (path, programs) = found.split_once('\n').unwrap_or_default();
        let launch = |id: &str, name: &str, command: Option<&str>, recipient| Launch {
            launcher: Launcher { id: id.to_owned(), name: name.to_owned() },
            command: command.map(str::to_owned),
            recipient,
        };
        let agents = program::agents()
            .filter(|(program, _)| programs.lines().any(|line| line == *program) && !own.contains_key(*program))
            .map(|(program, name)| launch(program, name, Some(program), Recipient::NewAgent));
        let shell = (!own.contains_key(SHELL)).then(|| launch(SHELL, "Shell", None, Recipient::NewShell));
        let own = own.iter().map(|(name, command)| launch(name, name, Some(command), Recipient::NewProgram));
        Ok(Self { path: path.to_owned(), all: agents.chain(own).chain(shell).collect() })
    }
}
