//! Finds the repository in which a pane or a chat works, and removes a worktree in which nobody does.

use std::path::Path;
use std::sync::Arc;

use perch_git::{GitError, Repo};
use perch_host::Host;
use perch_inbox::Notices;
use perch_panes::Panes;
use perch_protocol::{Card, PaneId, Problem, ProblemCode, Workplace, limits};
use perch_store::{ChatStore, FolderKey};

use crate::control::reachable_card;

#[derive(Clone)]
pub struct Repositories {
    pub panes: Arc<Panes>,
    pub chats: ChatStore,
    pub notices: Notices,
}

/// A worktree, or a repository's own checkout, on some host.
#[derive(Clone)]
pub(crate) struct Site {
    /// This is the host's name under `[hosts]`.
    pub host: Option<String>,
    pub repo: Repo,
}

impl Site {
    /// Names what is known of this worktree alone.
    pub fn key(&self) -> FolderKey {
        FolderKey { host: self.host.clone(), path: self.repo.root().to_owned() }
    }

    /// Names what all worktrees of the repository share.
    pub fn project_key(&self) -> FolderKey {
        FolderKey { host: self.host.clone(), path: self.repo.common_folder().to_owned() }
    }

    /// Names it for people.
    pub fn title(&self) -> String {
        let folder = self.repo.shown(self.repo.root());
        self.host.as_ref().map_or_else(|| folder.clone(), |host| format!("{folder} on {host}"))
    }

    /// Finds the repository of another folder on the same host.
    pub async fn at(&self, folder: &str) -> Result<Self, Problem> {
        Ok(Self { host: self.host.clone(), repo: Repo::find(self.repo.host().clone(), folder).await? })
    }
}

/// A folder on some host.
pub(crate) struct Location {
    pub host_name: Option<String>,
    pub host: Arc<dyn Host>,
    pub cwd: String,
}

impl Repositories {
    pub(crate) async fn locate(&self, of: &Workplace) -> Result<Location, Problem> {
        let (host_name, cwd) = match of {
            Workplace::Session(session) => (None, self.chats.get(session).await?.header.cwd),
            Workplace::Pane(pane) => reachable_card(&self.panes, pane).await.map(|card| (card.host, card.cwd))?,
            Workplace::Folder { host, path } => limits::check_path(path).map(|()| (host.clone(), path.clone()))?,
        };
        let host = self.panes.host(host_name.as_deref()).await?;
        let cwd = if matches!(of, Workplace::Folder { .. }) { host.machine().expand(cwd.trim()) } else { cwd };
        Ok(Location { host_name, host, cwd })
    }

    pub(crate) async fn site(&self, of: &Workplace) -> Result<Site, Problem> {
        let Location { host_name, host, cwd } = self.locate(of).await?;
        Ok(Site { host: host_name, repo: Repo::find(host, &cwd).await? })
    }

    /// Gives `None` outside a repository.
    pub(crate) async fn site_if_any(&self, of: &Workplace) -> Result<Option<Site>, Problem> {
        let Location { host_name, host, cwd } = self.locate(of).await?;
        match Repo::find(host, &cwd).await {
            Err(GitError::NoRepository(_) | GitError::NoFolder(_)) => Ok(None),
            found => Ok(Some(Site { host: host_name, repo: found? })),
        }
    }

    /// Fails unless the worktree's work is merged, and nobody else is working there.
    pub(crate) async fn removable_worktree(&self, of: &Workplace) -> Result<Repo, Problem> {
        let worktree = self.site(of).await?.repo;
        worktree.check_removable().await?;
        let own = if let Workplace::Pane(pane) = of { std::slice::from_ref(pane) } else { &[] };
        self.check_nobody_works_in(&worktree, own).await?;
        Ok(worktree)
    }

    /// Those panes that are about to be closed do not count.
    pub(crate) async fn check_nobody_works_in(&self, worktree: &Repo, closing: &[PaneId]) -> Result<(), Problem> {
        match self.worker_in(worktree, closing).await? {
            Some(name) => Err(ProblemCode::Conflict.because(format!("The worktree stays: “{name}” is working there."))),
            None => Ok(()),
        }
    }

    /// What had to be kept is told in a notice, which outlasts the page from which the worktree was removed.
    pub(crate) async fn remove_worktree(&self, worktree: Repo) -> Result<(), Problem> {
        if let Some(what_was_kept) = worktree.remove_worktree().await? {
            self.notices.report(&what_was_kept).await?;
        }
        Ok(())
    }

    /// The same path on another host counts too, since two hosts may be one machine, or share their disks.
    async fn worker_in(&self, worktree: &Repo, closing: &[PaneId]) -> Result<Option<String>, Problem> {
        let is_inside = |cwd: &str| Path::new(cwd).starts_with(worktree.root());
        let is_other = |card: &Card| !card.dead && !closing.contains(&card.id);
        let cards = self.panes.cards().await;
        if let Some(card) = cards.iter().find(|card| is_other(card) && is_inside(&card.cwd)) {
            return Ok(Some(card.title()));
        }
        let running = self.chats.running().await?;
        Ok(running.into_iter().find(|chat| is_inside(&chat.header.cwd)).map(|chat| chat.summary.title))
    }
}
