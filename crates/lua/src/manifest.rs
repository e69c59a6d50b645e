//! What the loaded extensions have registered.

use perch_protocol::{CommandInfo, KeyContext, ToolSpec};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Manifest {
    pub tools: Vec<ToolInfo>,
    pub commands: Vec<CommandInfo>,
    /// The key bindings, in order of loading. A key is called by its index here.
    pub keys: Vec<KeyInfo>,
    /// The events that have hooks, and `segment` and `message` if there are segments and renderers of messages.
    pub hooks: Vec<String>,
    /// What did not load, each with file and line.
    pub problems: Vec<String>,
    /// Those of the problems in which two things have one name.
    pub clashes: Vec<String>,
}

impl Manifest {
    pub fn has_hook(&self, name: &str) -> bool {
        self.hooks.iter().any(|hook| hook == name)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ToolInfo {
    #[serde(flatten)]
    pub spec: ToolSpec,
    pub source: String,
    /// Whether plan mode allows it.
    pub read_only: bool,
    /// Whether children are given it.
    pub for_children: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct KeyInfo {
    pub chord: String,
    pub context: KeyContext,
    pub description: String,
    pub source: String,
}
