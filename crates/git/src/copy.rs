//! Gives a new worktree the ignored files that it needs, such as `.env`.

use crate::repo::name_list;
use crate::{Repo, Result};

/// Copies the files on standard input to the worktree `$1`. It replaces nothing, and follows no link that the branch
/// has there, since that could lead a secret anywhere.
const COPY: &str = r#"
xargs -0 sh -c 'for path; do
  folder=$0 rest=$path
  while [ "$rest" != "${rest#*/}" ]; do
    folder=$folder/${rest%%/*} rest=${rest#*/}
    [ ! -L "$folder" ] || continue 2
  done
  [ -e "$0/$path" ] || [ -L "$0/$path" ] || { mkdir -p "$folder" && cp -pPR "./$path" "$0/$path"; } || exit 255
done' "$1""#;

impl Repo {
    /// Lists the ignored files that fit one of the patterns, which start from the top of the repository.
    pub async fn ignored_files(&self, patterns: &[String]) -> Result<Vec<Vec<u8>>> {
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        let patterns: Vec<String> = patterns.iter().map(|pattern| format!(":(glob){pattern}")).collect();
        let list = ["--no-literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        let mut names = self.names(list.into_iter().chain(patterns.iter().map(String::as_str))).await?;
        // A repository inside this one is listed as a folder.
        names.retain(|name| !name.ends_with(b"/"));
        Ok(names)
    }

    pub async fn copy_ignored_files(&self, patterns: &[String], worktree: &str) -> Result<()> {
        let names = self.ignored_files(patterns).await?;
        self.script(COPY, &[worktree], name_list(&names)).await.map(drop)
    }
}
