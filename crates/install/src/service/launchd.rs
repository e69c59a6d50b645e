//! A service as a launch agent of macOS.

use std::path::PathBuf;

use html_escape::encode_text;

use super::{SIGNATURE, Service};
use crate::change::command_line;
use crate::machine::{query, user_id};
use crate::{Change, Result};

/// launchd reads a file only when it loads it, and unloads a service some moments after `bootout` has returned.
const RELOAD: &str = r#"launchctl bootout "$1/$2" 2>/dev/null; while launchctl print "$1/$2" >/dev/null 2>&1; do sleep 1; done; launchctl bootstrap "$1" "$3""#;

pub fn file(service: &Service) -> PathBuf {
    service.machine.home.join(format!("Library/LaunchAgents/{}.plist", service.name))
}

pub fn log_command(service: &Service) -> String {
    command_line(&["tail".to_owned(), log(service)])
}

pub fn text(service: &Service) -> String {
    let string = |text: &str| format!("<string>{}</string>", encode_text(text));
    let arguments: String = service.argv.iter().map(|word| string(word)).collect();
    let setting = |(name, value): &(&str, String)| format!("\n    <key>{name}</key>{}", string(value));
    let environment: String = service.environment.iter().map(setting).collect();
    let name = string(service.name);
    let home = string(&service.machine.home.display().to_string());
    let log = string(&log(service));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {SIGNATURE} -->
<plist version="1.0">
<dict>
  <key>Label</key>{name}
  <key>ProgramArguments</key><array>{arguments}</array>
  <key>EnvironmentVariables</key><dict>{environment}
  </dict>
  <key>WorkingDirectory</key>{home}
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
  <!-- A tmux server that Perch has started must outlive it. -->
  <key>AbandonProcessGroup</key><true/>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
"#
    )
}

pub async fn is_running(service: &Service<'_>) -> Result<bool> {
    Ok(query(&["launchctl", "print", &target(service)]).await?.text().contains("state = running"))
}

pub fn start(service: &Service) -> Vec<Change> {
    vec![Change::run(&["sh", "-c", RELOAD, "sh", &domain(), service.name, &file(service).display().to_string()])]
}

pub async fn stop(service: &Service<'_>, removal: Change) -> Result<Vec<Change>> {
    let is_loaded = query(&["launchctl", "print", &target(service)]).await?.succeeded();
    let unloading = is_loaded.then(|| Change::run(&["launchctl", "bootout", &target(service)]));
    Ok(unloading.into_iter().chain([removal]).collect())
}

fn log(service: &Service) -> String {
    service.machine.home.join(format!("Library/Logs/{}.log", service.name)).display().to_string()
}

fn domain() -> String {
    format!("gui/{}", user_id())
}

fn target(service: &Service) -> String {
    format!("{}/{}", domain(), service.name)
}
