//! Lists a repository's worktrees and branches.

use std::collections::HashSet;

use perch_protocol::WorktreeInfo;

use crate::history::branch_name;
use crate::{Repo, Result};

const BRANCHES_LISTED: &str = "--count=1000";

impl Repo {
    /// The repository's own checkout comes first, if it has one.
    pub async fn worktrees(&self) -> Result<Vec<WorktreeInfo>> {
        let listing = self.git(["worktree", "list", "--porcelain"]).await?;
        let read = |record: &str| {
            let field = |name: &str| record.lines().find_map(|line| line.strip_prefix(name));
            let path = field("worktree ").filter(|_| field("bare").is_none())?;
            Some(WorktreeInfo {
                path: path.to_owned(),
                folder: self.shown(path),
                branch: field("branch refs/heads/").map(str::to_owned),
                is_missing: field("prunable").is_some(),
            })
        };
        Ok(listing.split("\n\n").filter_map(read).collect())
    }

    /// Gives the folder in which a branch is checked out, if any.
    pub async fn checkout_of(&self, branch: &str) -> Result<Option<String>> {
        let is_it = |worktree: &WorktreeInfo| worktree.branch.as_deref() == Some(branch) && !worktree.is_missing;
        Ok(self.worktrees().await?.into_iter().find(is_it).map(|worktree| worktree.path))
    }

    /// The latest come first. A branch that only a remote has is named without that remote.
    pub async fn branches(&self) -> Result<Vec<String>> {
        let mut known = HashSet::from(["HEAD".to_owned()]);
        let names = self.branch_references().await?.into_iter().map(|reference| branch_name(&reference));
        Ok(names.filter(|name| known.insert(name.clone())).collect())
    }

    pub(crate) async fn branch_references(&self) -> Result<Vec<String>> {
        let options = ["for-each-ref", "--format=%(refname)", "--sort=-committerdate", BRANCHES_LISTED];
        let listing = self.git(options.into_iter().chain(["refs/heads", "refs/remotes"])).await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }
}
