//! What Perch can find out about this machine and its user, without changing anything.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use perch_config::ConfigError;
use perch_host::{Output, Run};

use crate::Result;

const DEADLINE: Duration = Duration::from_secs(30);

pub struct Machine {
    pub(crate) manager: Manager,
    pub(crate) home: PathBuf,
    /// This is `$XDG_CONFIG_HOME`, or what stands in for it.
    pub(crate) config_home: PathBuf,
    /// This is the path of the running binary.
    pub(crate) perch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manager {
    Systemd,
    Launchd,
}

impl Machine {
    pub fn from_env() -> Result<Self> {
        let home = variable("HOME").map(PathBuf::from).ok_or(ConfigError::NoHome)?;
        let config_home = variable("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Ok(Self {
            manager: if find_program("launchctl").is_some() { Manager::Launchd } else { Manager::Systemd },
            config_home: config_home.unwrap_or_else(|| home.join(".config")),
            perch: own_path()?.display().to_string(),
            home,
        })
    }

    pub async fn ends_services_at_logout(&self) -> bool {
        if self.manager != Manager::Systemd {
            return false;
        }
        let lingering = query(&["loginctl", "show-user", &user_id(), "--property=Linger", "--value"]).await;
        lingering.is_ok_and(|output| output.text().trim() != "yes")
    }
}

/// A link on the `PATH` outlasts an upgrade that moves what it leads to, so it is preferred.
fn own_path() -> Result<PathBuf> {
    let real = env::current_exe()?.canonicalize()?;
    let link = find_program("perch").filter(|found| found.canonicalize().is_ok_and(|found| found == real));
    Ok(link.unwrap_or(real))
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_absolute() && path.is_file())
}

pub(crate) fn user_id() -> String {
    rustix::process::getuid().as_raw().to_string()
}

/// Runs a command that only reads.
pub(crate) async fn query(argv: &[&str]) -> Result<Output> {
    Ok(Run::new(argv.iter().copied(), DEADLINE).here(|_| {}).await?)
}
