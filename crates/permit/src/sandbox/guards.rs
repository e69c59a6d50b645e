//! Makes read-only, inside what a command can write, all that something would later run outside the sandbox.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use perch_protocol::is_rebuilt_folder;

use super::placeholder::Placeholder;
use super::repository::{common_of, target_of};
use super::survey::Survey;
use super::view::View;
use super::{Walls, is_within};
use crate::git_config::{Git, files_that_git_obeys, links_in};
use crate::paths::{fixed_start, follow_links};
use crate::sensitive;

/// Files that would lead git to another config, each with a text that changes nothing.
const REDIRECTIONS: [(&str, &str); 2] = [("commondir", "./\n"), ("config.worktree", "# Held by Perch's sandbox.\n")];

pub(super) struct Guards<'a> {
    pub view: &'a mut View,
    /// What cannot be mounted, since it is a link or is missing.
    pub unmounted: Vec<PathBuf>,
    pub placeholders: Vec<Placeholder>,
}

impl Guards<'_> {
    pub fn guard_repositories(&mut self, survey: &Survey) -> io::Result<()> {
        let pointers: Vec<&PathBuf> = survey.pointers.iter().filter(|pointer| self.is_lasting(pointer)).collect();
        let in_use: BTreeSet<PathBuf> = pointers.iter().filter_map(|pointer| target_of(pointer)).collect();
        for pointer in pointers {
            self.protect(pointer);
        }
        // From a folder of a worktree, its pointer lies above what was surveyed.
        let own = self.view.workspace.ancestors().find_map(|folder| target_of(&folder.join(".git")));
        let is_in_use = |folder: &PathBuf| in_use.contains(folder) || own.as_ref() == Some(folder);
        for folder in &survey.git_folders {
            let is_main = common_of(folder) == *folder && self.is_lasting(folder);
            if (is_main || is_in_use(folder)) && is_within(folder, &self.view.writable) {
                self.guard_git_folder(folder)?;
            }
        }
        Ok(())
    }

    /// Whether `path` is meant to last. A build or a test must be able to delete a repository that it makes, so those
    /// are left to the aftermath.
    fn is_lasting(&self, path: &Path) -> bool {
        let own = |root: &&PathBuf| self.view.workspace.starts_with(root) || root.starts_with(&self.view.workspace);
        let is_given = self.view.writable.iter().any(|root| path.starts_with(root) && root.join("HEAD").exists());
        let inner = self.view.writable.iter().filter(own).find_map(|root| path.strip_prefix(root).ok());
        is_given || inner.is_some_and(|inner| !inner.iter().filter_map(|name| name.to_str()).any(is_rebuilt_folder))
    }

    fn guard_git_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.view.writable.push(folder.to_owned());
        for (name, text) in REDIRECTIONS {
            let path = folder.join(name);
            match Placeholder::hold(&path, text) {
                Ok(held) => self.placeholders.extend(held),
                // Where Perch cannot write, neither can the command.
                Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied) => {}
                Err(error) if matches!(error.kind(), io::ErrorKind::ReadOnlyFilesystem) => {}
                Err(error) => return Err(error),
            }
            self.protect(&path);
        }
        if common_of(folder) != folder {
            self.protect(&folder.join("gitdir"));
            return Ok(());
        }
        // Git would have made it too, and it does nothing while it is empty.
        let _ = std::fs::create_dir(folder.join("hooks"));
        self.protect(&folder.join("config"));
        self.protect_with_links(&folder.join("hooks"));
        // Other worktrees are out of sight, and git would take them for deleted.
        if folder.join("worktrees").is_dir() {
            self.protect(&folder.join("worktrees"));
        }
        Ok(())
    }

    /// A workspace may hold many projects. Their files are not pinned, so that their folders can still be moved.
    pub fn guard_inner_projects(&mut self, survey: &Survey, walls: &Walls, git: &Git) {
        let entries = survey.git_folders.iter().chain(&survey.pointers).filter(|path| path.ends_with(".git"));
        let tops = entries.filter(|entry| self.is_lasting(entry)).filter_map(|entry| entry.parent());
        let inner = tops.filter(|top| !walls.workspace.starts_with(top));
        let obeyed = inner
            .flat_map(|top| files_that_git_obeys(&git.settings(top), top).into_iter().filter(move |path| path != top));
        let is_closed = |path: &&PathBuf| self.is_lasting(path) && !walls.writable.contains(path);
        let paths: Vec<PathBuf> = obeyed.chain(survey.self_running.iter().filter(is_closed).cloned()).collect();
        for path in paths {
            if !is_within(&path, &self.view.protected) {
                self.protect_with_links(&path);
            }
        }
    }

    /// `obeyed` is what git's config names: hooks and further config.
    pub fn guard_the_rest(&mut self, walls: &Walls, obeyed: Vec<PathBuf>) -> io::Result<()> {
        // The user may have opened one of these by its own name.
        let self_running = sensitive::self_running(&walls.workspace).filter(|path| !walls.writable.contains(path));
        // Hooks may lie at the top of the project, which cannot be read-only as a whole.
        let (tops, obeyed): (Vec<_>, Vec<_>) = obeyed
            .into_iter()
            .partition(|path| follow_links(path).is_ok_and(|real| walls.workspace.starts_with(real.path)));
        let hooks = tops.iter().flat_map(|top| sensitive::hooks_in(top));
        for path in obeyed.into_iter().chain(hooks).chain(self_running).chain(walls.read_only.clone()) {
            self.protect_with_links(&path);
            self.pin_folders_above(&follow_links(&path)?.path);
        }
        // A denial that starts with `**` holds wherever the file is moved.
        let denied: Vec<PathBuf> = walls.denied.iter().filter_map(|rule| fixed_start(&walls.workspace, rule)).collect();
        let placed = [denied, walls.hidden.clone()].concat();
        for path in self.view.hidden.clone().iter().filter(|path| is_within(path, &placed)) {
            self.pin_folders_above(path);
        }
        Ok(())
    }

    fn protect_with_links(&mut self, path: &Path) {
        self.protect(path);
        // The links themselves are safe in their folder.
        for target in links_in(path).filter_map(|link| follow_links(&link).ok()) {
            if target.path.is_file() && !is_within(&target.path, &self.view.protected) {
                self.protect(&target.path);
                self.pin_folders_above(&target.path);
            }
        }
    }

    fn protect(&mut self, path: &Path) {
        let Ok(followed) = follow_links(path) else { return };
        let links = followed.links.into_iter().map(|(link, _)| link);
        self.unmounted.extend(links.filter(|link| is_within(link, &self.view.writable)));
        if is_within(&followed.path, &self.view.writable) {
            let list = if followed.path.exists() { &mut self.view.protected } else { &mut self.unmounted };
            list.push(followed.path);
        }
    }

    fn pin_folders_above(&mut self, path: &Path) {
        let view = &mut *self.view;
        let is_open = |folder: &&Path| is_within(folder, &view.writable) && !is_within(folder, &view.protected);
        if path.exists() {
            let folders: Vec<PathBuf> = path.ancestors().skip(1).filter(is_open).map(Path::to_owned).collect();
            view.pinned.extend(folders);
        }
    }
}
