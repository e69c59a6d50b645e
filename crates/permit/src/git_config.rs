//! Asks git what its config says. Listing a config runs none of the programs that it names.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_config::expand_home;
use perch_host::Run;
use perch_text::escaped;
use wildmatch::WildMatch;

/// A config may include a file that never ends, such as a named pipe.
const DEADLINE: Duration = Duration::from_secs(30);
/// The user's own settings that a commit needs. Others may hold a token, or name a program that is out of sight.
const FOR_COMMITS: &str = "user.name user.email author.* committer.* init.defaultbranch core.autocrlf core.eol \
    core.excludesfile core.attributesfile core.hookspath filter.* pull.rebase pull.ff merge.conflictstyle safe.directory";
/// With these git runs nothing. They are what `init`, `clone` and daily work write.
const HARMLESS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase \
    core.precomposeunicode core.symlinks core.autocrlf core.eol core.worktree core.sparsecheckout* extensions.* \
    branch.* user.name user.email commit.gpgsign tag.gpgsign gc.auto pull.rebase pull.ff push.default \
    push.autosetupremote init.defaultbranch remote.*.url remote.*.fetch remote.*.tagopt remote.*.mirror \
    remote.*.promisor remote.*.partialclonefilter submodule.*.url submodule.*.active submodule.active \
    lfs.repositoryformatversion";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub key: String,
    pub value: String,
}

/// An entry that holds in some folder.
pub(crate) struct GitSetting {
    pub entry: Entry,
    pub is_the_users: bool,
    pub file: PathBuf,
}

pub(crate) struct Git {
    variables: BTreeMap<String, String>,
    search_path: OsString,
}

impl Entry {
    pub fn is_harmless(&self) -> bool {
        // An address with `::` names a helper program.
        self.is_among(HARMLESS) && !(self.key.ends_with(".url") && self.value.contains("::"))
    }

    pub fn is_for_commits(&self) -> bool {
        self.is_among(FOR_COMMITS)
    }

    fn is_among(&self, patterns: &str) -> bool {
        patterns.split_whitespace().any(|pattern| WildMatch::new(pattern).matches(&self.key))
    }

    /// Writes the entry as it would stand in a config file.
    pub fn lines(&self) -> String {
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let (table, name) = self.key.rsplit_once('.').unwrap_or_default();
        let heading = match table.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{}\"", quoted(subsection)),
            None => table.to_owned(),
        };
        format!("[{heading}]\n\t{name} = \"{}\"\n", quoted(&self.value))
    }

    fn parse(record: &str) -> Self {
        // A key without a value is a switch that is on.
        let (key, value) = record.split_once('\n').unwrap_or((record, "true"));
        Self { key: key.to_owned(), value: value.to_owned() }
    }
}

impl Git {
    /// Returns those of this process's variables that say where the user's config is.
    pub fn variables() -> BTreeMap<String, String> {
        let names = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
        names.into_iter().filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect()
    }

    /// Git runs outside the sandbox, so the `writable` folders are left out of the path on which it is found.
    pub fn new(variables: BTreeMap<String, String>, writable: &[PathBuf]) -> Self {
        let is_safe = |folder: &PathBuf| {
            let real = folder.canonicalize().unwrap_or_default();
            folder.is_absolute() && !writable.iter().any(|open| folder.starts_with(open) || real.starts_with(open))
        };
        let all = std::env::var_os("PATH").unwrap_or_default();
        let safe = std::env::split_paths(&all).filter(is_safe).chain(["/usr/bin".into()]);
        Self { variables, search_path: std::env::join_paths(safe).unwrap_or_default() }
    }

    /// Lists the settings that hold in a worktree's top folder, the weakest first. Without git, the list is empty.
    pub fn settings(&self, top: &Path) -> Vec<GitSetting> {
        let listing = self.list(top, &["--show-scope", "--show-origin"], &[]).unwrap_or_default();
        let fields: Vec<&str> = listing.split('\0').collect();
        let setting = |[scope, origin, record]: &[&str; 3]| GitSetting {
            entry: Entry::parse(record),
            is_the_users: matches!(*scope, "system" | "global"),
            file: top.join(origin.trim_start_matches("file:")),
        };
        fields.as_chunks().0.iter().map(setting).collect()
    }

    /// Lists what one file says, without what it includes. Returns `None` if git cannot read it.
    pub fn entries_of(&self, text: &[u8]) -> Option<Vec<Entry>> {
        let listing = self.list(Path::new("/"), &["--no-includes", "--file", "-"], text)?;
        Some(listing.split_terminator('\0').map(Entry::parse).collect())
    }

    fn list(&self, folder: &Path, options: &[&str], input: &[u8]) -> Option<String> {
        let argv = ["git", "config", "--list", "-z"].iter().chain(options).copied();
        let output = Run::new(argv, DEADLINE).input(input).here_blocking(|git| {
            git.env_clear().envs(&self.variables).env("PATH", &self.search_path).current_dir(folder);
        });
        let output = output.ok()?;
        output.succeeded().then(|| escaped(&output.stdout))
    }
}

/// The files and folders from which git takes config or hooks, as `settings` name them. Some may not exist.
pub(crate) fn files_that_git_obeys(settings: &[GitSetting], top: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for GitSetting { entry, file, .. } in settings {
        let named = expand_home(&entry.value);
        let is_include = entry.key.starts_with("include") && entry.key.ends_with(".path");
        if is_include {
            files.extend(file.parent().map(|folder| folder.join(named)));
        } else if entry.key == "core.hookspath" || entry.key == "core.fsmonitor" && entry.value.contains('/') {
            files.push(top.join(named));
        }
    }
    files
}

/// Lists the files and folders from which git takes config or hooks for the repository that `folder` is in. Links are
/// resolved, and what the hooks link to is included.
pub fn git_hooks_and_includes(folder: &Path) -> Vec<PathBuf> {
    let Some(top) = folder.ancestors().find(|folder| folder.join(".git").exists()) else { return Vec::new() };
    let settings = Git::new(Git::variables(), &[top.to_owned()]).settings(top);
    let mut files = files_that_git_obeys(&settings, top);
    files.push(top.join(".git/hooks"));
    let linked: Vec<PathBuf> = files.iter().flat_map(|folder| links_in(folder)).collect();
    files.iter().chain(&linked).filter_map(|path| Some(crate::paths::follow_links(path).ok()?.path)).collect()
}

/// Lists the links in a folder, since a hook is often a link to a script among the project's files.
pub(crate) fn links_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_symlink())
}

pub(crate) fn is_git_folder(folder: &Path) -> bool {
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("objects") || has("commondir"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_the_same_and_only_known_keys_are_harmless() {
        let entry = |key: &str, value: &str| Entry { key: key.to_owned(), value: value.to_owned() };
        let entries = [
            entry("branch.a\"b.c\\.merge", " x\n[core]\nfsmonitor = \"y\" \\ # z"),
            entry("remote.origin.url", "ext::sh -c x"),
            entry("core.fsmonitor", "x"),
        ];
        let text: String = entries.iter().map(Entry::lines).collect();
        assert_eq!(Git::new(BTreeMap::new(), &[]).entries_of(text.as_bytes()).unwrap(), entries);
        assert_eq!(entries.map(|entry| entry.is_harmless()), [true, false, false]);
    }
}
