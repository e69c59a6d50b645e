//! What has changed in a git repository, and comments on it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{PaneId, SessionId};

/// A folder, or the pane or chat whose folder is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workplace {
    Pane(PaneId),
    Session(SessionId),
    Folder {
        #[serde(default)]
        host: Option<String>,
        path: String,
    },
}

/// Names it in a key, or in a log.
impl fmt::Display for Workplace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pane(pane) => pane.fmt(f),
            Self::Session(session) => session.fmt(f),
            Self::Folder { host: Some(host), path } => write!(f, "{host}:{path}"),
            Self::Folder { host: None, path } => f.write_str(path),
        }
    }
}

/// What the files are compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    #[default]
    Head,
    /// The commit at which the branch left its base branch.
    Base,
    /// The files as they were before the agent's last turn.
    Turn,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// The top of the repository, as people write it.
    pub folder: String,
    /// This is `None` if HEAD is detached.
    pub branch: Option<String>,
    pub base: Option<String>,
    /// Whether this is a worktree beside the repository's own.
    pub is_worktree: bool,
    pub files: Vec<ChangedFile>,
    /// The number of files past the limit.
    pub left_out: usize,
    /// Names the files that may have changed but cannot be compared, and says why.
    #[serde(default)]
    pub uncompared: Option<String>,
}

impl Changes {
    /// Gives the lines that are added and removed in all listed files.
    pub fn lines(&self) -> (u32, u32) {
        let sum = |of: fn(&ChangedFile) -> u32| self.files.iter().map(of).fold(0, u32::saturating_add);
        (sum(|file| file.added), sum(|file| file.removed))
    }
}

/// Whether a folder of this name holds only what a tool makes again.
pub fn is_rebuilt_folder(name: &str) -> bool {
    const NAMES: &str = "target node_modules dist build _build coverage __pycache__ .venv venv .tox .pytest_cache \
        .mypy_cache .ruff_cache .gradle .next .nuxt .svelte-kit .turbo .parcel-cache .zig-cache";
    NAMES.split_whitespace().any(|known| known == name)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    pub status: FileStatus,
    pub added: u32,
    pub removed: u32,
    pub binary: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    New,
    #[default]
    Changed,
    Renamed,
    Deleted,
}

/// A stretch of one file's diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffPage {
    pub lines: Vec<DiffLine>,
    /// The number of lines that follow this page.
    pub more: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffLine {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
    /// The highlighted text, as HTML that the server has made safe.
    pub html: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Same,
    Added,
    Removed,
    /// Stands for lines that are left out.
    Gap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    pub path: String,
    pub line: u32,
    /// Whether the line is a removed one, and so numbered as the file was.
    #[serde(default)]
    pub removed: bool,
    /// The line itself.
    #[serde(default)]
    pub code: String,
    pub text: String,
}

impl LineComment {
    /// Moves to the nearest of these numbered lines that has its code. It stays where it is if none has.
    pub fn follow<'a>(&mut self, lines: impl Iterator<Item = (u32, &'a str)>) {
        let fitting = lines.filter(|(_, code)| code.trim_end() == self.code.trim_end()).map(|(number, _)| number);
        self.line = fitting.min_by_key(|number| number.abs_diff(self.line)).unwrap_or(self.line);
    }
}
