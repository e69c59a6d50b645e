//! Follows the session of the agent in one pane, for as long as that process runs.

use std::sync::Arc;

use perch_host::Host;

use crate::files::{Files, ReadError};
use crate::process::Process;
use crate::{Report, Sighting, Vendor, claude, matching};

pub struct Follower {
    files: Files,
    /// This is the process group in the pane's foreground.
    group: u32,
    processes: Vec<Process>,
    /// Whether the processes are known to include the agent itself. A wrapper may have yet to start it.
    has_the_agent: bool,
    finder: Finder,
}

enum Finder {
    ByProcess(claude::Finder),
    ByWords(matching::Finder),
}

impl Follower {
    pub fn new(host: Arc<dyn Host>, vendor: Vendor, group: u32) -> Self {
        let finder = match vendor {
            Vendor::Claude => Finder::ByProcess(claude::Finder::default()),
            _ => Finder::ByWords(matching::Finder::new(vendor)),
        };
        Self { files: Files(host), group, processes: Vec::new(), has_the_agent: false, finder }
    }

    /// Reads what is new. It gives `None` unless the session is certain, since another's would be worse than none.
    pub async fn read(&mut self, sighting: &Sighting) -> Result<Option<Report>, ReadError> {
        if !self.has_the_agent {
            self.processes = Process::all_in(&self.files, self.group).await?;
        }
        let report = match &mut self.finder {
            Finder::ByProcess(finder) => finder.read(&self.files, &self.processes).await?,
            Finder::ByWords(finder) => finder.read(&self.files, &self.processes, sighting).await?,
        };
        self.has_the_agent = report.is_some() || sighting.is_working;
        Ok(report)
    }
}
