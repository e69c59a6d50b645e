//! The one place from which a running Perch gets its config.
//!
//! Files are only ever read on a blocking thread. What acts on the config, such as a turn, has it read afresh, so that
//! an edit or a loss of trust counts at once. What merely shows it, as often as an event comes, takes the cached one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::unchanged::UnchangedConfigs;
use crate::{Config, ConfigError, Places};

/// Nothing watches a project's files, so what was read of them is shown for only this long.
const PROJECT_LIFETIME: Duration = Duration::from_secs(5);

/// The user's own layer over the built-in one.
#[derive(Clone, Debug)]
pub struct UserConfig {
    /// The last config that loaded. It stays in force while the file is broken.
    pub config: Arc<Config>,
    /// Why the file does not load now, if it does not.
    pub fault: Option<String>,
}

#[derive(Clone)]
pub struct Configs(Arc<Cache>);

struct Cache {
    places: Places,
    user: watch::Sender<UserConfig>,
    /// The stamps of the user's files at the last read. Its lock keeps an older read from replacing a newer one.
    stamps: tokio::sync::Mutex<Stamps>,
    by_folder: Mutex<ByFolder>,
    unchanged: UnchangedConfigs,
}

#[derive(Default)]
struct ByFolder {
    /// Each config has the time at which its reading began.
    configs: HashMap<PathBuf, (Instant, Arc<Config>)>,
    /// A config whose reading began before this is out of date, even if that reading ends later.
    forgotten_at: Option<Instant>,
}

/// The time and the size of the config file and of the models file.
type Stamps = [Option<(SystemTime, u64)>; 2];

impl Configs {
    /// Starts from a config that the caller has loaded, and perhaps changed by flags.
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Cache {
            places: config.places.clone(),
            stamps: tokio::sync::Mutex::new(stamps(&config.places)),
            user: watch::Sender::new(UserConfig { config: Arc::new(config), fault: None }),
            by_folder: Mutex::default(),
            unchanged: UnchangedConfigs::default(),
        }))
    }

    /// Starts without reading any file. This suits a command that uses only the configs of folders, which report a
    /// broken file when they are read.
    pub fn unread(places: &Places) -> Self {
        Self::new(Config { places: places.clone(), ..Config::default() })
    }

    pub fn places(&self) -> &Places {
        &self.0.places
    }

    /// The user's config that is in force.
    pub fn current(&self) -> Arc<Config> {
        self.0.user.borrow().config.clone()
    }

    /// Wakes each time that the user's files have been read again.
    pub fn subscribe(&self) -> watch::Receiver<UserConfig> {
        self.0.user.subscribe()
    }

    /// Reads the user's files again if they have changed. A broken one is reported to those who have subscribed.
    pub async fn refresh(&self) {
        let now = self.off_the_runtime(stamps).await;
        let has_changed = *self.0.stamps.lock().await != now;
        if has_changed && let Err(error) = self.reload().await {
            tracing::warn!("{error}");
        }
    }

    /// Reads the user's files now.
    pub async fn reload(&self) -> Result<Arc<Config>, ConfigError> {
        let mut known_stamps = self.0.stamps.lock().await;
        let (stamps, loaded) = self.off_the_runtime(|places| (stamps(places), Config::load(places))).await;
        // These need a restart, and flags may outrank them.
        let server = self.current().server.clone();
        let loaded = loaded.map(|config| Arc::new(Config { server, ..config }));
        *known_stamps = stamps;
        self.forget_folders();
        self.0.user.send_modify(|user| match &loaded {
            Ok(config) => *user = UserConfig { config: config.clone(), fault: None },
            Err(error) => user.fault = Some(error.to_string()),
        });
        loaded
    }

    /// Reads all four layers for a chat in `folder`, as the files are now.
    pub async fn fresh_for(&self, folder: &Path) -> Result<Arc<Config>, ConfigError> {
        let began_at = Instant::now();
        let owned = folder.to_owned();
        let cache = self.0.clone();
        let loaded = perch_tasks::blocking(move || cache.unchanged.for_folder(&cache.places, &owned)).await;

        let mut by_folder = self.0.by_folder.lock();
        by_folder.configs.retain(|known, (read_at, _)| known != folder && read_at.elapsed() < PROJECT_LIFETIME);
        if let Ok(config) = &loaded
            && by_folder.forgotten_at < Some(began_at)
        {
            by_folder.configs.insert(folder.to_owned(), (began_at, config.clone()));
        }
        loaded
    }

    /// Gives the config for `folder` as it was read a few seconds ago at most.
    pub async fn recent_for(&self, folder: &Path) -> Result<Arc<Config>, ConfigError> {
        let cached = self.0.by_folder.lock().configs.get(folder).cloned();
        match cached {
            Some((read_at, config)) if read_at.elapsed() < PROJECT_LIFETIME => Ok(config),
            _ => self.fresh_for(folder).await,
        }
    }

    /// Drops what was read for folders, as when a project has been trusted.
    pub fn forget_folders(&self) {
        *self.0.by_folder.lock() = ByFolder { configs: HashMap::new(), forgotten_at: Some(Instant::now()) };
    }

    /// Runs `read` on a blocking thread.
    pub async fn off_the_runtime<T: Send + 'static>(&self, read: impl FnOnce(&Places) -> T + Send + 'static) -> T {
        let cache = self.0.clone();
        perch_tasks::blocking(move || read(&cache.places)).await
    }
}

fn stamps(places: &Places) -> Stamps {
    [places.config_file(), places.models_file()].map(|path| {
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_days(places: &Places, days: &str) {
        std::fs::write(places.config_file(), format!("[panes]\nhistory_days = {days}\n")).unwrap();
    }

    #[tokio::test]
    async fn a_broken_file_is_reported_and_leaves_the_last_good_config_in_force() {
        let home = tempfile::tempdir().unwrap();
        let places = Places::under(home.path());
        let configs = Configs::new(Config::load(&places).unwrap());
        let mut changes = configs.subscribe();

        configs.refresh().await;
        assert!(!changes.has_changed().unwrap());

        write_days(&places, "3");
        configs.refresh().await;
        assert_eq!(changes.borrow_and_update().config.panes.history_days, 3);

        write_days(&places, "many");
        configs.refresh().await;
        assert!(changes.borrow().fault.as_ref().unwrap().contains("config.toml:2"));
        assert_eq!(configs.current().panes.history_days, 3);
    }

    #[tokio::test]
    async fn a_fresh_read_sees_an_edit_at_once_and_a_recent_one_follows_it() {
        let home = tempfile::tempdir().unwrap();
        let places = Places::under(home.path());
        let configs = Configs::unread(&places);
        write_days(&places, "3");
        assert_eq!(configs.recent_for(home.path()).await.unwrap().panes.history_days, 3);

        write_days(&places, "4");
        assert_eq!(configs.fresh_for(home.path()).await.unwrap().panes.history_days, 4);
        assert_eq!(configs.recent_for(home.path()).await.unwrap().panes.history_days, 4);

        write_days(&places, "many");
        assert!(configs.fresh_for(home.path()).await.is_err());
        assert!(configs.recent_for(home.path()).await.is_err());
    }
}
