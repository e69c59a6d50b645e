//! The sections of `config.toml` that shape Perch's own agent. `data/built-in.toml` has their defaults.

use perch_protocol::{PermissionMode, Reasoning};
use serde::Deserialize;

use crate::Rule;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Defaults {
    pub agent: String,
    pub model: Option<String>,
    pub reasoning: Option<Reasoning>,
    pub fallback: Vec<String>,
    /// How many more times one model is tried after a passing failure.
    pub retries: u8,
    /// How long a provider may send nothing.
    pub stall_secs: u16,
    /// The most calls to the model in one turn.
    pub max_steps: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Compaction {
    /// Whether to compact near the window, and not only on request and on overflow.
    pub auto: bool,
    /// The share of the window that counts as near.
    pub threshold: f64,
    /// About how much of the end stays word for word.
    pub keep_tokens: u64,
    /// The model that writes the summaries, in place of the chat's own.
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    /// The most notes that one message brings up.
    pub notes: u8,
    pub budget_tokens: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExtensionSettings {
    pub paths: Vec<String>,
    pub rocks: Vec<String>,
    /// Patterns for extensions' names. Without `allow`, all that are not denied load.
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
    /// Patterns for tools' names, which work as `allow` and `deny` do.
    pub allow_tools: Option<Vec<String>>,
    pub deny_tools: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub mode: PermissionMode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// Paths that neither the file tools nor sandboxed commands can reach.
    pub hide: Vec<String>,
    /// Further folders that sandboxed commands may write in.
    pub writable: Vec<String>,
    /// Further environment variables that commands are given.
    pub env: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SubagentSettings {
    /// How many children of one chat may run together.
    pub at_once: u8,
}
