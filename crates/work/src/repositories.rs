//! Finds the repository in which a pane or a chat works, and removes a worktree in which nobody does.

use std::path::Path;
use std::sync::Arc;

use perch_git::Repo;
use perch_host::{Host, LocalHost};
use perch_inbox::Notices;
use perch_panes::Panes;
use perch_protocol::{Card, Problem, ProblemCode, Workplace};
use perch_store::ChatStore;

use crate::control::reachable_card;

#[derive(Clone)]
pub struct Repositories {
    pub panes: Arc<Panes>,
    pub chats: ChatStore,
    pub notices: Notices,
}

impl Repositories {
    /// Gives the machine and the folder of a pane or a chat.
    pub(crate) async fn locate(&self, of: &Workplace) -> Result<(Arc<dyn Host>, String), Problem> {
        match of {
            Workplace::Session(session) => Ok((Arc::new(LocalHost), self.chats.get(session).await?.header.cwd)),
            Workplace::Pane(pane) => {
                let card = reachable_card(&self.panes, pane).await?;
                Ok((self.panes.host(card.host.as_deref()).await?, card.cwd))
            }
        }
    }

    pub(crate) async fn find(&self, of: &Workplace) -> Result<Repo, Problem> {
        let (host, cwd) = self.locate(of).await?;
        Ok(Repo::find(host, &cwd).await?)
    }

    /// Fails unless the worktree's work is merged, and nobody else is working there.
    pub(crate) async fn removable_worktree(&self, of: &Workplace) -> Result<Repo, Problem> {
        let worktree = self.find(of).await?;
        worktree.check_removable().await?;
        if let Some(name) = self.other_worker_in(&worktree, of).await? {
            return Err(ProblemCode::Conflict.because(format!("The worktree stays: “{name}” is working there.")));
        }
        Ok(worktree)
    }

    /// What had to be kept is told in a notice, which outlasts the page from which the worktree was removed.
    pub(crate) async fn remove_worktree(&self, worktree: Repo) -> Result<(), Problem> {
        if let Some(what_was_kept) = worktree.remove_worktree().await? {
            self.notices.report(&what_was_kept).await?;
        }
        Ok(())
    }

    /// The same path on another host counts too, since two hosts may be one machine, or share their disks.
    async fn other_worker_in(&self, worktree: &Repo, own: &Workplace) -> Result<Option<String>, Problem> {
        let is_inside = |cwd: &str| Path::new(cwd).starts_with(worktree.root());
        let is_other = |card: &Card| !card.dead && Workplace::Pane(card.id.clone()) != *own;
        let cards = self.panes.cards().await;
        if let Some(card) = cards.iter().find(|card| is_other(card) && is_inside(&card.cwd)) {
            return Ok(Some(card.title()));
        }
        let running = self.chats.running().await?;
        Ok(running.into_iter().find(|chat| is_inside(&chat.header.cwd)).map(|chat| chat.summary.title))
    }
}
