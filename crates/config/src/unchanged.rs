//! Spares each turn the parsing of the config and of every profile, for as long as none of their files has changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::file::{TomlFile, list_tree};
use crate::{Config, ConfigError, Places, Project};

/// File systems keep coarse times, so a file that has changed this lately may change again without a sign.
const SETTLING: Duration = Duration::from_secs(2);
const MOST_PROJECTS: usize = 16;

#[derive(Default)]
pub(crate) struct UnchangedConfigs(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    stamps: Stamps,
    /// There is one for each project, as its files and its trust were.
    configs: Vec<Arc<Config>>,
}

/// For each of the user's files that exists, this has its inode and the time of its last change of any kind.
#[derive(Default, PartialEq)]
struct Stamps(Vec<(PathBuf, u64, SystemTime)>);

impl UnchangedConfigs {
    /// Gives the config for a chat in `folder`, as the files are now. This waits for the disk.
    pub fn for_folder(&self, places: &Places, folder: &Path) -> Result<Arc<Config>, ConfigError> {
        self.as_of(Stamps::take(places), places, Project::find(places, folder)?)
    }

    fn as_of(
        &self,
        stamps: Option<Stamps>,
        places: &Places,
        project: Option<Project>,
    ) -> Result<Arc<Config>, ConfigError> {
        let Some(stamps) = stamps else { return read(places, project) };
        let mut kept = self.0.lock();
        if kept.stamps != stamps || kept.configs.len() > MOST_PROJECTS {
            *kept = Kept { stamps, configs: Vec::new() };
        }
        if let Some(config) = kept.configs.iter().find(|config| config.project == project) {
            return Ok(config.clone());
        }
        let config = read(places, project)?;
        // A file that could not be read may be readable next time, although it has not changed.
        if config.known_profiles().problems.is_empty() {
            kept.configs.push(config.clone());
        }
        Ok(config)
    }
}

/// A config reads its profiles when they are first needed, which must not be on the runtime's threads.
fn read(places: &Places, project: Option<Project>) -> Result<Arc<Config>, ConfigError> {
    let config = Config::stack(places, TomlFile::read(&places.config_file())?, project)?;
    config.known_profiles();
    Ok(Arc::new(config))
}

impl Stamps {
    /// Gives `None` if the stamps cannot be relied on. They must be taken before the files are read.
    fn take(places: &Places) -> Option<Self> {
        let profiles = list_tree(&places.config.join("agents"), "md").ok()?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_read_again_when_a_stamp_or_the_project_differs() {
        let (home, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (places, configs) = (Places::under(home.path()), UnchangedConfigs::default());
        std::fs::create_dir(home.path().join("agents")).unwrap();
        let prompt_after = |text: &str, inode| {
            std::fs::write(home.path().join("agents/own.md"), text).unwrap();
            let stamps = Stamps(vec![("own.md".into(), inode, UNIX_EPOCH)]);
            let config = configs.as_of(Some(stamps), &places, Project::find(&places, folder.path()).unwrap());
            config.unwrap().persona("own").unwrap().prompt
        };
        assert_eq!([prompt_after("one", 1), prompt_after("two", 1), prompt_after("three", 2)], ["one", "one", "three"]);

        std::fs::create_dir(folder.path().join(".perch")).unwrap();
        std::fs::write(folder.path().join(".perch/config.toml"), "[defaults]").unwrap();
        assert_eq!(prompt_after("four", 2), "four");
    }

    #[test]
    fn a_file_that_has_just_changed_gives_no_stamps() {
        let home = tempfile::tempdir().unwrap();
        let (places, before) = (Places::under(home.path()), SystemTime::now());
        std::fs::write(places.config_file(), "").unwrap();
        assert!(Stamps::take(&places).is_none() || before.elapsed().unwrap() > SETTLING / 2);
    }
}
