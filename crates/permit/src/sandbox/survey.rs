//! One walk through the folders that a command is given, for what must be guarded in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use walkdir::{DirEntry, WalkDir};

use super::SandboxError;
use crate::git_config::is_git_folder;
use crate::sensitive::has_self_running_name;

const MAX_ENTRIES: usize = 2_000_000;
/// In a git folder these are large, and git runs nothing from them.
const BULK: [&str; 4] = ["objects", "refs", "logs", "lfs"];

#[derive(Default)]
pub(super) struct Survey {
    /// Git folders of any name, since git also takes a folder for a repository that merely looks like one.
    pub git_folders: BTreeSet<PathBuf>,
    /// Files and links by the name of `.git`.
    pub pointers: BTreeSet<PathBuf>,
    /// What other programs run by themselves.
    pub self_running: BTreeSet<PathBuf>,
    pub denied: BTreeSet<PathBuf>,
    pub uses_cargo: bool,
}

impl Survey {
    /// Walks through `roots`. Links are not followed, and `hidden` is not entered.
    pub fn of(roots: &[PathBuf], hidden: &[PathBuf], denials: &[GlobMatcher]) -> Result<Self, SandboxError> {
        let mut survey = Self::default();
        let mut seen = 0;
        for root in outermost(roots) {
            let mut walk = WalkDir::new(root).into_iter();
            while let Some(entry) = walk.next() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    return Err(SandboxError::TooManyFiles);
                }
                // What cannot be listed here cannot be listed by the user's git either.
                let Ok(entry) = entry else { continue };
                let is_entered = survey.note(&entry, denials) && !hidden.iter().any(|path| path == entry.path());
                if !is_entered && entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
        Ok(survey)
    }

    /// Returns whether there may be more to find inside.
    fn note(&mut self, entry: &DirEntry, denials: &[GlobMatcher]) -> bool {
        let path = entry.path();
        let name = entry.file_name();
        let folder = path.parent().unwrap_or(path);
        if denials.iter().any(|denial| denial.is_match(path)) {
            self.denied.extend(path.canonicalize());
            return false;
        }
        if name == "HEAD" && is_git_folder(folder) {
            self.git_folders.insert(folder.to_owned());
        } else if name == ".git" && !entry.file_type().is_dir() {
            self.pointers.insert(path.to_owned());
        } else if has_self_running_name(path) {
            self.self_running.insert(path.to_owned());
        } else if name == "Cargo.toml" {
            self.uses_cargo = true;
        }
        !(BULK.iter().any(|bulk| name == *bulk) && folder.ends_with(".git"))
    }
}

/// Returns the paths that do not lie inside another of them.
pub(super) fn outermost(paths: &[PathBuf]) -> Vec<&Path> {
    let mut sorted: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    sorted.sort();
    sorted.dedup_by(|inner, outer| inner.starts_with(outer));
    sorted
}
