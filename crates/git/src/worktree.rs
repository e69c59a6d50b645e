//! Adds and removes worktrees.

use std::path::Path;
use std::time::Duration;

use perch_host::Run;
use perch_protocol::{clip, limits};

use crate::repo::{BASE_KEY, printed, short_name};
use crate::{GitError, Repo, Result};

/// A large repository takes a while to check out.
const DEADLINE: Duration = Duration::from_secs(300);

impl Repo {
    /// Makes a branch at HEAD, checked out beside the repository in `NAME.worktrees/BRANCH`. Returns the folder there
    /// that stands for the one which this was found from.
    pub async fn add_worktree(&self, branch: &str) -> Result<String> {
        let reference = format!("refs/heads/{branch}");
        let is_plain = branch.len() <= limits::NAME_BYTES && !branch.starts_with('-') && !branch.contains('\0');
        if !is_plain || matches!(branch, "HEAD" | "@") || self.ask(["check-ref-format", &reference]).await?.is_none() {
            return Err(GitError::BadBranch(clip(branch, 60)));
        }
        if self.ask(["rev-parse", "--verify", "--quiet", &reference]).await?.is_some() {
            return Err(GitError::BranchExists(branch.to_owned()));
        }
        let head = self.head().await?.ok_or(GitError::NoCommit)?;
        self.refuse_own_filters(|_| true).await?;
        // A submodule keeps its repository inside that of its project.
        let project = self.common.split_once("/.git/").map_or(self.common.as_str(), |(project, _)| project);
        let home = project.trim_end_matches(".git").trim_end_matches('/');
        let folder = format!("{home}.worktrees/{}", branch.replace('/', "-"));
        if self.has("-e", &folder).await? {
            return Err(GitError::FolderExists(self.shown(&folder)));
        }
        self.git(["update-ref", &reference, &head, ""]).await?;
        if let Err(error) = self.check_out(branch, &folder).await {
            // Both steps are undone, so that the same name can be tried again. Nobody has worked there yet.
            let _ = self.output(["worktree", "remove", "--force", &folder], DEADLINE).await;
            let _ = self.git(["update-ref", "-d", &reference, &head]).await;
            return Err(error);
        }
        if let Some(base) = &self.branch {
            self.git(["config", &format!("branch.{branch}.{BASE_KEY}"), base]).await?;
        }
        // A folder that git does not track is not there.
        let inside = format!("{folder}/{}", self.prefix).trim_end_matches('/').to_owned();
        Ok(if self.has("-d", &inside).await? { inside } else { folder })
    }

    /// Checks out in two steps, since the config may name other filters in the new worktree than in this one.
    async fn check_out(&self, branch: &str, folder: &str) -> Result<()> {
        self.git(["worktree", "add", "--quiet", "--no-checkout", folder, branch]).await?;
        let new = Self::find(self.host.clone(), folder).await?;
        printed(new.output(["reset", "--hard", "--quiet"], DEADLINE).await?)?;
        new.refuse_own_filters(|_| true).await
    }

    /// Fails unless this is a worktree whose work is all committed and merged.
    pub async fn check_removable(&self) -> Result<()> {
        if !self.is_worktree() {
            return Err(GitError::NoWorktree(self.shown(&self.root)));
        }
        self.refuse_own_filters(|_| true).await?;
        let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
        if !self.git(status).await?.is_empty() {
            return Err(GitError::Uncommitted);
        }
        self.check_nothing_is_hidden().await?;
        let base = self.base().await?.ok_or(GitError::NoBase)?;
        let is_merged = self.is_merged_into(&base).await?;
        is_merged.then_some(()).ok_or_else(|| GitError::Unmerged(short_name(&base)))
    }

    /// Looks for work that `git status` does not show.
    async fn check_nothing_is_hidden(&self) -> Result<()> {
        if self.has("-e", &format!("{}/locked", self.own)).await? {
            return Err(GitError::Locked);
        }
        let is_overlooked = |tag: char| tag.is_ascii_lowercase() || tag == 'S' && !self.is_sparse;
        let files = self.git(["ls-files", "-v", "-z"]).await?;
        if let Some((_, path)) =
            files.split('\0').filter_map(|entry| entry.split_once(' ')).find(|(tag, _)| tag.starts_with(is_overlooked))
        {
            return Err(GitError::Overlooked(clip(path, 200)));
        }
        let find = Run::new(["find", &self.root, "-mindepth", "2", "-name", ".git", "-prune"], DEADLINE);
        match self.host.run(find).await?.text().lines().next() {
            Some(path) => Err(GitError::Nested(clip(&self.shown(path.trim_end_matches("/.git")), 200))),
            None => Ok(()),
        }
    }

    /// Removes the worktree and leaves its branch. Returns a sentence on the ignored files that it has set aside, if
    /// any.
    pub async fn remove_worktree(&self) -> Result<Option<String>> {
        self.check_removable().await?;
        let kept = self.set_aside_ignored_files().await?;
        let removal = async { printed(self.output(["worktree", "remove", &self.root], DEADLINE).await?) };
        removal.await.map_err(|error| match &kept {
            Some(kept) => GitError::Refused(format!("{} {kept}", error.to_string().trim_start_matches("git said: "))),
            None => error,
        })?;
        if let Some(parent) =
            Path::new(&self.root).parent().filter(|parent| parent.extension() == Some("worktrees".as_ref()))
        {
            // It fails while other worktrees are there, as it should.
            let _ = self.host.run(Run::new(["rmdir", &parent.to_string_lossy()], DEADLINE)).await;
        }
        Ok(kept)
    }

    async fn has(&self, test: &str, path: &str) -> Result<bool> {
        Ok(self.host.run(Run::new(["test", test, path], DEADLINE)).await?.succeeded())
    }
}
