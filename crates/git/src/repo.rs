//! Finds a repository, and runs git in it.

use std::sync::Arc;
use std::time::Duration;

use perch_host::{Host, Output, Run};
use perch_protocol::excerpt;

use crate::{GitError, Result};

const DEADLINE: Duration = Duration::from_secs(30);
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
const SETTINGS: [(&str, &str); 7] = [
    ("core.bigFileThreshold", "16m"),
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.splitIndex", "false"),
    ("diff.autoRefreshIndex", "true"),
    ("diff.suppressBlankEmpty", "false"),
    ("submodule.recurse", "false"),
];
/// Where a new worktree's branch keeps the name of the one that it left.
pub(crate) const BASE_KEY: &str = "perch-base";

pub struct Repo {
    pub(crate) host: Arc<dyn Host>,
    /// The top of this worktree.
    pub(crate) root: String,
    /// The folder that was asked about, from there.
    pub(crate) prefix: String,
    /// The `.git` that all its worktrees share.
    pub(crate) common: String,
    pub(crate) is_worktree: bool,
    /// `None` if HEAD is detached.
    pub(crate) branch: Option<String>,
    /// The filters that the repository itself defines. The user's own, such as LFS, still run.
    filters: Vec<String>,
    /// As Perch has noted it.
    noted_base: Option<String>,
}

impl Repo {
    pub async fn find(host: Arc<dyn Host>, folder: &str) -> Result<Self> {
        let shown = host.machine().shorten(folder);
        if folder.is_empty() {
            return Err(GitError::NoRepository("This pane".to_owned()));
        }
        let empty = String::new;
        let mut repo = Self {
            host,
            root: folder.to_owned(),
            prefix: empty(),
            common: empty(),
            is_worktree: false,
            branch: None,
            filters: Vec::new(),
            noted_base: None,
        };
        let places = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix"];
        let (places, branch, config) = futures::join!(
            repo.git(["rev-parse"].into_iter().chain(places)),
            repo.ask(["symbolic-ref", "--quiet", "HEAD"]),
            repo.git(["config", "--list", "--show-scope", "-z"]),
        );
        let places = places.map_err(|error| match error {
            GitError::Refused(said) if said.contains("cannot change to") => GitError::NoFolder(shown.clone()),
            GitError::Refused(said) if said.contains("not a git repo") || said.contains("a work tree") => {
                GitError::NoRepository(shown.clone())
            }
            other => other,
        })?;
        let [root, own, common, prefix] = places.lines().collect::<Vec<_>>()[..] else {
            return Err(GitError::NoRepository(shown));
        };
        (repo.root, repo.prefix, repo.common) = (root.to_owned(), prefix.to_owned(), common.to_owned());
        repo.is_worktree = own != common;
        repo.branch = branch?.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        repo.read_config(&config?)?;
        Ok(repo)
    }

    fn read_config(&mut self, listing: &str) -> Result<()> {
        let base_key = self.branch.as_ref().map(|branch| format!("branch.{branch}.{BASE_KEY}"));
        for [scope, entry] in listing.split('\0').collect::<Vec<_>>().as_chunks().0 {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
            if Some(key) == base_key.as_deref() {
                self.noted_base = Some(value.to_owned());
            }
            let filter = key.strip_prefix("filter.").and_then(|rest| rest.rsplit_once('.'));
            match filter.filter(|_| !matches!(*scope, "system" | "global")) {
                // It could not be named, and so not be switched off.
                Some((name, _)) if name.contains(char::REPLACEMENT_CHARACTER) => {
                    return Err(GitError::Refused(
                        "a filter in the repository's config has a name that is not UTF-8.".into(),
                    ));
                }
                Some((name, _)) if !self.filters.iter().any(|known| known == name) => {
                    self.filters.push(name.to_owned())
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn root(&self) -> &str {
        &self.root
    }

    pub(crate) fn shown(&self, path: &str) -> String {
        self.host.machine().shorten(path)
    }

    pub(crate) async fn head(&self) -> Result<Option<String>> {
        self.ask(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).await
    }

    /// The full name of the branch that this one is to be merged into. On that branch itself, its remote's.
    pub(crate) async fn base(&self) -> Result<Option<String>> {
        let noted = self.noted_base.iter().map(|name| format!("refs/heads/{name}"));
        let usual = ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"].map(str::to_owned);
        let candidates: Vec<String> = noted.chain(usual).collect();
        let format = ["for-each-ref", "--format=%(refname) %(symref)"];
        let listing = self.git(format.into_iter().chain(candidates.iter().map(String::as_str))).await?;
        let own = self.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        Ok(candidates.iter().filter(|name| Some(*name) != own.as_ref()).find_map(|name| {
            let target = listing.lines().find_map(|line| line.strip_prefix(name.as_str())?.strip_prefix(' '))?;
            Some(if target.is_empty() { name.clone() } else { target.to_owned() })
        }))
    }

    /// What it prints, if it succeeds.
    pub(crate) async fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
        printed(self.run(["git", "-C", &self.root], arguments, Vec::new(), DEADLINE).await?)
    }

    /// For a command that says no with status 1.
    pub(crate) async fn ask<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Option<String>> {
        match self.run(["git", "-C", &self.root], arguments, Vec::new(), DEADLINE).await? {
            output if output.status == Some(1) => Ok(None),
            output => Ok(Some(printed(output)?.trim_end().to_owned())),
        }
    }

    /// Runs `start` and then `arguments` as one command, in git's environment.
    pub(crate) async fn run<'a, 'b>(
        &self,
        start: impl IntoIterator<Item = &'b str>,
        arguments: impl IntoIterator<Item = &'a str>,
        input: Vec<u8>,
        deadline: Duration,
    ) -> Result<Output> {
        let off = |name| ["clean", "smudge", "process", "required"].map(|key| (format!("filter.{name}.{key}"), ""));
        let settings: Vec<(String, &str)> = SETTINGS
            .map(|(key, value)| (key.to_owned(), value))
            .into_iter()
            .chain(self.filters.iter().flat_map(off))
            .collect();
        let mut argv: Vec<String> = ["env"].into_iter().chain(ENVIRONMENT).map(str::to_owned).collect();
        argv.push(format!("GIT_CONFIG_COUNT={}", settings.len()));
        for (index, (key, value)) in settings.iter().enumerate() {
            argv.extend([format!("GIT_CONFIG_KEY_{index}={key}"), format!("GIT_CONFIG_VALUE_{index}={value}")]);
        }
        argv.extend(start.into_iter().map(str::to_owned).chain(arguments.into_iter().map(str::to_owned)));
        Ok(self.host.run(Run::new(argv, deadline).of("git").input(input)).await?)
    }
}

pub(crate) fn printed(output: Output) -> Result<String> {
    match output {
        Output { is_cut: true, .. } => Err(GitError::TooLarge),
        output if output.succeeded() => Ok(output.text()),
        output => Err(GitError::Refused(excerpt(&output.stderr.replace("fatal: ", ""), 400))),
    }
}

/// `main` for `refs/heads/main`, and `origin/main` for `refs/remotes/origin/main`.
pub(crate) fn short_name(reference: &str) -> String {
    reference.splitn(3, '/').last().unwrap_or(reference).to_owned()
}
