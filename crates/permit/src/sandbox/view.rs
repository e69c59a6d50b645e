//! Turns walls into a view of the files as they are when a command starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use perch_config::expand_home;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::repository::Repository;
use super::survey::{Survey, outermost};
use super::{SandboxError, Walls, is_within, toolchains};
use crate::git_config::{Entry, GitSetting};
use crate::paths::{self, follow_links};
use crate::{replace_exactly, sensitive};

/// Each guard takes a mount, and bubblewrap takes at most 9,000 arguments.
const MAX_GUARDS: usize = 2000;
/// The key to sign with is out of sight, and tidying up in the background would be cut short.
const GIT_OVERRIDES: [(&str, &str); 4] =
    [("commit.gpgsign", "false"), ("tag.gpgsign", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")];
/// The settings of the user's that name a file or a folder which a commit needs.
const GIT_PATHS: [&str; 3] = ["core.excludesfile", "core.attributesfile", "core.hookspath"];

/// The files as a command will see them. Its paths exist, and lead through no link.
#[derive(Default)]
pub(super) struct View {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// The links by which the paths above are known, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// Writable folders that cannot be moved, since what they hold would then lose its guard.
    pub pinned: Vec<PathBuf>,
    /// Paths that are read-only, inside what is writable.
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub cache: Cache,
    pub variables: BTreeMap<String, OsString>,
    pub network: bool,
    /// The paths as the walls have them, which is all that Landlock can enforce.
    pub coarse: Allowance,
}

/// A view for a mechanism that can only allow.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Allowance {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// The command's caches, which lie among Perch's hidden data.
    pub own_readable: Vec<PathBuf>,
    pub own_writable: Vec<PathBuf>,
    pub network: bool,
}

impl View {
    pub fn of(walls: &Walls, repository: Option<&Repository>) -> Self {
        let mut readable = walls.readable.clone();
        let mut writable = walls.writable.clone();
        if let Some(repository) = repository {
            readable.extend([repository.top.clone(), repository.common.clone()]);
            writable.extend(is_within(&walls.workspace, &walls.writable).then(|| repository.common.clone()));
        }
        let hidden = walls.hidden.iter().cloned().chain(toolchains::system_secrets());
        let mut view = Self {
            workspace: walls.workspace.clone(),
            home: walls.home.clone(),
            hidden: hidden.filter(|path| path.exists()).collect(),
            network: walls.network,
            ..Self::default()
        };
        view.coarse = Allowance { hidden: view.hidden.clone(), read_only: walls.read_only.clone(), ..view.coarse };
        // The home folder may be known by another name than its real one.
        view.admit(&expand_home("~"));
        for path in writable.iter().flat_map(|path| around_private_files(path, &walls.home)) {
            let real = view.admit(&path);
            let list = if is_within(&path, &walls.read_only) { &mut view.readable } else { &mut view.writable };
            list.extend(real);
        }
        for path in readable.iter().flat_map(|path| around_private_files(path, &walls.home)) {
            let real = view.admit(&path);
            view.readable.extend(real);
        }
        view
    }

    /// Notes the links on the way, and returns where they lead, unless that is missing or hidden.
    fn admit(&mut self, path: &Path) -> Option<PathBuf> {
        let followed = follow_links(path).ok().filter(|followed| followed.path.exists())?;
        // A command could bend a link that it can write towards anything, for the next one to see.
        if followed.links.iter().any(|(link, _)| is_within(link, &self.writable)) {
            return None;
        }
        self.links.extend(followed.links);
        Some(followed.path).filter(|real| !is_within(real, &self.hidden))
    }

    pub fn hide_what_is_denied(&mut self, walls: &Walls) -> Result<Survey, SandboxError> {
        let denials: Vec<_> = walls.denied.iter().filter_map(|rule| paths::glob(&walls.workspace, rule)).collect();
        let mut roots = self.writable.clone();
        // Without a denial, only what can be changed needs a look. The workspace tells whether Cargo is used.
        roots.extend(self.readable.iter().filter(|path| !denials.is_empty() || **path == self.workspace).cloned());
        let named = walls.denied.iter().filter_map(|rule| paths::fixed_start(&walls.workspace, rule));
        let system = toolchains::readable(&self.home);
        roots.extend(named.filter(|start| is_within(start, &system)));

        let survey = Survey::of(&roots, &self.hidden, &denials)?;
        let is_denied = |path: &&PathBuf| denials.iter().any(|denial| paths::covers(denial, path));
        let denied_roots: Vec<PathBuf> = roots.iter().chain(&system).filter(is_denied).cloned().collect();
        self.hidden.extend(survey.denied.iter().cloned().chain(denied_roots).filter(|path| path.exists()));
        if is_within(&self.workspace, &self.hidden) {
            return Err(SandboxError::HiddenWorkspace);
        }
        Ok(survey)
    }

    pub fn show_toolchains(&mut self, settings: &[GitSetting]) {
        let names_a_path = |entry: &Entry| GIT_PATHS.contains(&entry.key.as_str());
        let for_git = settings.iter().filter(|setting| setting.is_the_users && names_a_path(&setting.entry));
        let for_git = for_git.map(|setting| expand_home(&setting.entry.value)).filter(|path| path.is_absolute());
        for path in toolchains::readable(&self.home).into_iter().chain(for_git) {
            let real = self.admit(&path).filter(|real| *real != self.home);
            self.readable.extend(real);
        }
    }

    /// Git gets a config of its own, with what a commit needs of the user's.
    pub fn set_variables(&mut self, settings: &[GitSetting]) -> io::Result<()> {
        // These defaults are what git itself guesses on a machine with a full name.
        let user = std::env::var("USER").unwrap_or_else(|_| "user".to_owned());
        let guesses = [("user.email", format!("{user}@localhost")), ("user.name", user)];
        let mut text: String = guesses.map(|(key, value)| Entry { key: key.to_owned(), value }.lines()).concat();
        let passed = settings.iter().filter(|setting| setting.is_the_users && setting.entry.is_for_commits());
        text.extend(passed.map(|setting| setting.entry.lines()));
        let config = self.cache.settings.join("gitconfig");
        if std::fs::read(&config).ok().as_deref() != Some(text.as_bytes()) {
            replace_exactly(&config, text.as_bytes())?;
        }

        let mut set = |name: &str, value: OsString| self.variables.insert(name.to_owned(), value);
        set("GIT_CONFIG_GLOBAL", config.into());
        set("GIT_CONFIG_COUNT", GIT_OVERRIDES.len().to_string().into());
        for (index, (key, value)) in GIT_OVERRIDES.into_iter().enumerate() {
            set(&format!("GIT_CONFIG_KEY_{index}"), key.into());
            set(&format!("GIT_CONFIG_VALUE_{index}"), value.into());
        }
        // From a folder that is a mount of its own, git would not look further up for its repository.
        set("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1".into());
        for (name, address) in toolchains::registries(&self.home).filter(|(name, _)| std::env::var_os(name).is_none()) {
            set(name, address.into());
        }
        for (name, folder) in &self.cache.variables {
            set(name, folder.into());
        }
        Ok(())
    }

    /// Drops what another entry covers or overrules.
    pub fn tidy(&mut self) -> Result<(), SandboxError> {
        let owned = |paths: Vec<&Path>| paths.into_iter().map(Path::to_owned).collect::<Vec<_>>();
        self.hidden = owned(outermost(&self.hidden));
        self.readable.retain(|path| !is_within(path, &self.writable));
        // A system's folder may hold the home folder, which is veiled. What is shown in there needs a mount of its own.
        let (inside, outside): (Vec<_>, Vec<_>) =
            self.readable.drain(..).partition(|path| path.starts_with(&self.home));
        self.readable = owned([outermost(&inside), outermost(&outside)].concat());
        for paths in [&mut self.readable, &mut self.writable, &mut self.pinned, &mut self.protected] {
            paths.retain(|path| !is_within(path, &self.hidden));
            paths.sort();
            paths.dedup();
        }
        let guards = self.pinned.len() + self.protected.len() + self.hidden.len();
        if guards > MAX_GUARDS { Err(SandboxError::TooManyGuards) } else { Ok(()) }
    }

    pub fn allowance(&self) -> Allowance {
        Allowance {
            readable: self.readable.clone(),
            writable: self.writable.clone(),
            own_readable: self.cache.readable(),
            own_writable: self.cache.writable(),
            network: self.network,
            ..self.coarse.clone()
        }
    }
}

/// A folder that holds the home folder stands for all in it but the home folder's private files.
fn around_private_files(root: &Path, home: &Path) -> Vec<PathBuf> {
    if !home.starts_with(root) {
        return vec![root.to_owned()];
    }
    let is_the_kernels = |path: &Path| ["/proc", "/dev", "/sys", "/run"].iter().any(|own| path == Path::new(own));
    let entries = root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let open = entries.filter(|path| !path.is_symlink() && !is_the_kernels(path) && !sensitive::is_private(path, home));
    open.flat_map(|path| around_private_files(&path, home)).collect()
}
