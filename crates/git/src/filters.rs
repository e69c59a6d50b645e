//! Files that go through a filter which the repository itself defines, as with git-crypt.
//!
//! Perch does not run such a filter, and without it git would compare and check out the wrong bytes.

use std::collections::BTreeMap;

use perch_protocol::clip;

use crate::repo::{DEADLINE, printed};
use crate::{GitError, Repo, Result};

/// Reads names, and prints three fields for each: the name, `filter`, and the filter.
const FILTERS_OF_FILES: &str = r#"cd -- "$1" && git ls-files -z | git check-attr -z --stdin filter"#;

impl Repo {
    /// Lists the tracked files that go through such a filter, each with its filter's name.
    pub(crate) async fn filtered_files(&self) -> Result<BTreeMap<String, String>> {
        if self.disarmed.filters.is_empty() {
            return Ok(BTreeMap::new());
        }
        let listing =
            printed(self.run(["sh", "-c", FILTERS_OF_FILES, "sh", &self.root], [], Vec::new(), DEADLINE).await?)?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let own = fields.as_chunks().0.iter().filter(|[_, _, filter]| self.disarmed.filters.contains(*filter));
        Ok(own.map(|[path, _, filter]| ((*path).to_owned(), (*filter).to_owned())).collect())
    }

    pub async fn has_own_filters(&self) -> Result<bool> {
        Ok(!self.filtered_files().await?.is_empty())
    }

    /// Fails on the first such file that `matters`.
    pub(crate) async fn refuse_own_filters(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        match self.filtered_files().await?.into_iter().find(|(path, _)| matters(path)) {
            Some((path, filter)) => Err(GitError::OwnFilter { filter, path: clip(&path, 200) }),
            None => Ok(()),
        }
    }
}
