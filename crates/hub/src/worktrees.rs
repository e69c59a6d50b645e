//! Gives a chat a worktree, and removes one in which nobody works.

use std::path::Path;
use std::sync::Arc;

use perch_git::Repo;
use perch_host::LocalHost;
use perch_protocol::{Card, Problem, ProblemCode, SessionId, Workplace};

use crate::{Hub, to_the_end};

pub(crate) async fn add_worktree(cwd: &str, branch: &str) -> Result<String, Problem> {
    let (repo, branch) = (Repo::find(Arc::new(LocalHost), cwd).await?, branch.to_owned());
    to_the_end(async move { repo.add_worktree(&branch).await }).await
}

/// A tool would make the folder again, and its work would be in no repository.
pub(crate) fn check_not_removed(cwd: &str) -> Result<(), Problem> {
    if cwd.contains(".worktrees/") && !Path::new(cwd).exists() {
        return Err(
            ProblemCode::Conflict.because(format!("This chat's worktree, {cwd}, has been removed. Start a new chat."))
        );
    }
    Ok(())
}

impl Hub {
    /// A pane's goes when the pane is closed.
    pub async fn remove_worktree(&self, session: SessionId) -> Result<(), Problem> {
        let repo = self.removable_worktree(&Workplace::Session(session)).await?;
        let hub = self.clone();
        to_the_end(async move { hub.remove_and_tell(repo).await }).await
    }

    /// A notice outlasts the page from which the worktree was removed.
    pub(crate) async fn remove_and_tell(&self, worktree: Repo) -> Result<(), Problem> {
        match worktree.remove_worktree().await? {
            Some(kept) => self.add_notice(&kept).await,
            None => Ok(()),
        }
    }

    /// Fails unless its work is merged, and nobody else is working there.
    pub(crate) async fn removable_worktree(&self, of: &Workplace) -> Result<Repo, Problem> {
        let repo = self.repo(of).await?;
        repo.check_removable().await?;
        // The same path on another host counts too: two hosts may be one machine, or share their disks.
        let is_inside = |cwd: &str| Path::new(cwd).starts_with(repo.root());
        let is_other = |card: &Card| Workplace::Pane(card.id.clone()) != *of && !card.dead;
        let pane = self.cards().await.into_iter().find(|card| is_other(card) && is_inside(&card.cwd));
        let chat = self.0.store.running_chats().await?.into_iter().find(|chat| is_inside(&chat.header.cwd));
        match pane.map(|card| card.title()).or(chat.map(|chat| chat.summary.title)) {
            Some(name) => Err(ProblemCode::Conflict.because(format!("The worktree stays: “{name}” is working there."))),
            None => Ok(repo),
        }
    }
}
