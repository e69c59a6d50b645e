//! The agents whose records can be read, and where each keeps them.

use crate::files::{Files, Listed, ReadError, Search};
use crate::opencode;
use crate::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
}

impl Vendor {
    pub(crate) const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Pi];

    pub fn of(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|vendor| vendor.program() == program)
    }

    /// Gives the name of its process, which is also the command that starts it.
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
        }
    }

    /// Whether its session is found by the text on its screen. Only Claude Code says which session a process has.
    pub fn is_matched_by_its_words(self) -> bool {
        self != Self::Claude
    }

    /// Gives the word that stands between its command and the id of a session to go on with.
    pub(crate) fn resume_word(self) -> &'static str {
        match self {
            Self::Claude | Self::Gemini => "--resume",
            Self::Codex => "resume",
            Self::Opencode | Self::Pi => "--session",
        }
    }

    /// Gives the folder in which it keeps its files, when it has the environment of `process`.
    pub(crate) fn root(self, process: &Process) -> String {
        match self {
            Self::Claude => process.folder("CLAUDE_CONFIG_DIR", "/.claude"),
            Self::Codex => process.folder("CODEX_HOME", "/.codex"),
            Self::Gemini => process.folder("GEMINI_CLI_HOME", "") + "/.gemini",
            Self::Opencode => process.folder("XDG_DATA_HOME", "/.local/share") + "/opencode",
            Self::Pi => process.folder("PI_CODING_AGENT_DIR", "/.pi/agent"),
        }
    }

    /// Lists the newest of the sessions under its root.
    pub(crate) async fn sessions(self, files: &Files, root: &str, count: usize) -> Result<Vec<Listed>, ReadError> {
        let (folder, depth, pattern) = match self {
            Self::Claude => ("projects", 2, "*.jsonl"),
            Self::Codex => ("sessions", 4, "rollout-*.jsonl"),
            Self::Gemini => ("tmp", 3, "session-*.jsonl"),
            Self::Opencode => return opencode::list(files, &format!("{root}/opencode.db"), count).await,
            Self::Pi => ("sessions", 2, "*.jsonl"),
        };
        files.list(&Search { folder: format!("{root}/{folder}"), depth, pattern }, count).await
    }

    /// Says where the transcripts of its subagents are, if they are not among the sessions.
    pub(crate) fn subagents(self, root: &str) -> Option<Search> {
        let (folder, pattern) = match self {
            Self::Claude => ("projects", "agent-*.jsonl"),
            Self::Gemini => ("tmp", "*.jsonl"),
            Self::Codex | Self::Opencode | Self::Pi => return None,
        };
        Some(Search { folder: format!("{root}/{folder}"), depth: 4, pattern })
    }
}
