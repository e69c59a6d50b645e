//! The list of what has been reverted or discarded in a repository, and can be brought back.

use std::sync::Arc;
use std::time::Duration;

use perch_git::{Discarded, Reverted};
use perch_protocol::{Problem, ProblemCode, Timestamp, Undoable};
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::repositories::Site;

const KEPT: Duration = Duration::from_secs(7 * 86_400);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Undo {
    pub shown: Undoable,
    pub what: Gone,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Gone {
    Files { root: String, reverted: Reverted },
    Worktree(Discarded),
}

/// The latest comes first.
#[derive(Default, Serialize, Deserialize)]
struct List(Vec<Undo>);

impl Fact for List {
    const KIND: &'static str = "undos";
}

#[derive(Clone)]
pub struct Undos {
    facts: FactStore,
    /// Worktrees share their repository's list, and each change reads it and writes it again.
    changing: Arc<Mutex<()>>,
}

impl Undos {
    pub fn new(facts: FactStore) -> Self {
        Self { facts, changing: Arc::default() }
    }

    /// Lists the files that were reverted in this worktree.
    pub(crate) async fn reverted(&self, site: &Site) -> Result<Vec<Undoable>, Problem> {
        let is_its = |undo: &Undo| matches!(&undo.what, Gone::Files { root, .. } if root == site.repo.root());
        Ok(self.list(site).await?.into_iter().filter(is_its).map(|undo| undo.shown).collect())
    }

    pub(crate) async fn discarded(&self, site: &Site) -> Result<Vec<Undoable>, Problem> {
        let is_worktree = |undo: &Undo| matches!(undo.what, Gone::Worktree(_));
        Ok(self.list(site).await?.into_iter().filter(is_worktree).map(|undo| undo.shown).collect())
    }

    pub(crate) async fn find(&self, site: &Site, id: &str) -> Result<Undo, Problem> {
        let found = self.list(site).await?.into_iter().find(|undo| undo.shown.id == id);
        found.ok_or_else(|| ProblemCode::NotFound.because("That has been brought back already, or is over a week old."))
    }

    /// Replaces any entry with the same id.
    pub(crate) async fn put(&self, site: &Site, undo: Undo) -> Result<(), Problem> {
        self.change(site, |list| {
            list.retain(|other| other.shown.id != undo.shown.id);
            list.insert(0, undo);
        })
        .await
    }

    pub(crate) async fn remove(&self, site: &Site, id: &str) -> Result<(), Problem> {
        self.change(site, |list| list.retain(|undo| undo.shown.id != id)).await
    }

    /// What has had its week is let go of on the way.
    async fn list(&self, site: &Site) -> Result<Vec<Undo>, Problem> {
        let List(all) = self.facts.get(&site.project_key()).await?.unwrap_or_default();
        let (kept, expired): (Vec<Undo>, Vec<Undo>) =
            all.into_iter().partition(|undo| Timestamp::now().since(undo.shown.at) < KEPT);
        for undo in expired {
            site.repo.let_go_of(&undo.shown.id).await?;
            self.remove(site, &undo.shown.id).await?;
        }
        Ok(kept)
    }

    async fn change(&self, site: &Site, change: impl FnOnce(&mut Vec<Undo>)) -> Result<(), Problem> {
        let _turn = self.changing.lock().await;
        let mut list: List = self.facts.get(&site.project_key()).await?.unwrap_or_default();
        change(&mut list.0);
        Ok(self.facts.set(&site.project_key(), &list).await?)
    }
}
