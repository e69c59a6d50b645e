//! Looks at what a command has left, where no mount could stop it: at a new repository, a new file, or a link.
//!
//! What git or another program would run by itself is set aside under another name, so nothing is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::is_within;
use super::repository::{common_of, target_of};
use super::survey::Survey;
use crate::git_config::{Entry, Git};
use crate::open_exactly;

const SET_ASIDE: &str = ".from-sandbox";
const CONFIGS: [&str; 2] = ["config", "config.worktree"];
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// A file's device and inode, which stay the same when it is moved.
type Identity = (u64, u64);

#[derive(Default)]
pub(super) struct Aftermath {
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    /// In these folders, only the user can have changed anything.
    mounted: Vec<PathBuf>,
    /// Paths that must stay free, or stay links to these targets.
    unmounted: BTreeMap<PathBuf, Option<PathBuf>>,
    git_folders: BTreeMap<Identity, GitFolder>,
}

/// A git folder as it was before the command.
#[derive(Default)]
struct GitFolder {
    configs: [Vec<u8>; 2],
    /// Each hook, with the time of its last change.
    hooks: BTreeSet<(Identity, i64, i64)>,
}

impl Aftermath {
    pub fn new(writable: &[PathBuf], hidden: &[PathBuf], mounted: &[PathBuf], survey: &Survey) -> Self {
        let remember = |folder: &PathBuf| {
            let configs = CONFIGS.map(|name| read(&folder.join(name)).unwrap_or_default());
            let hooks = hooks_of(folder).filter_map(|hook| version_of(&hook)).collect();
            Some((identity_of(folder)?, GitFolder { configs, hooks }))
        };
        Self {
            writable: writable.to_vec(),
            hidden: hidden.to_vec(),
            mounted: mounted.to_vec(),
            unmounted: BTreeMap::new(),
            git_folders: used_folders(survey).iter().filter_map(remember).collect(),
        }
    }

    /// Notes a path that is a link, or at which there is nothing.
    pub fn watch(&mut self, path: PathBuf) {
        let target = path.read_link().ok();
        self.unmounted.insert(path, target);
    }

    /// Undoes what the command must not leave behind. Returns a sentence for each thing that it did, or could not do.
    pub fn undo(&self, git: &Git) -> Vec<String> {
        let mut outcomes = Vec::new();
        for (path, target) in &self.unmounted {
            outcomes.push((path.clone(), restore(path, target.as_deref())));
        }
        let survey = match Survey::of(&self.writable, &self.hidden, &[]) {
            Ok(survey) => survey,
            Err(_) => return vec!["The command left too many files to look through for git hooks.".to_owned()],
        };
        let unknown = GitFolder::default();
        for folder in used_folders(&survey).iter().filter(|folder| is_within(folder, &self.writable)) {
            let before = identity_of(folder).and_then(|identity| self.git_folders.get(&identity)).unwrap_or(&unknown);
            for (name, old) in CONFIGS.iter().zip(&before.configs) {
                // When the user replaces a file, as `git config` does, the kernel lifts the mount that guarded it.
                let config = folder.join(name);
                outcomes.push((config.clone(), disarm_config(&config, old, git)));
            }
            outcomes.extend(self.new_hooks(folder, before).into_iter().map(|hook| (hook.clone(), set_aside(&hook))));
        }
        outcomes.into_iter().filter_map(|(path, outcome)| report(&path, outcome)).collect()
    }

    fn new_hooks(&self, folder: &Path, before: &GitFolder) -> Vec<PathBuf> {
        let hooks = folder.join("hooks");
        if self.mounted.contains(&hooks) || self.unmounted.contains_key(&hooks) {
            return Vec::new();
        }
        if hooks.is_symlink() {
            return vec![hooks];
        }
        hooks_of(folder).filter(|hook| version_of(hook).is_some_and(|now| !before.hooks.contains(&now))).collect()
    }
}

fn report(path: &Path, outcome: io::Result<bool>) -> Option<String> {
    let path = path.display();
    match outcome {
        Ok(false) => None,
        Ok(true) => Some(format!(
            "{path} changed during the command, and could run a program outside the sandbox. \
             The change is set aside in {path}{SET_ASIDE}."
        )),
        Err(error) => Some(format!("{path} changed during the command, and could not be set aside: {error}.")),
    }
}

/// Returns the git folders that were found, those that pointers lead to, and those whose config they use.
fn used_folders(survey: &Survey) -> BTreeSet<PathBuf> {
    let pointed_to = survey.pointers.iter().filter_map(|pointer| target_of(pointer));
    survey.git_folders.iter().cloned().chain(pointed_to).flat_map(|own| [common_of(&own), own]).collect()
}

/// Makes `path` free again, or a link to `target`. Returns whether anything had changed, as do the next two functions.
fn restore(path: &Path, target: Option<&Path>) -> io::Result<bool> {
    let is_there = path.symlink_metadata().is_ok();
    if path.read_link().ok().as_deref() == target && is_there == target.is_some() {
        return Ok(false);
    }
    // A link on the way would lead the renaming to the user's own files, so it goes instead.
    let link_on_the_way = path.ancestors().skip(1).filter(|folder| folder.is_symlink()).last();
    if let Some(link) = link_on_the_way {
        return set_aside(link);
    }
    if is_there {
        set_aside(path)?;
    }
    target.map_or(Ok(()), |target| std::os::unix::fs::symlink(target, path))?;
    Ok(is_there)
}

/// Keeps the entries that were there before, and those that run nothing.
fn disarm_config(path: &Path, old: &[u8], git: &Git) -> io::Result<bool> {
    let text = match read(path) {
        Ok(text) if text == old => return Ok(false),
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        Err(_) => return set_aside(path),
    };
    let known = git.entries_of(old).unwrap_or_default();
    let is_kept = |entry: &&Entry| entry.is_harmless() || known.contains(entry);
    let entries = git.entries_of(&text);
    if entries.as_ref().is_some_and(|entries| entries.iter().all(|entry| is_kept(&entry))) {
        return Ok(false);
    }
    let kept: String = entries.as_ref().unwrap_or(&known).iter().filter(is_kept).map(Entry::lines).collect();
    set_aside(path)?;
    File::create_new(path)?.write_all(kept.as_bytes())?;
    Ok(true)
}

fn set_aside(path: &Path) -> io::Result<bool> {
    let mut aside = path.as_os_str().to_owned();
    aside.push(SET_ASIDE);
    while Path::new(&aside).symlink_metadata().is_ok() {
        aside.push("~");
    }
    // The command may have closed the folder to keep its file there.
    if let Some((folder, found)) = path.parent().and_then(|folder| Some((folder, folder.metadata().ok()?)))
        && found.mode() & 0o300 != 0o300
    {
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(found.mode() | 0o700))?;
    }
    fs::rename(path, aside).map(|()| true)
}

/// Lists the hooks of a git folder. Git runs only those whose names have no extension.
fn hooks_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.join("hooks").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|hook| hook.extension().is_none())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_exactly(path)?.take(MAX_CONFIG_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MAX_CONFIG_BYTES { Err(io::Error::other("it is too large")) } else { Ok(bytes) }
}

fn identity_of(path: &Path) -> Option<Identity> {
    version_of(path).map(|(identity, ..)| identity)
}

fn version_of(path: &Path) -> Option<(Identity, i64, i64)> {
    let found = path.symlink_metadata().ok()?;
    Some(((found.dev(), found.ino()), found.ctime(), found.ctime_nsec()))
}
