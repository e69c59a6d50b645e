//! One pass over a host's transcripts, which reads only what has been added to them since the last.

use std::collections::HashMap;
use std::sync::Arc;

use perch_git::Checkout;
use perch_host::Host;
use perch_panes::Panes;
use perch_protocol::Problem;
use perch_screen::redact;
use perch_store::{Call, IndexStore, Indexed, Spent, Stretch};
use perch_tasks::blocking;
use perch_transcripts::{Bookmark, ReadError, Spending, StatusLine, Transcript, Vendor};

/// What a pass has learnt of its host.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Findings {
    /// Whether Claude Code's status line saves the quota. This is `None` if Claude Code has not been used there.
    pub saves_quota: Option<bool>,
}

pub(super) struct Pass {
    host: Arc<dyn Host>,
    host_name: Option<String>,
    store: IndexStore,
    /// The key is a folder.
    projects: HashMap<String, String>,
}

impl Pass {
    pub async fn run(panes: Arc<Panes>, store: IndexStore, host_name: Option<String>) -> Result<Findings, Problem> {
        let host = panes.host(host_name.as_deref()).await?;
        let transcripts = Transcript::all_on(host.clone()).await?;
        let mut pass = Self { host, host_name, store, projects: HashMap::new() };
        let has_claude = transcripts.iter().any(|transcript| transcript.vendor == Vendor::Claude);
        let saves_quota = if has_claude { Some(pass.read_status_line().await?) } else { None };

        let mut known = pass.store.transcripts::<Bookmark>(pass.host_name.as_deref()).await?;
        for transcript in &transcripts {
            match known.remove(&transcript.path) {
                Some(indexed) if indexed.version == Some(transcript.version) => {}
                Some(indexed) if !transcript.is_shorter_than(&indexed.bookmark) => {
                    pass.read(transcript, indexed.bookmark).await?;
                }
                Some(_) => {
                    pass.store.forget(pass.host_name.as_deref(), &transcript.path).await?;
                    pass.read(transcript, Bookmark::default()).await?;
                }
                None => pass.read(transcript, Bookmark::default()).await?,
            }
        }
        // What an agent or its user has deleted must not live on here.
        for path in known.keys() {
            pass.store.forget(pass.host_name.as_deref(), path).await?;
        }
        if !known.is_empty() {
            pass.store.wipe_forgotten().await?;
        }
        Ok(Findings { saves_quota })
    }

    async fn read_status_line(&self) -> Result<bool, Problem> {
        let status_line = StatusLine::on(self.host.clone()).await?;
        for quota in status_line.quotas().await? {
            self.store.note_quota(self.host_name.as_deref(), &quota).await?;
        }
        Ok(status_line.saves_quota().await?)
    }

    async fn read(&mut self, transcript: &Transcript, mut bookmark: Bookmark) -> Result<(), Problem> {
        loop {
            let digest = match transcript.read_on(self.host.clone(), bookmark).await {
                Ok(digest) => digest,
                // One file that has gone, or is another user's, is no reason to read no other.
                Err(ReadError::File { .. }) => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            bookmark = digest.next;
            for quota in &digest.quotas {
                self.store.note_quota(self.host_name.as_deref(), quota).await?;
            }
            let project = if digest.spent.is_empty() { String::new() } else { self.project_of(&bookmark.cwd).await? };
            let call = |Spending { key, at, model, usage, cost }| {
                let tool = transcript.vendor.program().to_owned();
                Call { key, spent: Spent { at, tool, project: project.clone(), model, usage, cost } }
            };
            let stretch = Stretch {
                host: self.host_name.as_deref(),
                path: &transcript.path,
                key: transcript.key(),
                calls: digest.spent.into_iter().map(call).collect(),
                said: blocking(move || digest.said.iter().map(|text| redact(text, None)).collect()).await,
                reached: Indexed { version: (!digest.has_more).then_some(transcript.version), bookmark: &bookmark },
            };
            self.store.add(stretch).await?;
            if !digest.has_more {
                return Ok(());
            }
        }
    }

    async fn project_of(&mut self, folder: &str) -> Result<String, Problem> {
        if !self.projects.contains_key(folder) {
            // Git would take an empty path for its own folder.
            let checkout = if folder.is_empty() { None } else { Checkout::of(&*self.host, folder).await.ok() };
            let project = checkout.unwrap_or_else(|| Checkout::of_plain_folder(folder)).project;
            self.projects.insert(folder.to_owned(), project);
        }
        Ok(self.projects[folder].clone())
    }
}
