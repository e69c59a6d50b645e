//! Saves the ignored files of a worktree, which exist nowhere else.

use std::collections::HashSet;
use std::time::Duration;

use perch_host::Run;
use perch_protocol::{excerpt, is_rebuilt_folder, some_names};
use perch_text::escaped;

use crate::repo::name_list;
use crate::{GitError, Repo, Result};

const DEADLINE: Duration = Duration::from_secs(300);
/// Moves the paths on standard input from the worktree `$1` to a new folder beside it, and prints that folder.
const SET_ASIDE: &str = r#"
cd -- "$1" || exit
kept=$1.kept count=1
while [ -e "$kept" ]; do count=$((count + 1)) kept=$1.kept-$count; done
mkdir -m 700 -- "$kept" && printf %s "$kept" &&
  xargs -0 sh -c 'for path; do path=./$path; mkdir -p "$0/${path%/*}" && mv "$path" "$0/$path" || exit 255; done' "$kept""#;
/// Prints those of the files on standard input that are the same in the folder `$1`, with a NUL after each.
const SAME_AS_IN: &str = r#"
xargs -0 sh -c 'for path; do [ ! -f "$path" ] || ! cmp -s "./$path" "$0/$path" || printf "%s\0" "$path"; done' "$1""#;

/// Where a worktree's ignored files have gone.
pub(crate) struct SetAside {
    pub folder: String,
    /// This names them and their new place, for the user.
    pub sentence: String,
}

impl Repo {
    /// Lists the ignored files that no tool makes again: first this worktree's own, and then those that the
    /// repository's own checkout has too.
    pub(crate) async fn irreplaceable_files(&self) -> Result<(Vec<Vec<u8>>, Vec<String>)> {
        let mut paths = self.files(["--others", "--ignored", "--exclude-standard", "--directory"]).await?;
        paths.sort();
        paths.dedup_by(|inner, folder| {
            inner.starts_with(folder) && is_rebuilt(&escaped(folder)) && folder.ends_with(b"/")
        });
        // Another folder with nothing else in it is listed beside its ignored files, which are the ones to judge.
        paths.reverse();
        paths.dedup_by(|folder, inner| folder.ends_with(b"/") && inner.starts_with(folder));
        paths.reverse();
        paths.retain(|path| !is_rebuilt(&escaped(path)));
        if self.project_folder() == self.root {
            return Ok((paths, Vec::new()));
        }
        let same = self.script(SAME_AS_IN, &[self.project_folder()], name_list(&paths)).await?;
        let same: HashSet<&str> = same.split_terminator('\0').collect();
        paths.retain(|path| !str::from_utf8(path).is_ok_and(|path| same.contains(path)));
        Ok((paths, same.into_iter().map(str::to_owned).collect()))
    }

    /// Gives `None` if there were none. A file that the repository's own checkout has too is left to be deleted.
    pub(crate) async fn set_aside_ignored_files(&self) -> Result<Option<SetAside>> {
        let (paths, _) = self.irreplaceable_files().await?;
        if paths.is_empty() {
            return Ok(None);
        }
        let input: Vec<u8> =
            paths.iter().flat_map(|path| [path.strip_suffix(b"/").unwrap_or(path), b"\0"].concat()).collect();
        let output = self.host.run(Run::new(["sh", "-c", SET_ASIDE, "sh", &self.root], DEADLINE).input(input)).await?;
        let kept = self.shown(&output.text());
        if !output.succeeded() {
            return Err(GitError::NotSetAside(format!("{} Some may be in {kept}.", excerpt(&output.stderr, 300))));
        }
        let names: Vec<String> = paths.iter().map(|path| escaped(path)).collect();
        let sentence = format!("The worktree's ignored files are kept in {kept}: {}.", some_names(&names));
        Ok(Some(SetAside { folder: output.text(), sentence }))
    }
}

/// A folder is listed, with a slash at its end, only if git tracks nothing in it. So `build/.env` among sources is kept.
fn is_rebuilt(path: &str) -> bool {
    match path.strip_suffix('/') {
        Some(folder) => folder.rsplit('/').next().is_some_and(is_rebuilt_folder),
        None => path.ends_with(".DS_Store") || path.ends_with(".pyc"),
    }
}
