//! All that the loop knows of tools.

use std::sync::Arc;

use async_trait::async_trait;
use perch_protocol::{ChatHeader, Entry, ToolCall, ToolResult, ToolSpec};

use crate::{Activity, ChatContext, Ended};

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
#[async_trait]
pub trait Tools: Send + Sync {
    /// This is called before the turn reads its config, which may depend on what the user says here.
    async fn admit(&self, _chat: &ChatHeader) {}

    /// An error fails the turn, in these words.
    async fn equip(&self, context: &Arc<ChatContext>, entry: &Entry) -> Result<Equipment, String>;

    /// Runs a call of one of the equipped tools, and shows its progress in `activity`.
    async fn call(&self, context: &Arc<ChatContext>, call: &ToolCall, activity: &Activity) -> ToolResult;

    /// An entry is about to be stored as over, whether it ran or was removed.
    async fn ended(&self, _chat: &ChatHeader, _entry: &Entry, _ended: &Ended) {}
}

/// What an agent has before it is given tools, and after it has shut down.
pub(crate) struct NoTools;

#[async_trait]
impl Tools for NoTools {
    async fn equip(&self, _: &Arc<ChatContext>, _: &Entry) -> Result<Equipment, String> {
        Ok(Equipment::default())
    }

    async fn call(&self, _: &Arc<ChatContext>, call: &ToolCall, _: &Activity) -> ToolResult {
        ToolResult { text: format!("There is no tool {}.", call.name), failed: true, ..ToolResult::default() }
    }
}
