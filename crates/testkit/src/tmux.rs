use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::eventually;

/// A tmux server on a socket of its own, which ends with this value.
pub struct PrivateTmux {
    socket: String,
    folder: TempDir,
}

impl PrivateTmux {
    /// Makes the folder and names the socket. The server itself starts with the first session.
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("perch-test-").tempdir().unwrap();
        let socket = folder.path().file_name().unwrap().to_string_lossy().into_owned();
        Self { socket, folder }
    }

    /// Returns the socket's name, as in `tmux -L`.
    pub fn socket(&self) -> &str {
        &self.socket
    }

    /// Returns the folder in which panes start.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs a tmux command that must succeed, and returns what it printed.
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().expect("tmux is installed");
        assert!(output.status.success(), "tmux {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Starts a session that runs `script` in bash, and returns its pane's `%N`.
    pub fn session(&self, name: &str, script: &str) -> String {
        let file = self.folder().join(format!("{name}.sh"));
        fs::write(&file, script).unwrap();
        let size = ["-x", "100", "-y", "30"];
        let new = ["new-session", "-d", "-P", "-F", "#{pane_id}", "-s", name, "-n", name];
        self.run(&[&new[..], &size, &["bash", file.to_str().unwrap()]].concat())
    }

    /// Starts a session with an interactive bash, and waits for its prompt.
    pub async fn shell(&self, name: &str) -> String {
        let pane = self.session(name, "PS1='test$ ' HISTFILE=/dev/null exec bash --norc --noprofile");
        self.shows(&pane, "test$").await;
        pane
    }

    /// Types a line, as the user at the desk would.
    pub fn type_line(&self, pane: &str, line: &str) {
        self.run(&["send-keys", "-t", pane, "-l", "--", line]);
        self.run(&["send-keys", "-t", pane, "Enter"]);
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-J", "-t", pane])
    }

    pub async fn shows(&self, pane: &str, text: &str) {
        eventually(&format!("{text:?} in {pane}"), async || self.screen(pane).contains(text).then_some(())).await;
    }

    /// Waits until a file in [`Self::folder`] has at least `bytes` bytes.
    pub async fn file(&self, name: &str, bytes: usize) -> String {
        let read = async || fs::read_to_string(self.folder().join(name)).ok().filter(|text| text.len() >= bytes);
        eventually(&format!("{bytes} bytes in {name}"), read).await
    }

    /// Ends the server, and waits until it has gone.
    pub async fn kill(&self) {
        self.run(&["kill-server"]);
        self.has_ended().await;
    }

    pub async fn has_ended(&self) {
        let gone = async || {
            let output = self.command().arg("has-session").output().unwrap();
            String::from_utf8_lossy(&output.stderr).contains("no server running").then_some(())
        };
        eventually("tmux to end", gone).await;
    }

    fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        // `TMUX` would outrank the socket's name, and aim the test at the developer's own panes.
        command.env_remove("TMUX").env_remove("TMUX_PANE").env("LANG", "C.UTF-8").env_remove("LC_ALL");
        command.current_dir(self.folder()).args(["-u", "-f", "/dev/null", "-L", &self.socket]);
        command
    }
}

impl Drop for PrivateTmux {
    fn drop(&mut self) {
        // The server or its socket may have gone already.
        let _ = self.command().arg("kill-server").output();
        let sockets = std::env::var_os("TMUX_TMPDIR").map_or_else(|| "/tmp".into(), PathBuf::from);
        let user = fs::metadata(self.folder()).map_or(0, |folder| folder.uid());
        let _ = fs::remove_file(sockets.join(format!("tmux-{user}")).join(&self.socket));
    }
}
