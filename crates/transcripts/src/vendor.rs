//! The agents whose records can be read, and where each keeps them.

use crate::files::Search;
use crate::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    Pi,
}

impl Vendor {
    pub(crate) const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Pi];

    pub fn of(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|vendor| vendor.program() == program)
    }

    /// Gives the name of its process, which is also the command that starts it.
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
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
            Self::Pi => "--session",
        }
    }

    /// Gives the folder in which it keeps its files, when it has the environment of `process`.
    pub(crate) fn root(self, process: &Process) -> String {
        match self {
            Self::Claude => process.folder("CLAUDE_CONFIG_DIR", "/.claude"),
            Self::Codex => process.folder("CODEX_HOME", "/.codex"),
            Self::Gemini => process.folder("GEMINI_CLI_HOME", "") + "/.gemini",
            Self::Pi => process.folder("PI_CODING_AGENT_DIR", "/.pi/agent"),
        }
    }

    /// Says where under its root the transcripts are.
    pub(crate) fn transcripts(self, root: &str) -> Search {
        let (folder, depth, pattern) = match self {
            Self::Claude => ("projects", 2, "*.jsonl"),
            Self::Codex => ("sessions", 4, "rollout-*.jsonl"),
            Self::Gemini => ("tmp", 3, "session-*.jsonl"),
            Self::Pi => ("sessions", 2, "*.jsonl"),
        };
        Search { folder: format!("{root}/{folder}"), depth, pattern }
    }
}
