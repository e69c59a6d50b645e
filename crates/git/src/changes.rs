//! What differs between a commit and the files as they are now.

use std::time::Duration;

use perch_protocol::{Against, ChangedFile, Changes, FileStatus, limits};

use crate::repo::{printed, short_name};
use crate::{GitError, Repo, Result};

const DEADLINE: Duration = Duration::from_secs(60);
/// `git diff` refreshes the index, and takes its lock for that, whatever it is told. So it gets a copy, to which the
/// untracked files on standard input are added unread: then they show as new, or as renamed.
const DIFF_ON_A_COPY: &str = r#"
cd -- "$1" && shift && copy=$(mktemp -d) || exit
trap 'rm -rf "$copy"' EXIT; trap exit HUP TERM
index=$(git rev-parse --git-path index) || exit
[ ! -f "$index" ] || cp -p "$index" "$copy/index" || exit
export GIT_INDEX_FILE="$copy/index"
git update-index -z --index-info &&
  git diff --no-ext-diff --no-textconv --no-color --no-relative --ignore-submodules=dirty --submodule=short -M "$@""#;

impl Repo {
    pub async fn changes(&self, against: Against) -> Result<Changes> {
        let base = self.base().await?;
        let from = self.start(against, base.as_deref()).await?;
        let (listing, unlisted) = self.diff(&from, &["--raw", "--numstat", "-z"], &[]).await?;
        let mut files = parse(&listing);
        let left_out = unlisted + files.len().saturating_sub(limits::CHANGED_FILES);
        files.truncate(limits::CHANGED_FILES);
        Ok(Changes {
            folder: self.shown(&self.root),
            branch: self.branch.clone(),
            base: base.as_deref().map(short_name),
            is_worktree: self.is_worktree(),
            files,
            left_out,
        })
    }

    /// One file's diff, in the unified format. Git gives none for a path that it ignores or that lies elsewhere.
    pub async fn patch(&self, against: Against, path: &str, renamed_from: Option<&str>) -> Result<String> {
        let base = if against == Against::Base { self.base().await? } else { None };
        let paths: Vec<&str> = renamed_from.into_iter().chain([path]).collect();
        Ok(self.diff(&self.start(against, base.as_deref()).await?, &["--unified=3"], &paths).await?.0)
    }

    async fn start(&self, against: Against, base: Option<&str>) -> Result<String> {
        match against {
            Against::Base => {
                self.ask(["merge-base", base.ok_or(GitError::NoBase)?, "HEAD"]).await?.ok_or(GitError::NoBase)
            }
            Against::Head => match self.head().await? {
                Some(commit) => Ok(commit),
                None => self.empty("tree").await,
            },
        }
    }

    /// The id of the empty object of a kind, which depends on the repository's hash.
    async fn empty(&self, kind: &str) -> Result<String> {
        Ok(self.git(["hash-object", "--stdin", "-t", kind]).await?.trim().to_owned())
    }

    /// With the count of untracked files that were left out.
    async fn diff(&self, from: &str, format: &[&str], paths: &[&str]) -> Result<(String, usize)> {
        let others =
            ["ls-files", "-z", "--others", "--exclude-standard", "--"].into_iter().chain(paths.iter().copied());
        let (untracked, blob) = futures::try_join!(self.git(others), self.empty("blob"))?;
        // A repository inside this one is listed as a folder.
        let untracked: Vec<&str> = untracked.split_terminator('\0').filter(|path| !path.ends_with('/')).collect();
        // A name that is not UTF-8 cannot be handed back to git.
        let listed = untracked.iter().filter(|path| !path.contains(char::REPLACEMENT_CHARACTER));
        let entries: Vec<String> =
            listed.take(limits::CHANGED_FILES).map(|path| format!("100644 {blob}\t{path}\0")).collect();
        let arguments = [format, &[from, "--"], paths].concat();
        let output =
            self.run(["sh", "-c", DIFF_ON_A_COPY, "sh", &self.root], arguments, entries.concat().into(), DEADLINE);
        Ok((printed(output.await?)?, untracked.len() - entries.len()))
    }
}

/// `--raw` gives a record for each file, and then `--numstat` does. A rename has two paths in both.
fn parse(listing: &str) -> Vec<ChangedFile> {
    let (mut fields, mut files) = (listing.split_terminator('\0').peekable(), Vec::<ChangedFile>::new());
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let status = match record.rsplit(' ').next().and_then(|status| status.chars().next()) {
            Some('A') => FileStatus::New,
            Some('D') => FileStatus::Deleted,
            Some('R') => FileStatus::Renamed,
            _ => FileStatus::Changed,
        };
        let mut path = || fields.next().unwrap_or_default().to_owned();
        let renamed_from = (status == FileStatus::Renamed).then(&mut path);
        files.push(ChangedFile { path: path(), renamed_from, status, ..ChangedFile::default() });
    }
    let mut rest = files.iter_mut();
    while let Some(record) = fields.next() {
        let [added, removed, path] = record.splitn(3, '\t').collect::<Vec<_>>()[..] else { break };
        let path = if path.is_empty() { fields.nth(1).unwrap_or_default() } else { path };
        if let Some(file) = rest.find(|file| file.path == path) {
            (file.added, file.removed) = (added.parse().unwrap_or(0), removed.parse().unwrap_or(0));
            file.binary = added == "-";
        }
    }
    files
}
