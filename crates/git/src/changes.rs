//! What differs between a commit and the files as they are now.

use std::time::Duration;

use perch_protocol::{Against, ChangedFile, Changes, FileStatus, is_rebuilt_folder, limits, some_names};
use perch_text::escaped;

use crate::repo::{printed, printed_bytes, short_name};
use crate::{GitError, Repo, Result};

const DEADLINE: Duration = Duration::from_secs(60);
/// `git diff` refreshes the index, and takes its lock for that, whatever it is told. So it gets a copy, to which the
/// untracked files on standard input are added unread: then they show as new, or as renamed. Arguments come
/// in the form of `printf %b`, since a name may hold bytes that are not text.
const DIFF_ON_A_COPY: &str = r#"
cd -- "$1" && shift && copy=$(mktemp -d) || exit
trap 'rm -rf "$copy"' EXIT; trap exit HUP TERM
for word; do shift; word=$(printf %b. "$word"); set -- "$@" "${word%.}"; done
index=$(git rev-parse --git-path index) || exit
[ ! -f "$index" ] || cp -p "$index" "$copy/index" || exit
export GIT_INDEX_FILE="$copy/index"
git update-index -z --index-info &&
  git diff --no-ext-diff --no-textconv --no-color --no-relative --ignore-submodules=dirty --submodule=short -M "$@""#;

/// What the files are compared with.
pub(crate) struct Start {
    /// This is a tree or a commit.
    pub tree: String,
    /// This sets the variable by which git finds it, if it is not in the repository.
    pub objects: Option<String>,
}

impl Start {
    /// Gives the words to put before a command.
    fn environment(&self) -> impl Iterator<Item = &str> {
        ["env"].into_iter().chain(self.objects.as_deref())
    }
}

impl Repo {
    pub async fn changes(&self, against: Against) -> Result<Changes> {
        let base = self.base().await?;
        let from = self.start(against, base.as_deref()).await?;
        let (listing, unlisted) = self.diff(&from, &["--raw", "--numstat", "-z"], &[]).await?;
        let mut files = parse(&listing);
        let uncompared = self.take_out_filtered(&mut files).await?;
        files.sort_by_key(|file| is_made_by_a_tool(&file.path));
        let left_out = unlisted + files.len().saturating_sub(limits::CHANGED_FILES);
        files.truncate(limits::CHANGED_FILES);
        Ok(Changes {
            folder: self.shown(&self.root),
            branch: self.branch.clone(),
            base: base.as_deref().map(short_name),
            is_worktree: self.is_worktree(),
            files,
            left_out,
            uncompared,
        })
    }

    /// Without its filter, git takes such a file for changed as soon as it has been touched.
    async fn take_out_filtered(&self, files: &mut Vec<ChangedFile>) -> Result<Option<String>> {
        let filtered = self.filtered_files().await?;
        let is_unknown =
            |file: &mut ChangedFile| file.status == FileStatus::Changed && filtered.contains_key(&file.path);
        let names: Vec<String> = files.extract_if(.., is_unknown).map(|file| file.path).collect();
        Ok(names.first().map(|first| {
            let filter = &filtered[first];
            let names = some_names(&names);
            format!("Not compared, since Perch does not run the repository's own filter “{filter}”: {names}.")
        }))
    }

    /// One file's diff, in the unified format. Git gives none for a path that it ignores or that lies elsewhere.
    pub async fn patch(&self, against: Against, path: &str, renamed_from: Option<&str>) -> Result<String> {
        let base = if against == Against::Base { self.base().await? } else { None };
        let paths: Vec<&str> = renamed_from.into_iter().chain([path]).collect();
        self.refuse_own_filters(|filtered| paths.contains(&filtered)).await?;
        Ok(self.diff(&self.start(against, base.as_deref()).await?, &["--unified=3"], &paths).await?.0)
    }

    /// Gives the text of a file as it is now, or `None` if it is binary, ignored or gone.
    pub async fn present_text(&self, path: &str) -> Result<Option<String>> {
        let options = ["-h", "-I", "--untracked", "--no-color", "--no-line-number", "--no-column", "--no-textconv"];
        self.ask([&["grep"][..], &options, &["-G", "-e", "^", "--", path]].concat()).await
    }

    /// Gives a file's bytes as they were, or `None` if it was not there.
    pub async fn earlier_bytes(&self, against: Against, path: &str) -> Result<Option<Vec<u8>>> {
        let from = self.start(against, self.base().await?.as_deref()).await?;
        let object = format!("{}:{path}", from.tree);
        let start = from.environment().chain(["git", "-C", &self.root]);
        let output = self.run(start, ["cat-file", "blob", &object], Vec::new(), DEADLINE).await?;
        if output.status == Some(128) { Ok(None) } else { printed_bytes(output).map(Some) }
    }

    pub(crate) async fn start(&self, against: Against, base: Option<&str>) -> Result<Start> {
        let tree = match against {
            Against::Turn => {
                let turn = self.turn.as_ref().ok_or(GitError::NoTurn)?;
                let objects = Some(format!("GIT_OBJECT_DIRECTORY={}", turn.folder));
                return Ok(Start { tree: turn.tree.clone(), objects });
            }
            Against::Base => {
                self.ask(["merge-base", base.ok_or(GitError::NoBase)?, "HEAD"]).await?.ok_or(GitError::NoBase)
            }
            Against::Head => match self.head().await? {
                Some(commit) => Ok(commit),
                None => self.empty("tree").await,
            },
        };
        Ok(Start { tree: tree?, objects: None })
    }

    /// The id of the empty object of a kind, which depends on the repository's hash.
    pub(crate) async fn empty(&self, kind: &str) -> Result<String> {
        Ok(self.git(["hash-object", "--stdin", "-t", kind]).await?.trim().to_owned())
    }

    /// Returns what `git diff` prints, and the count of untracked files that were left out.
    async fn diff(&self, from: &Start, format: &[&str], paths: &[&str]) -> Result<(String, usize)> {
        let has_odd_name = paths.iter().any(|path| path.contains(r"\x"));
        let only = if has_odd_name { &[] } else { paths };
        let others = self.files([&["--others", "--exclude-standard", "--"], only].concat());
        let (mut untracked, blob) = futures::try_join!(others, self.empty("blob"))?;
        // A repository inside this one is listed as a folder.
        untracked.retain(|name| !name.ends_with(b"/") && (!has_odd_name || paths.contains(&escaped(name).as_str())));
        untracked.sort_by_cached_key(|name| is_made_by_a_tool(&escaped(name)));
        let entry = |name: &Vec<u8>| [format!("100644 {blob}\t").as_bytes(), name, b"\0"].concat();
        let entries: Vec<Vec<u8>> = untracked.iter().take(limits::CHANGED_FILES).map(entry).collect();

        let names: Vec<String> = paths.iter().flat_map(|path| spellings(path)).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let arguments = [format, &[&from.tree, "--"], &names].concat();
        let start = from.environment().chain(["sh", "-c", DIFF_ON_A_COPY, "sh", &self.root]);
        let output = self.run(start, arguments, entries.concat(), DEADLINE);
        Ok((printed(output.await?)?, untracked.len() - entries.len()))
    }
}

/// Such files come last, so that they never push somebody's work past the limit.
fn is_made_by_a_tool(path: &str) -> bool {
    path.split('/').rev().skip(1).any(is_rebuilt_folder)
}

/// Spells a name for `printf %b` in two ways: as it stands, and with each `\xfc` taken for the byte that was listed so.
fn spellings(name: &str) -> [String; 2] {
    let literal = |text: &str| text.replace('\\', r"\\");
    let mut parts = name.split(r"\x");
    let mut as_bytes = literal(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()).filter(|byte| !byte.is_ascii());
        as_bytes += &match byte {
            Some(byte) => format!(r"\0{byte:o}{}", literal(&part[2..])),
            None => literal(&format!(r"\x{part}")),
        };
    }
    [literal(name), as_bytes]
}

/// `--raw` gives a record for each file, and then `--numstat` does. A rename has two paths in both.
pub(crate) fn parse(listing: &str) -> Vec<ChangedFile> {
    let mut fields = listing.split_terminator('\0').peekable();
    let mut files: Vec<ChangedFile> = Vec::new();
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
            file.added = added.parse().unwrap_or(0);
            file.removed = removed.parse().unwrap_or(0);
            file.binary = added == "-";
        }
    }
    files
}
