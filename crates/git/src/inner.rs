//! The repositories inside a worktree, whose files are no part of its tree.

use crate::{Repo, Result};

/// Prints the submodules, which the index marks by their mode. It then prints the repositories that are neither tracked
/// nor ignored, which git lists as folders, where it lists any other folder by its files.
const INNER_FOLDERS: &str = r#"
git ls-files -z --stage >"$scratch/tracked" && git ls-files -z --others --exclude-standard >"$scratch/others" || exit
tr '\0' '\n' <"$scratch/tracked" | sed -n '/^160000 /p' | cut -f2-
tr '\0' '\n' <"$scratch/others" | sed -n 's|/$||p'"#;

/// Prints one checksum of a folder's files, with their links and executable bits. What cannot be read counts by its error.
const CHECKSUM: &str = r#"
find "./$1" -name .git -prune -o -type l -exec sh -c 'for link do echo "$link $(readlink "$link")"; done' sh {} + \
  -o -type f -exec cksum {} + -perm -100 -print 2>&1 | sort | cksum"#;

impl Repo {
    /// Gives a text that changes with the files of every submodule and nested repository that git does not ignore, at
    /// any depth. Each is opened as a repository of its own, so that no program that its config names is run.
    pub async fn inner_version(&self) -> Result<String> {
        let mut version = String::new();
        let mut outers = vec![self.clone()];
        while let Some(outer) = outers.pop() {
            for path in outer.script(INNER_FOLDERS, &[], Vec::new()).await?.lines() {
                let folder = format!("{}/{path}", outer.root);
                let files = match self.open_with_tree(&folder).await {
                    Some((inner, tree)) => {
                        outers.push(inner);
                        tree
                    }
                    // This counts ignored files too, so it errs on the side of a change.
                    None => outer.script(CHECKSUM, &[path], Vec::new()).await?,
                };
                version += &format!("{files} {folder}\n");
            }
        }
        Ok(version)
    }

    /// Gives `None` for a submodule that is not checked out, and for a repository that git cannot read whole, such as
    /// another user's.
    async fn open_with_tree(&self, folder: &str) -> Option<(Repo, String)> {
        let inner = Repo::find(self.host.clone(), folder).await.ok().filter(|inner| inner.root == folder)?;
        let tree = inner.present().await.ok()?.tree;
        Some((inner, tree))
    }
}
