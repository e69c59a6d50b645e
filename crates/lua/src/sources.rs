//! Gathers the code that a state is to load.

use perch_config::{Config, ExtensionSource, Workflow, matches_any};
use perch_protocol::CommandInfo;
use serde::Serialize;

use crate::rocks;

/// These are the names of files in `builtin/extensions`.
const SHIPPED: [&str; 14] = [
    "read",
    "write",
    "edit",
    "shell",
    "grep",
    "find",
    "fetch",
    "plan",
    "memory",
    "subagents",
    "workflows",
    "chats",
    "schedules",
    "panes",
];

/// These load last, since they give way to any name that the user has taken.
const SHIPPED_LAST: [&str; 6] = ["mcp", "prompts", "skills", "compare", "digest", "watch"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wanted {
    #[default]
    All,
    ShippedOnly,
}

/// All that a state is to load. `builtin/api/loader.lua` reads this.
#[derive(Debug, Serialize)]
pub struct Sources {
    cwd: String,
    shipped: Vec<&'static str>,
    /// The user's extensions, in order of loading, and their modules.
    files: Vec<ExtensionSource>,
    rocks: Vec<String>,
    shipped_last: Vec<&'static str>,
    rocks_tree: String,
    workflows: Vec<Workflow>,
    /// Names that extensions cannot take.
    built_in_commands: Vec<CommandInfo>,
    problems: Vec<String>,
}

impl Sources {
    /// Gathers the code to load, and installs the rocks that are missing.
    pub async fn gather(config: &Config, cwd: &str, wanted: Wanted, built_in_commands: Vec<CommandInfo>) -> Self {
        let settings = &config.extensions;
        let is_allowed = |name: &str| {
            settings.allow.as_ref().is_none_or(|allow| matches_any(allow, name)) && !matches_any(&settings.deny, name)
        };
        let workflows = config.workflows();
        let tree = config.places.data.join("rocks");
        let mut sources = Self {
            cwd: cwd.to_owned(),
            shipped: SHIPPED.into_iter().filter(|name| is_allowed(name)).collect(),
            files: Vec::new(),
            shipped_last: SHIPPED_LAST.into_iter().filter(|name| is_allowed(name)).collect(),
            rocks: Vec::new(),
            rocks_tree: tree.display().to_string(),
            workflows: workflows.items,
            built_in_commands,
            problems: workflows.problems,
        };
        if wanted == Wanted::All {
            let found = config.extension_sources();
            sources.files.extend(found.items.into_iter().filter(|file| !file.is_entry || is_allowed(&file.module)));
            sources.problems.extend(found.problems);
            for rock in settings.rocks.iter().filter(|rock| is_allowed(rocks::name_of(rock))) {
                match rocks::install(&tree, rock).await {
                    Ok(()) => sources.rocks.push(rocks::name_of(rock).to_owned()),
                    Err(cause) => sources.problems.push(format!("The rock {rock:?} cannot be installed: {cause}")),
                }
            }
        }
        sources
    }

    /// Whether there is anything to load beside what is shipped.
    pub fn has_extensions(&self) -> bool {
        !self.rocks.is_empty() || !self.problems.is_empty() || !self.files.is_empty()
    }

    /// Only rocks can bring modules in C.
    pub(crate) fn has_rocks(&self) -> bool {
        !self.rocks.is_empty()
    }
}
