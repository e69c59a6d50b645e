use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A git repository called `repo`, on the branch `main`, with room for worktrees beside it.
pub struct Repository(TempDir);

impl Repository {
    /// `script` makes the files of its first commit.
    pub fn with(script: &str) -> Self {
        let own = Self(tempfile::tempdir().unwrap());
        shell(own.0.path(), "git init -q -b main repo");
        own.sh("git config user.name Test; git config user.email test@example.com; git config commit.gpgsign false");
        own.sh(&format!("{script}\ngit add .; git commit -q -m first"));
        own
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("repo")
    }

    pub fn sh(&self, script: &str) -> String {
        shell(&self.path(), script)
    }
}

/// Runs a script that must succeed, and returns what it printed.
pub fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-e", "-c", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}
