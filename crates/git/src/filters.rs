//! Files that go through a filter which the repository itself defines, as with git-crypt.
//!
//! Perch does not run such a filter, and without it git would compare and check out the wrong bytes.

use std::collections::{BTreeMap, BTreeSet};

use perch_protocol::clip;

use crate::repo::{DEADLINE, printed};
use crate::{GitError, Repo, Result};

/// Prints three fields for each file that the options `$2` list: its name, `filter`, and its filter.
const FILTERS_OF_FILES: &str = r#"cd -- "$1" && git ls-files -z $2 | git check-attr -z --stdin filter"#;

impl Repo {
    /// Lists the tracked files that go through such a filter, each with its filter's name.
    pub(crate) async fn filtered_files(&self) -> Result<BTreeMap<String, String>> {
        self.files_through(&self.disarmed.filters, "--cached").await
    }

    async fn files_through(&self, filters: &BTreeSet<String>, options: &str) -> Result<BTreeMap<String, String>> {
        if filters.is_empty() {
            return Ok(BTreeMap::new());
        }
        let listing = self.run(["sh", "-c", FILTERS_OF_FILES, "sh", &self.root], [options], Vec::new(), DEADLINE);
        let listing = printed(listing.await?)?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let found = fields.as_chunks().0.iter().filter(|[_, _, filter]| filters.contains(*filter));
        Ok(found.map(|[path, _, filter]| ((*path).to_owned(), (*filter).to_owned())).collect())
    }

    /// Any filter of the user's but LFS may drop a part of a file, such as a notebook's output, from what git keeps.
    pub(crate) async fn refuse_lossy_filters(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        let names = self.settings.iter().filter_map(|setting| setting.key.strip_prefix("filter.")?.rsplit_once('.'));
        let lossy = names.map(|(name, _)| name.to_owned()).filter(|name| name != "lfs").collect();
        let files = self.files_through(&lossy, "--cached --others --exclude-standard").await?;
        match files.into_iter().find(|(path, _)| matters(path)) {
            Some((path, filter)) => Err(GitError::NotUndoable(format!("{} (filter `{filter}`)", clip(&path, 200)))),
            None => Ok(()),
        }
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
