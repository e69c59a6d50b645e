//! Tells whether a branch's work is in its base, however it got there.

use crate::{Repo, Result};

/// Prints something if the base `$1` has this branch's work, though not its commits.
const HAS_THE_WORK: &str = r#"
write_objects_to "$scratch/objects" && fork=$(git merge-base "$1" HEAD) || exit 0
if merged=$(git merge-tree --write-tree "$1" HEAD 2>/dev/null); then
  [ "$merged" != "$(git rev-parse "$1^{tree}")" ] || echo yes
  exit
fi

# The base may have changed those lines again since, so copies are looked for. White space counts in them.
hashes() { git diff-tree --stdin -p --full-index | git patch-id --verbatim | cut -d ' ' -f 1; }
are_copied() { hashes >"$scratch/own" && [ -s "$scratch/own" ] && ! grep -qvxFf "$scratch/base" "$scratch/own"; }
git rev-list --no-merges "$fork..$1" | hashes >"$scratch/base"
if own_commit -p "$fork" 'HEAD^{tree}' | are_copied; then
  echo squashed
# A merge commit may hold changes of its own, which no copy would have.
elif [ -z "$(git rev-list --merges "$1..HEAD")" ] && git rev-list "$1..HEAD" | are_copied; then
  echo rebased
fi"#;

impl Repo {
    /// Whether all work is in the base, in the local branch that stands for it, or in what that branch follows.
    pub async fn is_merged(&self, base: &str) -> Result<bool> {
        let mut places = vec![base.to_owned()];
        if let Some(twin) = self.local_twin_of(base).await? {
            // A pull request is merged on the remote, and the local branch lags behind that.
            let upstream = self.git(["for-each-ref", "--format=%(upstream)", &twin]).await?;
            let upstream = self.ask(["rev-parse", "--verify", "--quiet", upstream.trim()]).await?;
            places.extend([twin].into_iter().chain(upstream));
        }
        places.dedup();
        for place in &places {
            if self.is_merged_into(place).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn is_merged_into(&self, base: &str) -> Result<bool> {
        if self.ask(["merge-base", "--is-ancestor", "HEAD", base]).await?.is_some() {
            return Ok(true);
        }
        // Copies count only where a branch keeps the commits themselves.
        Ok(self.branch.is_some() && !self.script(HAS_THE_WORK, &[base], Vec::new()).await?.is_empty())
    }
}
