//! Keeps git from running the programs that a repository's config names.

use std::collections::BTreeSet;

use crate::{GitError, Result};

/// Perch may have been started from a hook, with the first of these set. A fetch could run a program too.
const ENVIRONMENT: [&str; 13] = [
    "-uGIT_DIR",
    "-uGIT_WORK_TREE",
    "-uGIT_INDEX_FILE",
    "-uGIT_COMMON_DIR",
    "-uGIT_CONFIG_PARAMETERS",
    "-uGIT_DIFF_OPTS",
    "LC_ALL=C",
    "GIT_ALLOW_PROTOCOL=none",
    "GIT_LITERAL_PATHSPECS=1",
    "GIT_NO_LAZY_FETCH=1",
    "GIT_OPTIONAL_LOCKS=0",
    "GIT_PAGER=cat",
    "GIT_TERMINAL_PROMPT=0",
];
/// With one of these in a repository's config, the user's own LFS would run a program that the repository names.
const THROUGH_LFS: [&str; 6] = [
    "lfs.extension.",
    "lfs.customtransfer.",
    "lfs.standalonetransferagent",
    "credential.",
    "core.sshcommand",
    "core.askpass",
];
const SETTINGS: [(&str, &str); 7] = [
    ("core.bigFileThreshold", "16m"),
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.splitIndex", "false"),
    ("diff.autoRefreshIndex", "true"),
    ("diff.suppressBlankEmpty", "false"),
    ("submodule.recurse", "false"),
];

/// What must be switched off by its name.
#[derive(Clone, Default)]
pub(crate) struct Disarmed {
    /// The filters that the repository itself defines. The user's own, such as LFS, still run.
    pub filters: BTreeSet<String>,
    /// The hooks that the config defines, which pay no heed to `core.hooksPath`.
    hooks: BTreeSet<String>,
    /// The merge drivers that the repository itself defines. Git's plain merge of lines stands in for them.
    drivers: BTreeSet<String>,
}

impl Disarmed {
    /// `scope` and `key` are as `git config --list --show-scope` gives them.
    pub fn note(&mut self, scope: &str, key: &str) -> Result<()> {
        let is_own = !matches!(scope, "system" | "global");
        let (names, name) =
            match key.split_once('.').and_then(|(section, rest)| Some((section, rest.rsplit_once('.')?.0))) {
                Some(("hook", name)) => (&mut self.hooks, name),
                Some(("merge", name)) if is_own => (&mut self.drivers, name),
                Some(("filter", name)) if is_own => (&mut self.filters, name),
                _ if is_own && THROUGH_LFS.iter().any(|start| key.starts_with(start)) => (&mut self.filters, "lfs"),
                _ => return Ok(()),
            };
        // It could not be named, and so not be switched off.
        if name.contains(r"\x") {
            return Err(GitError::Refused("a filter or hook in the config has a name that is not UTF-8.".into()));
        }
        names.insert(name.to_owned());
        Ok(())
    }

    /// The words to put before a command.
    pub fn prefix(&self) -> Vec<String> {
        let off = |name| ["clean", "smudge", "process", "required"].map(|key| (format!("filter.{name}.{key}"), ""));
        let settings: Vec<(String, &str)> = (SETTINGS.into_iter().map(|(key, value)| (key.to_owned(), value)))
            .chain(self.filters.iter().flat_map(off))
            .chain(self.hooks.iter().map(|name| (format!("hook.{name}.enabled"), "false")))
            .chain(self.drivers.iter().map(|name| (format!("merge.{name}.driver"), "git merge-file %A %O %B")))
            .collect();
        let mut argv: Vec<String> = ["env"].into_iter().chain(ENVIRONMENT).map(str::to_owned).collect();
        argv.push(format!("GIT_CONFIG_COUNT={}", settings.len()));
        for (index, (key, value)) in settings.iter().enumerate() {
            argv.extend([format!("GIT_CONFIG_KEY_{index}={key}"), format!("GIT_CONFIG_VALUE_{index}={value}")]);
        }
        argv
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_in_the_config_are_off_and_so_is_lfs_where_the_repository_would_have_it_run_something() {
        let prefix = |scope, key| {
            let mut disarmed = Disarmed::default();
            disarmed.note(scope, key).unwrap();
            disarmed.prefix().join(" ")
        };
        assert!(prefix("local", "hook.a.b.command").contains("=hook.a.b.enabled GIT_CONFIG_VALUE_7=false"));
        assert!(prefix("local", "lfs.extension.x.clean").contains("=filter.lfs.process "));
        assert!(!prefix("global", "filter.lfs.process").contains("filter."));
    }
}
