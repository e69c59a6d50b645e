//! All that the loop knows of tools.

use std::sync::Arc;

use async_trait::async_trait;
use perch_protocol::{ChatHeader, Entry, EventBody, ToolCall, ToolResult, ToolSpec};

use crate::{Activity, ChatContext, Ended};

/// What one turn has to work with.
#[derive(Clone, Debug, Default)]
pub struct Equipment {
    pub tools: Vec<ToolSpec>,
    /// Further parts of the system prompt.
    pub instructions: Vec<String>,
    /// Each warning is stored, unless the chat has had it before.
    pub warnings: Vec<String>,
}

/// The tools that an agent offers its model. Stopping a turn drops the futures of these methods.
#[async_trait]
pub trait Tools: Send + Sync {
    /// This is called before the turn reads its config, which may depend on what the user says here.
    async fn admit(&self, _chat: &ChatHeader) {}

    /// Gathers what a turn has to work with. An error fails the turn, with the error's text as the reason.
    async fn equip(&self, context: &Arc<ChatContext>, entry: &Entry) -> Result<Equipment, String>;

    /// Gives what comes before the model with an entry, such as the files that it names.
    async fn companions(&self, _context: &Arc<ChatContext>, _entry: &Entry) -> Vec<EventBody> {
        Vec::new()
    }

    /// Runs a call of one of the equipped tools, and shows its progress in `activity`.
    async fn call(&self, context: &Arc<ChatContext>, call: &ToolCall, activity: &Activity) -> ToolResult;

    /// This is called just before an entry is stored as over, whether it ran or was removed.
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
