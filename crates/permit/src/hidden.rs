//! The paths that are never shown in a browser, on any host.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use perch_config::{Auth, Config};

use crate::{paths, sensitive};

/// Judges paths by their names alone, so links must have been followed on the machine that has them.
pub struct Hidden {
    top: PathBuf,
    home: PathBuf,
    places: Vec<PathBuf>,
    denied: Vec<GlobMatcher>,
}

impl Hidden {
    /// Lists the hidden files and folders as the config names them.
    pub fn places_in(config: &Config) -> Vec<String> {
        let key_files =
            config.auth.values().filter_map(|auth| if let Auth::File(path) = auth { Some(path) } else { None });
        let own = [config.places.data.clone(), config.places.config_file()].map(|path| path.display().to_string());
        let system = ["/proc", "/dev", "/sys"].map(str::to_owned);
        config.permissions.hide.iter().chain(key_files).cloned().chain(own).chain(system).collect()
    }

    /// `top` is the folder that is browsed, and `places` are where those of [`Self::places_in`] lead.
    pub fn new(config: &Config, top: &str, home: &str, places: Vec<PathBuf>) -> Self {
        let read_rules = config.permissions.deny.iter().filter(|rule| rule.name == "read");
        let on_that_host = |pattern: &str| pattern.strip_prefix("~/").map(|rest| format!("{home}/{rest}"));
        let denied = read_rules.filter_map(|rule| {
            let pattern = rule.pattern.as_deref()?;
            paths::glob(Path::new(top), &on_that_host(pattern).unwrap_or_else(|| pattern.to_owned()))
        });
        Self { top: top.into(), home: home.into(), places, denied: denied.collect() }
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        // A project may itself lie in a folder such as `~/.config`, and is then meant to be read.
        let is_private = self.home.starts_with(&self.top) && sensitive::is_private(path, &self.home);
        is_private
            || !is_folder && sensitive::has_secret_name(path)
            || path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || self.places.iter().any(|place| path.starts_with(place))
            || self.denied.iter().any(|glob| paths::covers(glob, path))
    }
}
