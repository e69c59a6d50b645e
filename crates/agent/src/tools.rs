//! All that the loop knows of tools.

use std::sync::Arc;

use futures::future::BoxFuture;
use perch_protocol::{ChatHeader, Entry, ToolCall, ToolResult, ToolSpec};

use crate::{Activity, Ended, Setting};

/// What one turn has to work with.
#[derive(Clone, Debug, Default)]
pub struct Equipment {
    pub tools: Vec<ToolSpec>,
    /// Further parts of the system prompt.
    pub instructions: Vec<String>,
    /// Each is stored, unless the chat has been told before.
    pub warnings: Vec<String>,
}

/// Stopping a turn drops these futures.
pub trait Tools: Send + Sync {
    /// Before the turn reads its config, which may depend on what the user says here.
    fn admit<'a>(&'a self, chat: &'a ChatHeader) -> BoxFuture<'a, ()>;

    /// An error fails the turn, in these words.
    fn equip<'a>(&'a self, setting: &'a Arc<Setting>, entry: &'a Entry) -> BoxFuture<'a, Result<Equipment, String>>;

    /// Runs a call of one of the equipped tools, and shows its progress in `activity`.
    fn call<'a>(
        &'a self,
        setting: &'a Arc<Setting>,
        call: &'a ToolCall,
        activity: &'a Activity,
    ) -> BoxFuture<'a, ToolResult>;

    /// An entry is about to be stored as over, whether it ran or was removed.
    fn ended<'a>(&'a self, chat: &'a ChatHeader, entry: &'a Entry, ended: &'a Ended) -> BoxFuture<'a, ()>;
}
