//! The files as they are now, taken as one tree. None of this writes to the repository.

use std::collections::HashSet;
use std::path::Path;

use perch_protocol::FileVersions;

use crate::{GitError, Repo, Result};

const PRESENT: &str = r#"
write_objects_to "$scratch/objects" && use_a_copy_of_the_index && stage --info-only && git write-tree --missing-ok &&
  { git log -1 --no-show-signature --format='%H %T' 2>/dev/null || true; }"#;

/// Keeps the files in the folder `$1`, unless those that git does not have yet take more than `$2` KiB.
/// Such folders stand side by side, and those that a Perch has left behind are removed after a week.
const SNAPSHOT: &str = r#"
umask 077
find "${1%/*}" -mindepth 1 -maxdepth 1 -mtime +7 -exec rm -rf {} + 2>/dev/null
size=$(git ls-files -z --modified --others --exclude-standard | xargs -0 du -k -- /dev/null 2>/dev/null |
  awk '{ sum += $1 } END { print sum + 0 }')
[ "$size" -le "$2" ] || exit 0
write_objects_to "$1" && git ls-files -z --others --ignored --exclude-standard --directory >"$1/ignored" || exit
use_a_copy_of_the_index && stage && git write-tree"#;
const SNAPSHOT_KIB: &str = "102400";

/// Prints the files that differ from the tree `$2`, whose objects are in the folder `$1`, as `git diff --raw` does.
const CHANGED_SINCE: &str = r#"
export GIT_OBJECT_DIRECTORY="$1"
use_a_copy_of_the_index && stage --info-only && git diff-index -z --cached --no-renames --end-of-options "$2" --"#;

/// Prints what git ignored when the snapshot in the folder `$1` was taken, and what it ignores now.
const IGNORED: &str = r#"cat "$1/ignored" && git ls-files -z --others --ignored --exclude-standard --directory"#;

/// Prints `known`, the merged tree, and the files that conflict. A git that is too old for this prints nothing.
const CONFLICTS: &str = r#"
write_objects_to "$scratch/objects" && use_a_copy_of_the_index && stage && tree=$(git write-tree) || exit
present=$(own_commit -p HEAD "$tree") || exit
git merge-tree --write-tree --name-only --no-messages -z "$1" "$present" >"$scratch/merged" 2>/dev/null
[ $? -gt 1 ] || { printf 'known\0'; cat "$scratch/merged"; }"#;

/// Prints something if a merge or the like has stopped half way.
const UNDER_WAY: &str = r#"
for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
  [ ! -e "$1/$name" ] || echo "$name"
done
git ls-files --unmerged | head -n 1"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Present {
    /// This is the tree that a commit of all files would have.
    pub tree: String,
    pub head: Option<String>,
    pub is_committed: bool,
    /// This changes with the branch, its last commit, and the files.
    pub version: String,
}

/// The files as they were at some moment, in a folder outside the repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: String,
    pub folder: String,
}

impl Repo {
    pub async fn present(&self) -> Result<Present> {
        let printed = self.script(PRESENT, &[], Vec::new()).await?;
        let mut ids = printed.split_whitespace();
        let tree = ids.next().unwrap_or_default().to_owned();
        let head = ids.next().map(str::to_owned);
        let is_committed = match ids.next() {
            Some(committed) => committed == tree,
            None => self.empty("tree").await? == tree,
        };
        let version = format!("{}:{}:{tree}", self.branch().unwrap_or_default(), head.as_deref().unwrap_or_default());
        Ok(Present { tree, head, is_committed, version })
    }

    /// Gives `None` if there is too much to keep, or if the repository's own filters would be needed to compare it.
    pub async fn snapshot(&self, folder: &str) -> Result<Option<Snapshot>> {
        if self.has_own_filters().await? {
            return Ok(None);
        }
        let tree = self.script(SNAPSHOT, &[folder, SNAPSHOT_KIB], Vec::new()).await?.trim().to_owned();
        Ok((!tree.is_empty()).then(|| Snapshot { tree, folder: folder.to_owned() }))
    }

    /// Lists the files that differ from a snapshot, apart from submodules and those whose names are not UTF-8.
    pub async fn changed_since(&self, snapshot: &Snapshot) -> Result<Vec<FileVersions>> {
        let listing = self.script(CHANGED_SINCE, &[&snapshot.folder, &snapshot.tree], Vec::new()).await?;
        // After a change to `.gitignore`, an untouched file would seem to have come or gone.
        let ignored = self.script(IGNORED, &[&snapshot.folder], Vec::new()).await?;
        let ignored: HashSet<&Path> = ignored.split_terminator('\0').map(Path::new).collect();
        let is_ignored = |path: &str| Path::new(path).ancestors().any(|place| ignored.contains(place));
        let fields: Vec<&str> = listing.split('\0').collect();
        let versions = |[record, path]: &[&str; 2]| {
            let [old_mode, new_mode, before, after, _] = record.split(' ').collect::<Vec<_>>()[..] else { return None };
            let is_plain = old_mode != ":160000" && new_mode != "160000" && !path.contains(r"\x") && !is_ignored(path);
            is_plain.then(|| FileVersions {
                path: (*path).to_owned(),
                before: before.to_owned(),
                after: after.to_owned(),
            })
        };
        Ok(fields.as_chunks().0.iter().filter_map(versions).collect())
    }

    /// Lets the files be compared with how they were before the last turn.
    pub fn with_turn(self, turn: Option<Snapshot>) -> Self {
        Self { turn, ..self }
    }

    /// Lists the files in which the work, committed or not, conflicts with `base`. Git before 2.38 cannot tell.
    pub async fn conflicts_with(&self, base: &str) -> Result<Option<Vec<String>>> {
        let printed = self.script(CONFLICTS, &[base], Vec::new()).await?;
        let listing = printed.strip_prefix("known\0");
        Ok(listing.map(|listing| listing.split_terminator('\0').skip(1).map(str::to_owned).collect()))
    }

    /// A commit of all files would take a conflict's marks for its solution.
    pub async fn check_nothing_is_under_way(&self) -> Result<()> {
        let signs = self.script(UNDER_WAY, &[&self.own], Vec::new()).await?;
        if signs.is_empty() { Ok(()) } else { Err(GitError::UnderWay) }
    }
}
