//! How a branch stands to its base.

use crate::{Repo, Result, short_name};

const MESSAGES_READ: &str = "--max-count=100";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Distance {
    pub ahead: u32,
    pub behind: u32,
}

impl Repo {
    pub async fn distance_from(&self, base: &str) -> Result<Distance> {
        let counts = self.git(["rev-list", "--left-right", "--count", &format!("HEAD...{base}"), "--"]).await?;
        let mut counts = counts.split_whitespace().map(|count| count.parse().unwrap_or_default());
        Ok(Distance { ahead: counts.next().unwrap_or_default(), behind: counts.next().unwrap_or_default() })
    }

    /// Gives the full name of the local branch that stands for `base`, unless that is this very branch.
    pub async fn local_twin_of(&self, base: &str) -> Result<Option<String>> {
        let name = branch_name(base);
        let reference = format!("refs/heads/{name}");
        let exists = self.ask(["rev-parse", "--verify", "--quiet", &reference]).await?.is_some();
        Ok((exists && self.branch() != Some(&name)).then_some(reference))
    }

    /// Lists the messages of the branch's own commits, oldest first.
    pub async fn messages_since(&self, base: &str) -> Result<Vec<String>> {
        let log = ["log", "--no-show-signature", "--no-merges", "--reverse", "-z", "--format=%B", MESSAGES_READ];
        let listing = self.git(log.into_iter().chain([format!("{base}..HEAD").as_str(), "--"])).await?;
        Ok(listing.split_terminator('\0').map(|message| message.trim().to_owned()).collect())
    }

    /// Lists each commit that is not known to be on `remote`, oldest first, with the files that it changes.
    pub async fn commits_missing_from(&self, remote: &str) -> Result<String> {
        let log =
            ["log", "--no-show-signature", "--reverse", "--name-status", "--format=Commit %h: %s", "HEAD", "--not"];
        self.git(log.into_iter().chain([format!("--remotes={remote}").as_str(), "--"])).await
    }
}

/// Gives `main` for both `refs/heads/main` and `refs/remotes/origin/main`.
pub(crate) fn branch_name(reference: &str) -> String {
    let on_remote = reference.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
    on_remote.map_or_else(|| short_name(reference), |(_, name)| name.to_owned())
}
