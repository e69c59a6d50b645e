//! Tells whether a branch's work is in its base, however it got there.

use crate::{Repo, Result};

/// Prints something if a merge would leave the base `$1` as it is.
const ADDS_NOTHING: &str = r#"
write_objects_to "$scratch/objects" || exit
merged=$(git merge-tree --write-tree "$1" HEAD 2>/dev/null) || exit 0
[ "$merged" != "$(git rev-parse "$1^{tree}")" ] || echo yes"#;

impl Repo {
    /// Whether all commits are in the base, or in the local branch that stands for it.
    pub async fn is_merged(&self, base: &str) -> Result<bool> {
        if self.is_merged_into(base).await? {
            return Ok(true);
        }
        match self.local_twin_of(base).await? {
            Some(twin) if twin != base => self.is_merged_into(&twin).await,
            _ => Ok(false),
        }
    }

    async fn is_merged_into(&self, base: &str) -> Result<bool> {
        if self.ask(["merge-base", "--is-ancestor", "HEAD", base]).await?.is_some() {
            return Ok(true);
        }
        // Git finds copies by a hash that overlooks white space. So they count only where a branch keeps the originals.
        if self.branch.is_none() {
            return Ok(false);
        }
        Ok(self.adds_nothing_to(base).await?
            || self.was_rebased_into(base).await?
            || self.was_squashed_into(base).await?)
    }

    /// This also holds for a squash whose lines had other neighbours in the base, where no copy would be found.
    async fn adds_nothing_to(&self, base: &str) -> Result<bool> {
        Ok(!self.script(ADDS_NOTHING, &[base], Vec::new()).await?.is_empty())
    }

    async fn was_rebased_into(&self, base: &str) -> Result<bool> {
        // A merge commit may hold changes of its own, and `git cherry` passes over it.
        let merges = self.git(["rev-list", "--merges", "--max-count=1", &format!("{base}..HEAD"), "--"]).await?;
        Ok(merges.is_empty() && self.has_copies_in(base, "HEAD").await?)
    }

    /// Makes the commit that a squash would have made, which no branch refers to, and looks for a copy of that.
    async fn was_squashed_into(&self, base: &str) -> Result<bool> {
        let Some(fork) = self.ask(["merge-base", base, "HEAD"]).await? else { return Ok(false) };
        let author = ["-c", "user.name=Perch", "-c", "user.email=perch@localhost"];
        let squash = ["commit-tree", "--no-gpg-sign", "-m", "Squash", "-p", &fork, "HEAD^{tree}"];
        let squashed = self.git(author.into_iter().chain(squash)).await?;
        self.has_copies_in(base, squashed.trim()).await
    }

    async fn has_copies_in(&self, base: &str, tip: &str) -> Result<bool> {
        Ok(self.git(["cherry", base, tip]).await?.lines().all(|line| line.starts_with('-')))
    }
}
