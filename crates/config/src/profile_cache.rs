//! Spares each turn the reading of every profile, for as long as no file that they rest on has changed.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::file::list_tree;
use crate::{Config, Found, Places, Profile};

/// File systems keep coarse times, so a file that has changed this lately may change again without a sign.
const SETTLING: Duration = Duration::from_secs(2);
const MOST_PROJECTS: usize = 16;

#[derive(Default)]
pub(crate) struct ProfileCache(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    stamps: Stamps,
    /// The key is the digest of a trusted project's files.
    by_project: HashMap<Option<(PathBuf, String)>, Arc<Found<Profile>>>,
}

/// For each of the user's files that exists, this has its inode and the time of its last change of any kind.
#[derive(Default, PartialEq)]
pub(crate) struct Stamps(Vec<(PathBuf, u64, SystemTime)>);

impl Stamps {
    /// Gives `None` if the stamps cannot be relied on. They must be taken before the files are read.
    pub fn take(places: &Places) -> Option<Self> {
        let profiles = list_tree(&places.config.join("agents"), "md").ok()?;
        // A profile's model is looked up in the other two.
        let paths = profiles.into_iter().chain([places.config_file(), places.models_file()]);
        let stamp = |path: PathBuf| {
            let file = path.metadata().ok()?;
            let changed_at = UNIX_EPOCH + Duration::from_secs(file.ctime().try_into().ok()?);
            Some((path, file.ino(), changed_at))
        };
        let stamps: Vec<_> = paths.filter_map(stamp).collect();
        let have_settled = stamps.iter().all(|(.., changed_at)| changed_at.elapsed().is_ok_and(|age| age > SETTLING));
        have_settled.then_some(Self(stamps))
    }
}

impl ProfileCache {
    /// Gives a config its profiles, which are read unless they are known.
    pub fn fill(&self, config: &Config, stamps: Stamps) {
        let mut kept = self.0.lock();
        if kept.stamps != stamps || kept.by_project.len() > MOST_PROJECTS {
            *kept = Kept { stamps, by_project: HashMap::new() };
        }
        let project = config.trusted_project().map(|project| (project.folder(), project.digest.clone()));
        let profiles = kept.by_project.entry(project).or_insert_with(|| config.known_profiles().clone());
        config.profiles.get_or_init(|| profiles.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiles_are_read_again_when_a_stamp_differs_and_a_file_that_has_just_changed_has_none() {
        let home = tempfile::tempdir().unwrap();
        let (places, cache) = (Places::under(home.path()), ProfileCache::default());
        std::fs::create_dir(home.path().join("agents")).unwrap();
        let prompt_after = |text: &str, inode| {
            std::fs::write(home.path().join("agents/own.md"), text).unwrap();
            let config = Config::load(&places).unwrap();
            cache.fill(&config, Stamps(vec![("own.md".into(), inode, UNIX_EPOCH)]));
            config.persona("own").unwrap().prompt
        };
        assert_eq!([prompt_after("one", 1), prompt_after("two", 1), prompt_after("three", 2)], ["one", "one", "three"]);

        let before = SystemTime::now();
        std::fs::write(places.config_file(), "").unwrap();
        assert!(Stamps::take(&places).is_none() || before.elapsed().unwrap() > SETTLING / 2);
    }
}
