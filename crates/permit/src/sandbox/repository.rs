//! The repository that a workspace belongs to, and the files in repositories that decide what git runs.

use std::path::{Path, PathBuf};

use crate::git_config::{Git, is_git_folder};

/// What a command needs of its repository to commit. It may lie outside the workspace.
pub(super) struct Repository {
    /// The top of the worktree.
    pub top: PathBuf,
    /// The git folder that all worktrees share.
    pub common: PathBuf,
}

impl Repository {
    /// A `.git` pointer counts only if its target points back. Else one command could open any repository to the next.
    pub fn around(workspace: &Path, home: &Path, git: &Git) -> Option<Self> {
        let top = workspace.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())?;
        // The history of a home folder holds what is kept out of sight.
        if home.starts_with(top) {
            return None;
        }
        let entry = top.join(".git");
        let own = target_of(&entry)?;
        let common = common_of(&own);
        let leads_back = if own == entry {
            common == own
        } else if common == own {
            let entries = git.entries_of(&std::fs::read(own.join("config")).ok()?)?;
            let worktree = entries.iter().rfind(|entry| entry.key == "core.worktree")?;
            own.join(&worktree.value).canonicalize().is_ok_and(|folder| folder == top)
        } else {
            own.parent() == Some(&common.join("worktrees")) && path_in(&own.join("gitdir"), "") == Some(entry)
        };
        leads_back.then(|| Self { top: top.to_owned(), common })
    }
}

/// The git folder that a `.git` is, links to, or names.
pub(super) fn target_of(entry: &Path) -> Option<PathBuf> {
    let target = if entry.is_dir() { entry.canonicalize().ok() } else { path_in(entry, "gitdir: ") };
    target.filter(|folder| is_git_folder(folder))
}

/// The folder whose config and hooks a git folder uses.
pub(super) fn common_of(own: &Path) -> PathBuf {
    path_in(&own.join("commondir"), "").unwrap_or_else(|| own.to_owned())
}

/// The path that a file holds after `prefix`, which may start from the file's folder.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // Reading a pipe would wait for ever.
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= 1 << 20)?;
    let bytes = std::fs::read(file).ok()?;
    let named = bytes.strip_prefix(prefix.as_bytes())?;
    let end = named.iter().rposition(|byte| !b"\r\n".contains(byte))?;
    let named = named[..=end].split(|byte| *byte == 0).next()?;
    file.parent()?.join(std::ffi::OsStr::from_bytes(named)).canonicalize().ok()
}
