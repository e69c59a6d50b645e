//! Reverts files, discards worktrees, and brings either back.

use perch_api::PanesApi;
use perch_host::nonce;
use perch_protocol::{
    Against, Finished, PaneId, Problem, ProblemCode, Timestamp, Undoable, Workplace, plural, some_names,
};
use perch_store::FactStore;

use super::Order;
use crate::projects::RunPane;
use crate::undos::{Gone, Undo};
use crate::{PaneControl, SetUp, Undos};

/// The id by which a discarded worktree is brought back starts so.
pub(super) const DISCARDED: &str = "discarded/";

#[derive(Clone)]
pub(super) struct Discards {
    pub control: PaneControl,
    pub set_up: SetUp,
    pub undos: Undos,
    pub facts: FactStore,
}

impl Discards {
    /// Without a `path`, this reverts all files.
    pub async fn revert(&self, order: &Order, against: Against, path: Option<&str>) -> Result<Finished, Problem> {
        let site = &order.site;
        let id = format!("reverted/{}", nonce());
        let reverted = site.repo.revert(&id, against, path).await?;
        let name = path.map_or_else(|| plural(reverted.paths.len(), "file"), str::to_owned);
        let text = format!("Reverted {name}.");
        let shown = Undoable { id: id.clone(), name, at: Timestamp::now() };
        self.undos.put(site, Undo { shown, what: Gone::Files { root: site.repo.root().to_owned(), reverted } }).await?;
        Ok(Finished { text, undo: Some(id), ..Finished::default() })
    }

    /// A repository's own checkout cannot go, so only its uncommitted changes do.
    pub async fn discard(&self, order: &Order) -> Result<Finished, Problem> {
        let site = &order.site;
        if !site.repo.is_worktree() {
            return self.revert(order, Against::Head, None).await;
        }
        site.repo.check_discardable().await?;
        let closing = self.own_panes(order).await?;
        self.control.repositories.check_nobody_works_in(&site.repo, &closing).await?;
        // The agent is ended first, so that all it has written is kept.
        for pane in &closing {
            self.control.close(&order.device, pane).await?;
        }
        let result = self.remove(order).await;
        // The page that asked has gone with its pane, so only a notice reaches the user.
        if let Err(problem) = &result
            && !closing.is_empty()
        {
            let text = format!("The pane was closed, but discarding {} has failed. {problem}", site.title());
            self.control.repositories.notices.report(&text).await?;
        }
        result
    }

    /// These are the pane that has asked, and the one in which Perch has started the project's run command.
    async fn own_panes(&self, order: &Order) -> Result<Vec<PaneId>, Problem> {
        let mut panes = Vec::new();
        if let Workplace::Pane(pane) = &order.of {
            panes.push(pane.clone());
        }
        if let Some(RunPane(pane)) = self.facts.get(&order.site.key()).await?
            && !panes.contains(&pane)
            && self.control.panes.card(&pane).await.is_ok()
        {
            panes.push(pane);
        }
        Ok(panes)
    }

    async fn remove(&self, order: &Order) -> Result<Finished, Problem> {
        let site = &order.site;
        let id = format!("{DISCARDED}{}", nonce());
        let name = site.repo.branch().map_or_else(|| site.repo.shown(site.repo.root()), str::to_owned);
        let shown = Undoable { id: id.clone(), name: name.clone(), at: Timestamp::now() };
        let mut discarded = site.repo.keep_for_undo(&id).await?;
        // The way back is written down before anything goes.
        self.undos.put(site, Undo { shown: shown.clone(), what: Gone::Worktree(discarded.clone()) }).await?;
        let set_aside = site.repo.discard(&mut discarded).await;
        self.undos.put(site, Undo { shown, what: Gone::Worktree(discarded) }).await?;
        if let Some(sentence) = set_aside? {
            self.control.repositories.notices.report(&sentence).await?;
        }
        self.facts.forget(&site.key()).await?;
        Ok(Finished { text: format!("Discarded {name}."), undo: Some(id), ..Finished::default() })
    }

    pub async fn undo(&self, order: &Order, id: &str) -> Result<Finished, Problem> {
        let site = &order.site;
        let Undo { shown, what } = self.undos.find(site, id).await?;
        match &what {
            Gone::Files { root, reverted } if root == site.repo.root() && reverted.is_swapped => {
                let back =
                    Undoable { id: format!("reverted/{}", nonce()), name: shown.name.clone(), at: Timestamp::now() };
                site.repo.swap_back(id, reverted, &back.id).await?;
                self.undos.put(site, Undo { shown: back, what: what.clone() }).await?;
            }
            Gone::Files { root, reverted } if root == site.repo.root() => site.repo.undo_revert(id, reverted).await?,
            Gone::Files { .. } => return Err(ProblemCode::NotFound.because("That was reverted in another worktree.")),
            Gone::Worktree(discarded) => site.repo.undo_discard(id, discarded).await?,
        }
        self.undos.remove(site, id).await?;
        let mut text = format!("Brought back {}.", shown.name);
        if let Gone::Worktree(discarded) = &what {
            let worktree = site.at(&discarded.folder).await?;
            let unseen = self.set_up.unseen_files(&worktree).await?;
            if unseen.is_empty() {
                // Nobody waits for this set-up. If it fails, its pane asks what to do.
                drop(self.set_up.in_own_pane(worktree).await?);
            } else {
                text += &format!(" Its set-up was not run, since you have not seen {} as it is.", some_names(&unseen));
            }
        }
        Ok(Finished { text, ..Finished::default() })
    }
}
