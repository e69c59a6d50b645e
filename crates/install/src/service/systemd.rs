//! A service as a user unit of systemd.

use std::path::PathBuf;

use super::{SIGNATURE, Service};
use crate::machine::query;
use crate::{Change, InstallError, Result};

pub fn file(service: &Service) -> PathBuf {
    service.machine.config_home.join("systemd/user").join(unit(service))
}

pub fn log_command(service: &Service) -> String {
    format!("journalctl --user -u {}", service.name)
}

pub fn text(service: &Service) -> String {
    // systemd looks for variables in every word but the first.
    let word =
        |(index, word): (usize, &String)| quoted(&if index == 0 { word.clone() } else { word.replace('$', "$$") });
    let command = service.argv.iter().enumerate().map(word).collect::<Vec<_>>().join(" ");
    let setting = |(name, value): &(&str, String)| format!("Environment={}\n", quoted(&format!("{name}={value}")));
    let environment: String = service.environment.iter().map(setting).collect();
    let name = service.name;
    format!(
        "# {SIGNATURE}
[Unit]
Description={name}

[Service]
ExecStart={command}
{environment}EnvironmentFile=-%h/.config/perch/env
# A tmux server that Perch has started must outlive it.
KillMode=process
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
"
    )
}

pub async fn is_running(service: &Service<'_>) -> Result<bool> {
    let asked = query(&["systemctl", "--user", "is-active", &unit(service)]).await;
    let output = asked.map_err(|_| InstallError::NoManager("systemctl cannot be run".to_owned()))?;
    // It names a state even for a unit that it does not know.
    if output.stdout.is_empty() {
        return Err(InstallError::NoManager(output.stderr.trim().to_owned()));
    }
    Ok(output.succeeded())
}

pub fn start(service: &Service) -> Vec<Change> {
    let unit = unit(service);
    vec![systemctl(&["daemon-reload"]), systemctl(&["enable", &unit]), systemctl(&["restart", &unit])]
}

pub fn stop(service: &Service, removal: Change) -> Vec<Change> {
    vec![systemctl(&["disable", "--now", &unit(service)]), removal, systemctl(&["daemon-reload"])]
}

fn systemctl(arguments: &[&str]) -> Change {
    Change::run(&[&["systemctl", "--user"], arguments].concat())
}

fn unit(service: &Service) -> String {
    format!("{}.service", service.name)
}

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('%', "%%");
    format!("\"{escaped}\"")
}
