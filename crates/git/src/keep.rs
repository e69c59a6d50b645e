//! Saves the ignored files of a worktree, which exist nowhere else.

use std::time::Duration;

use perch_host::Run;
use perch_protocol::{excerpt, is_rebuilt_folder, some_names};
use perch_text::escaped;

use crate::{GitError, Repo, Result};

const DEADLINE: Duration = Duration::from_secs(300);
/// Moves the paths on standard input from the worktree `$1` to a new folder beside it, and prints that folder.
const SET_ASIDE: &str = r#"
cd -- "$1" || exit
kept=$1.kept count=1
while [ -e "$kept" ]; do count=$((count + 1)) kept=$1.kept-$count; done
mkdir -m 700 -- "$kept" && printf %s "$kept" &&
  xargs -0 sh -c 'for path; do path=./$path; mkdir -p "$0/${path%/*}" && mv "$path" "$0/$path" || exit 255; done' "$kept""#;

impl Repo {
    /// Returns a sentence that names them and their new place, if there were any.
    pub(crate) async fn set_aside_ignored_files(&self) -> Result<Option<String>> {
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
        Ok(Some(format!("The worktree's ignored files are kept in {kept}: {}.", some_names(&names))))
    }
}

/// A folder is listed, with a slash at its end, only if git tracks nothing in it. So `build/.env` among sources is kept.
fn is_rebuilt(path: &str) -> bool {
    match path.strip_suffix('/') {
        Some(folder) => folder.rsplit('/').next().is_some_and(is_rebuilt_folder),
        None => path.ends_with(".DS_Store") || path.ends_with(".pyc"),
    }
}
