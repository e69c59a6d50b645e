//! The line that makes the user's own shells report how their commands end.

use std::path::{Path, PathBuf};

use super::Guide;
use crate::change::command_line;
use crate::machine::variable;
use crate::{Change, Result};

impl Guide<'_> {
    pub(super) async fn shell(&mut self) -> Result<()> {
        let Some((path, line)) = self.start_up_line() else {
            return self.say("There is one for bash, zsh and fish. Your shell is none of these.");
        };
        if has_integration(&path) {
            return self.say(&format!("{} has it.", path.display()));
        }
        let reason = "With this line, a shell's card says whether its last command has failed.";
        self.offer(reason, vec![Change::AddLine { path, line }]).map(drop)
    }

    /// The line names the binary in full, since the `PATH` may not have been set when the file is read.
    fn start_up_line(&self) -> Option<(PathBuf, String)> {
        let home = &self.machine.home;
        let shell = variable("SHELL")?.rsplit('/').next()?.to_owned();
        let command = command_line(&[self.machine.perch.clone(), "shell-init".to_owned(), shell.clone()]);
        let evaluated = format!("eval \"$({command})\"");
        match shell.as_str() {
            "bash" => Some((home.join(".bashrc"), evaluated)),
            "zsh" => Some((variable("ZDOTDIR").map_or_else(|| home.clone(), PathBuf::from).join(".zshrc"), evaluated)),
            "fish" => Some((self.machine.config_home.join("fish/config.fish"), format!("{command} | source"))),
            _ => None,
        }
    }
}

fn has_integration(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    let is_it = |line: &str| line.contains("perch") && line.contains(" shell-init ") && !line.trim().starts_with('#');
    String::from_utf8_lossy(&bytes).lines().any(is_it)
}
