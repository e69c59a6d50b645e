//! A program that the user's service manager keeps running.

mod launchd;
mod systemd;

use std::path::PathBuf;

use crate::machine::{Manager, variable};
use crate::{Change, Machine, Result};

/// This variable is set for a server that runs as a service.
pub const SERVICE_VARIABLE: &str = "PERCH_SERVICE";
pub const LINGERING: &str = "Without lingering, systemd stops your services when you log out, \
    and does not start them at boot. Perch and the panes that it has started would end with your session.";

const PERCH: &str = "perch";
const TUNNEL: &str = "perch-tunnel";
/// A file that has these words is Perch's own, and may be replaced.
const SIGNATURE: &str = "Written by Perch, which replaces this file when it sets the service up again.";
/// A service lacks the shell's environment. These say where programs, Perch's files, tmux's socket and the
/// agents' records are.
const INHERITED: [&str; 11] = [
    "PATH",
    "SHELL",
    "LANG",
    "PERCH_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "TMUX_TMPDIR",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
];

pub struct Service<'a> {
    machine: &'a Machine,
    name: &'static str,
    argv: Vec<String>,
    environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Missing,
    Stopped,
    Running,
}

impl<'a> Service<'a> {
    pub fn perch(machine: &'a Machine) -> Self {
        let mut environment: Vec<_> = INHERITED.into_iter().filter_map(inherited).collect();
        environment.push((SERVICE_VARIABLE, "1".to_owned()));
        Self { machine, name: PERCH, argv: vec![machine.perch.clone(), "serve".to_owned()], environment }
    }

    pub(crate) fn tunnel(machine: &'a Machine, argv: Vec<String>) -> Self {
        Self { machine, name: TUNNEL, argv, environment: Vec::new() }
    }

    pub fn all_installed(machine: &'a Machine) -> Vec<Self> {
        let all = [Self::tunnel(machine, Vec::new()), Self::perch(machine)];
        all.into_iter().filter(|service| service.file().exists()).collect()
    }

    pub fn file(&self) -> PathBuf {
        match self.machine.manager {
            Manager::Systemd => systemd::file(self),
            Manager::Launchd => launchd::file(self),
        }
    }

    /// Gives the command that shows its log.
    pub fn log_command(&self) -> String {
        match self.machine.manager {
            Manager::Systemd => systemd::log_command(self),
            Manager::Launchd => launchd::log_command(self),
        }
    }

    /// Fails if there is no manager to ask.
    pub async fn state(&self) -> Result<State> {
        let is_running = match self.machine.manager {
            Manager::Systemd => systemd::is_running(self).await?,
            Manager::Launchd => launchd::is_running(self).await?,
        };
        Ok(match (is_running, self.file().exists()) {
            (true, _) => State::Running,
            (false, true) => State::Stopped,
            (false, false) => State::Missing,
        })
    }

    /// Whether its file is what would be written now.
    pub(crate) fn is_up_to_date(&self) -> bool {
        std::fs::read_to_string(self.file()).is_ok_and(|text| text == self.text())
    }

    /// These also restart a service that is running.
    pub fn changes_to_install(&self) -> Vec<Change> {
        let mut changes = Vec::from_iter(self.setting_aside());
        if !self.is_up_to_date() {
            changes.push(Change::Write { path: self.file(), text: self.text() });
        }
        changes.extend(match self.machine.manager {
            Manager::Systemd => systemd::start(self),
            Manager::Launchd => launchd::start(self),
        });
        changes
    }

    pub async fn changes_to_uninstall(&self) -> Result<Vec<Change>> {
        let removal = self.setting_aside().unwrap_or_else(|| Change::Remove(self.file()));
        Ok(match self.machine.manager {
            Manager::Systemd => systemd::stop(self, removal),
            Manager::Launchd => launchd::stop(self, removal).await?,
        })
    }

    /// A file that the user has written is kept, under a name that the manager passes over.
    fn setting_aside(&self) -> Option<Change> {
        let text = std::fs::read(self.file()).ok()?;
        let is_the_users = !String::from_utf8_lossy(&text).contains(SIGNATURE);
        is_the_users.then(|| Change::Move { from: self.file(), to: self.file().with_added_extension("old") })
    }

    fn text(&self) -> String {
        match self.machine.manager {
            Manager::Systemd => systemd::text(self),
            Manager::Launchd => launchd::text(self),
        }
    }
}

fn inherited(name: &'static str) -> Option<(&'static str, String)> {
    let value = variable(name)?;
    // The service starts in another folder.
    let value = if name == "PERCH_HOME" { std::path::absolute(value).ok()?.display().to_string() } else { value };
    Some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(manager: Manager, home: &std::path::Path) -> Machine {
        let perch = "/my \"bin\"/100%/a&b/perch".to_owned();
        Machine { manager, home: home.to_owned(), config_home: home.join(".config"), perch }
    }

    fn text_for(manager: Manager) -> String {
        let machine = machine(manager, "/home".as_ref());
        Service { environment: vec![("PATH", "/a b:/$c\\\n<d>".to_owned())], ..Service::perch(&machine) }.text()
    }

    #[test]
    fn odd_paths_stay_text_in_both_formats_and_tmux_outlives_the_service() {
        let unit = text_for(Manager::Systemd);
        for line in [
            r#"ExecStart="/my \"bin\"/100%%/a&b/perch" "serve""#,
            r#"Environment="PATH=/a b:/$c\\\n<d>""#,
            "KillMode=process",
        ] {
            assert!(unit.lines().any(|own| own == line), "{line} in {unit}");
        }
        let plist = text_for(Manager::Launchd);
        for part in ["100%/a&amp;b/perch</string>", "&lt;d&gt;</string>", "<key>AbandonProcessGroup</key><true/>"] {
            assert!(plist.contains(part), "{part} in {plist}");
        }
    }

    #[test]
    fn a_file_of_the_users_own_is_kept_and_one_that_is_right_is_not_written_again() {
        let home = tempfile::tempdir().unwrap();
        let machine = machine(Manager::Systemd, home.path());
        let service = Service::perch(&machine);
        Change::Write { path: service.file(), text: "mine".to_owned() }.make().unwrap();
        let is_to_a_file = |change: &Change| !matches!(change, Change::Run(_));
        for change in service.changes_to_install().into_iter().filter(is_to_a_file) {
            change.make().unwrap();
        }
        assert_eq!(std::fs::read_to_string(service.file().with_added_extension("old")).unwrap(), "mine");
        assert!(service.is_up_to_date() && !service.changes_to_install().iter().any(is_to_a_file));
    }
}
