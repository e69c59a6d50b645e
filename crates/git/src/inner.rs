//! The repositories inside a worktree, whose files are no part of its tree.

use crate::{GitError, Repo, Result};

/// This is the mode by which git's index marks a submodule.
const SUBMODULE_MODE: &str = "160000 ";

impl Repo {
    /// Gives a text that changes with the files of every submodule and nested repository that git does not ignore, at
    /// any depth. Each is opened as a repository of its own, so that no program that its config names is run.
    pub async fn inner_version(&self) -> Result<String> {
        let mut version = String::new();
        let mut outers = vec![self.clone()];
        while let Some(outer) = outers.pop() {
            for inner in outer.inner_repositories().await? {
                let tree = inner.present().await?.tree;
                version += &format!("{tree} {}\n", inner.root);
                outers.push(inner);
            }
        }
        Ok(version)
    }

    async fn inner_repositories(&self) -> Result<Vec<Repo>> {
        let (staged, untracked) = futures::try_join!(
            self.git(["ls-files", "-z", "--stage"]),
            self.git(["ls-files", "-z", "--others", "--exclude-standard"]),
        )?;
        let submodules = staged.split('\0').filter(|entry| entry.starts_with(SUBMODULE_MODE));
        let submodules = submodules.filter_map(|entry| Some(entry.split_once('\t')?.1));
        // Git lists an untracked folder by its files, unless it is a repository.
        let nested = untracked.split('\0').filter_map(|path| path.strip_suffix('/'));

        let mut repositories = Vec::new();
        for path in submodules.chain(nested) {
            let folder = format!("{}/{path}", self.root);
            match Repo::find(self.host.clone(), &folder).await {
                Ok(inner) if inner.root == folder => repositories.push(inner),
                // The submodule is not checked out.
                Ok(_) | Err(GitError::NoFolder(_) | GitError::NoRepository(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(repositories)
    }
}
