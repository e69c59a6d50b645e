//! Adds and removes worktrees.

use std::path::Path;
use std::time::Duration;

use perch_host::Run;
use perch_protocol::{clip, limits};

use crate::history::branch_name;
use crate::keep::SetAside;
use crate::repo::{BASE_KEY, printed, short_name};
use crate::{GitError, Repo, Result};

/// A large repository takes a while to check out.
const DEADLINE: Duration = Duration::from_secs(300);

impl Repo {
    /// Makes a branch at HEAD, checked out beside the repository in `NAME.worktrees/BRANCH`. Returns the folder there
    /// that stands for the one which this was found from.
    pub async fn add_worktree(&self, branch: &str) -> Result<String> {
        self.check_branch_name(branch).await?;
        let head = self.head().await?.ok_or(GitError::NoCommit)?;
        let folder = self.folder_for(branch).await?;
        self.branch_off(branch, &head, &folder).await?;
        self.note_base(branch, self.branch()).await?;
        self.same_place_in(&folder).await
    }

    /// Does the same for a branch that exists, here or on a remote, and is not checked out anywhere.
    pub async fn open_worktree(&self, branch: &str) -> Result<String> {
        self.check_branch_name(branch).await?;
        if self.has_branch(branch).await? {
            self.forget_missing_worktree_of(branch).await?;
            let folder = self.folder_for(branch).await?;
            self.check_out(branch, &folder).await?;
            return self.same_place_in(&folder).await;
        }
        let on_remote = self.branch_references().await?.into_iter().find(|name| branch_name(name) == branch);
        let on_remote = on_remote.ok_or_else(|| GitError::NoBranch(branch.to_owned()))?;
        let folder = self.folder_for(branch).await?;
        let start = self.git(["rev-parse", "--verify", &on_remote]).await?;
        self.branch_off(branch, start.trim(), &folder).await?;
        self.git(["branch", "--quiet", &format!("--set-upstream-to={on_remote}"), branch]).await?;
        self.same_place_in(&folder).await
    }

    /// Git counts a branch as checked out even if that folder has been deleted by hand.
    async fn forget_missing_worktree_of(&self, branch: &str) -> Result<()> {
        let worktrees = self.worktrees().await?;
        for missing in worktrees.iter().filter(|one| one.is_missing && one.branch.as_deref() == Some(branch)) {
            self.git(["worktree", "remove", &missing.path]).await?;
        }
        Ok(())
    }

    async fn check_branch_name(&self, branch: &str) -> Result<()> {
        let reference = format!("refs/heads/{branch}");
        let is_plain = branch.len() <= limits::NAME_BYTES && !branch.starts_with('-') && !branch.contains('\0');
        if !is_plain || matches!(branch, "HEAD" | "@") || self.ask(["check-ref-format", &reference]).await?.is_none() {
            return Err(GitError::BadBranch(clip(branch, 60)));
        }
        Ok(())
    }

    pub(crate) async fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.ask(["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")]).await?.is_some())
    }

    async fn folder_for(&self, branch: &str) -> Result<String> {
        self.refuse_own_filters(|_| true).await?;
        // A submodule keeps its repository inside that of its project.
        let project = self.common.split_once("/.git/").map_or(self.common.as_str(), |(project, _)| project);
        let home = project.trim_end_matches(".git").trim_end_matches('/');
        Ok(format!("{home}.worktrees/{}", branch.replace('/', "-")))
    }

    /// Makes a branch at the commit `start`, and checks it out in `folder`.
    pub(crate) async fn branch_off(&self, branch: &str, start: &str, folder: &str) -> Result<()> {
        if self.has_branch(branch).await? {
            return Err(GitError::BranchExists(branch.to_owned()));
        }
        let reference = format!("refs/heads/{branch}");
        self.git(["update-ref", &reference, start, ""]).await?;
        let checked_out = self.check_out(branch, folder).await;
        if checked_out.is_err() {
            // The branch goes again, so that the same name can be tried once more.
            let _ = self.git(["update-ref", "-d", &reference, start]).await;
        }
        checked_out
    }

    pub(crate) async fn note_base(&self, branch: &str, base: Option<&str>) -> Result<()> {
        let Some(base) = base else { return Ok(()) };
        self.git(["config", &format!("branch.{branch}.{BASE_KEY}"), base]).await.map(drop)
    }

    /// Gives the folder in another worktree that stands for the one which this was found from.
    pub async fn same_place_in(&self, worktree: &str) -> Result<String> {
        // A folder that git does not track is not there.
        let inside = format!("{worktree}/{}", self.prefix).trim_end_matches('/').to_owned();
        Ok(if self.has("-d", &inside).await? { inside } else { worktree.to_owned() })
    }

    /// `what` is a branch, or a commit.
    pub(crate) async fn check_out(&self, what: &str, folder: &str) -> Result<()> {
        if self.has("-e", folder).await? {
            return Err(GitError::FolderExists(self.shown(folder)));
        }
        self.git(["worktree", "add", "--quiet", "--no-checkout", folder, what]).await?;
        let filled = self.fill(folder).await;
        if filled.is_err() {
            // Nobody has worked there yet.
            let _ = self.output(["worktree", "remove", "--force", folder], DEADLINE).await;
        }
        filled
    }

    /// This is a step of its own, since the config may name other filters in the new worktree than in this one.
    async fn fill(&self, folder: &str) -> Result<()> {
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
        let is_merged = self.is_merged(&base).await?;
        is_merged.then_some(()).ok_or_else(|| GitError::Unmerged(short_name(&base)))
    }

    /// Looks for work that `git status` does not show.
    pub(crate) async fn check_nothing_is_hidden(&self) -> Result<()> {
        if self.has("-e", &format!("{}/locked", self.own)).await? {
            return Err(GitError::Locked);
        }
        let is_sparse = self.setting("core.sparsecheckout") == Some("true");
        let is_overlooked = |tag: char| tag.is_ascii_lowercase() || tag == 'S' && !is_sparse;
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
        Ok(self.take_away(&[]).await?.map(|kept| kept.sentence))
    }

    /// `options` are for `git worktree remove`.
    pub(crate) async fn take_away(&self, options: &[&str]) -> Result<Option<SetAside>> {
        let kept = self.set_aside_ignored_files().await?;
        let remove = [&["worktree", "remove"], options, &[&self.root]].concat();
        let removal = async { printed(self.output(remove, DEADLINE).await?) };
        removal.await.map_err(|error| match &kept {
            Some(kept) => {
                GitError::Refused(format!("{} {}", error.to_string().trim_start_matches("git said: "), kept.sentence))
            }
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
