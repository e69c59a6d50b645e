//! Follows the session of the agent in one pane, for as long as that process runs.

use std::sync::Arc;

use perch_host::Host;

use crate::files::{Files, ReadError};
use crate::process::Process;
use crate::{Report, Vendor, claude, codex};

/// What a look at the pane has shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    pub cwd: String,
    pub title: String,
    /// This is the text on the screen, without a draft that has not been sent.
    pub text: String,
    /// Whether a dialog or the agent's work may have pushed the conversation off the screen.
    pub is_busy: bool,
}

pub struct Follower {
    files: Files,
    /// This is the process group in the pane's foreground.
    group: u32,
    processes: Vec<Process>,
    finder: Finder,
}

enum Finder {
    Claude(claude::Finder),
    Codex(codex::Finder),
}

impl Follower {
    pub fn new(host: Arc<dyn Host>, vendor: Vendor, group: u32) -> Self {
        let finder = match vendor {
            Vendor::Claude => Finder::Claude(claude::Finder::default()),
            Vendor::Codex => Finder::Codex(codex::Finder::default()),
        };
        Self { files: Files(host), group, processes: Vec::new(), finder }
    }

    /// Reads what is new. It gives `None` unless the session is certain, since another's would be worse than none.
    pub async fn read(&mut self, sighting: &Sighting) -> Result<Option<Report>, ReadError> {
        if self.processes.is_empty() {
            self.processes = Process::all_in(&self.files, self.group).await?;
        }
        let report = match &mut self.finder {
            Finder::Claude(finder) => finder.read(&self.files, &self.processes).await?,
            Finder::Codex(finder) => finder.read(&self.files, &self.processes, sighting).await?,
        };
        if report.is_none() {
            // A wrapper may have yet to start the agent itself.
            self.processes.clear();
        }
        Ok(report)
    }
}
