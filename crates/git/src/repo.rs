//! Finds a repository, and runs git in it.

use std::sync::Arc;
use std::time::Duration;

use perch_host::{Host, Output, Run};
use perch_protocol::excerpt;

use crate::disarm::Disarmed;
use crate::{GitError, Result, Snapshot};

pub(crate) const DEADLINE: Duration = Duration::from_secs(30);
/// This is for what reads or writes many files.
pub(crate) const LONG_DEADLINE: Duration = Duration::from_secs(300);
pub(crate) const STAGE: &str = include_str!("scripts/stage.sh");
/// Where a new worktree's branch keeps the name of the one that it left.
pub(crate) const BASE_KEY: &str = "perch-base";

#[derive(Clone)]
pub struct Repo {
    pub(crate) host: Arc<dyn Host>,
    /// The top of this worktree.
    pub(crate) root: String,
    /// The folder that was asked about, relative to `root`.
    pub(crate) prefix: String,
    /// The `.git` that all its worktrees share.
    pub(crate) common: String,
    /// The git folder of this worktree alone.
    pub(crate) own: String,
    /// This is `None` if HEAD is detached.
    pub(crate) branch: Option<String>,
    pub(crate) disarmed: Disarmed,
    /// These are the entries of git's config, in the order in which it reads them.
    pub(crate) settings: Vec<Setting>,
    /// This is what [`Against::Turn`](perch_protocol::Against::Turn) compares with.
    pub(crate) turn: Option<Snapshot>,
}

#[derive(Clone)]
pub(crate) struct Setting {
    /// Whether it is the repository's own, and not the user's or the system's.
    pub is_own: bool,
    pub key: String,
    pub value: String,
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
            own: empty(),
            branch: None,
            disarmed: Disarmed::default(),
            settings: Vec::new(),
            turn: None,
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
        repo.root = root.to_owned();
        repo.prefix = prefix.to_owned();
        repo.common = common.to_owned();
        repo.own = own.to_owned();
        repo.branch = branch?.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        repo.read_config(&config?)?;
        Ok(repo)
    }

    fn read_config(&mut self, listing: &str) -> Result<()> {
        for [scope, entry] in listing.split('\0').collect::<Vec<_>>().as_chunks().0 {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
            self.disarmed.note(scope, key)?;
            // This scope holds only what Perch itself has told git.
            if *scope != "command" {
                let is_own = !matches!(*scope, "system" | "global");
                self.settings.push(Setting { is_own, key: key.to_owned(), value: value.to_owned() });
            }
        }
        Ok(())
    }

    /// The first and the last part of `key` are in lower case.
    pub(crate) fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    /// Gives the base that Perch has noted when it made this branch.
    pub(crate) fn noted_base(&self) -> Option<&str> {
        self.setting(&format!("branch.{}.{BASE_KEY}", self.branch.as_ref()?))
    }

    pub fn host(&self) -> &Arc<dyn Host> {
        &self.host
    }

    pub fn root(&self) -> &str {
        &self.root
    }

    /// Gives the git folder that all worktrees of this repository share.
    pub fn common_folder(&self) -> &str {
        &self.common
    }

    /// Gives the top of the repository's own checkout. Where it has none, this worktree stands in.
    pub fn project_folder(&self) -> &str {
        self.common.strip_suffix("/.git").filter(|_| self.is_worktree()).unwrap_or(&self.root)
    }

    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    pub fn is_worktree(&self) -> bool {
        self.own != self.common
    }

    pub fn shown(&self, path: &str) -> String {
        self.host.machine().shorten(path)
    }

    pub async fn head(&self) -> Result<Option<String>> {
        self.ask(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).await
    }

    /// Gives the full name of the branch that this one is to be merged into. On that branch itself, it gives the
    /// remote's.
    pub async fn base(&self) -> Result<Option<String>> {
        let noted = self.noted_base().into_iter().map(|name| format!("refs/heads/{name}"));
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

    /// Runs git, and returns what it prints if it succeeds.
    pub(crate) async fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<String> {
        printed(self.output(arguments, DEADLINE).await?)
    }

    /// The names that `git ls-files` gives, as their bytes.
    pub(crate) async fn files<'a>(&self, options: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vec<u8>>> {
        self.names(["ls-files", "-z"].into_iter().chain(options)).await
    }

    /// Runs a git command that prints a NUL after each name.
    pub(crate) async fn names<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vec<u8>>> {
        let listing = printed_bytes(self.output(arguments, DEADLINE).await?)?;
        Ok(listing.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect())
    }

    /// Runs a git command that says no with status 1, and gives `None` for a no.
    pub(crate) async fn ask<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Option<String>> {
        match self.output(arguments, DEADLINE).await? {
            output if output.status == Some(1) => Ok(None),
            output => Ok(Some(printed(output)?.trim_end().to_owned())),
        }
    }

    pub(crate) async fn output<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a str>,
        deadline: Duration,
    ) -> Result<Output> {
        self.run(["git", "-C", &self.root], arguments, Vec::new(), deadline).await
    }

    /// Runs a script at the top of the worktree, after `scripts/stage.sh`. Returns what it prints if it succeeds.
    pub(crate) async fn script(&self, script: &'static str, arguments: &[&str], input: Vec<u8>) -> Result<String> {
        let whole = format!("cd -- \"$1\" && shift || exit\n{STAGE}\n{script}");
        printed(
            self.run(["sh", "-c", &whole, "sh", &self.root], arguments.iter().copied(), input, LONG_DEADLINE).await?,
        )
    }

    /// Runs `start` and then `arguments` as one command, in git's environment.
    pub(crate) async fn run<'a, 'b>(
        &self,
        start: impl IntoIterator<Item = &'b str>,
        arguments: impl IntoIterator<Item = &'a str>,
        input: Vec<u8>,
        deadline: Duration,
    ) -> Result<Output> {
        let mut argv = self.disarmed.prefix();
        argv.extend(start.into_iter().map(str::to_owned).chain(arguments.into_iter().map(str::to_owned)));
        Ok(self.host.run(Run::new(argv, deadline).of("git").input(input)).await?)
    }
}

pub(crate) fn printed(output: Output) -> Result<String> {
    Ok(perch_text::escaped(&printed_bytes(output)?))
}

pub(crate) fn printed_bytes(output: Output) -> Result<Vec<u8>> {
    match output {
        Output { is_cut: true, .. } => Err(GitError::TooLarge),
        output if output.succeeded() => Ok(output.stdout),
        output => Err(GitError::Refused(excerpt(&output.stderr.replace("fatal: ", ""), 400))),
    }
}

/// Puts a NUL after each name, as `git -z` and `xargs -0` read them.
pub(crate) fn name_list(names: &[impl AsRef<[u8]>]) -> Vec<u8> {
    names.iter().flat_map(|name| [name.as_ref(), b"\0"].concat()).collect()
}

/// Gives `main` for `refs/heads/main`, and `origin/main` for `refs/remotes/origin/main`.
pub fn short_name(reference: &str) -> String {
    reference.splitn(3, '/').last().unwrap_or(reference).to_owned()
}
