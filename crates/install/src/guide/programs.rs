//! The programs that Perch needs from the system.

use perch_panes::Version;
use perch_permit::sandbox::{Mechanism, Obstacle};

use super::Guide;
use crate::machine::{find_program, query, user_id};
use crate::{Change, InstallError, Result};

const INSTALLERS: [&[&str]; 4] =
    [&["apt-get", "install", "-y"], &["dnf", "install", "-y"], &["pacman", "-S", "--noconfirm"], &["brew", "install"]];

impl Guide<'_> {
    pub(super) async fn tmux(&mut self) -> Result<()> {
        let Some(path) = find_program("tmux") else {
            return self.offer_package("tmux", "Perch watches the panes of tmux, which is not installed.");
        };
        let version = Version::from_option_v(&query(&["tmux", "-V"]).await?.text());
        if !version.is_supported() {
            return Err(InstallError::Obstacle(format!("{version} is too old. Install 3.3 or later.")));
        }
        self.say(&format!("It is at {}.", path.display()))
    }

    pub(super) async fn sandbox(&mut self) -> Result<()> {
        if Mechanism::detect().obstacle() == Some(&Obstacle::NotInstalled) {
            self.offer_package("bubblewrap", "The commands of Perch's own agent are confined by bubblewrap.")?;
        }
        match Mechanism::detect().obstacle() {
            None => self.say("It confines the commands of Perch's own agent."),
            Some(obstacle) => {
                self.say(&format!("{obstacle} Until then, each command of Perch's own agent asks first."))
            }
        }
    }

    fn offer_package(&mut self, package: &str, reason: &str) -> Result<()> {
        let Some(installer) = INSTALLERS.into_iter().find(|installer| find_program(installer[0]).is_some()) else {
            return self.say(&format!("{reason} Install the package `{package}`."));
        };
        let as_root: &[&str] = if installer[0] == "brew" || user_id() == "0" { &[] } else { &["sudo"] };
        self.offer(reason, vec![Change::run(&[as_root, installer, &[package]].concat())]).map(drop)
    }
}
