//! Runs the calls of one reply.

use futures::future::join_all;
use perch_protocol::{EventBody, Row, RowKind, ToolCall, ToolResult};

use crate::turn::{Halt, Turn};

impl Turn<'_> {
    /// Runs neighbouring calls together if their tools allow it, and all others in order. Returns the result of a call
    /// that ends the turn.
    pub async fn run_calls(&self, calls: &[ToolCall]) -> Result<Option<String>, Halt> {
        let is_parallel =
            |call: &ToolCall| self.request.tools.iter().any(|tool| tool.name == call.name && tool.parallel);
        let numbered: Vec<(usize, &ToolCall)> = calls.iter().enumerate().collect();
        let mut ending = None;
        for batch in numbered.chunk_by(|(_, one), (_, next)| is_parallel(one) && is_parallel(next)) {
            for result in join_all(batch.iter().map(|(index, call)| self.run_call(*index, call))).await {
                ending = result?.or(ending);
            }
        }
        if !calls.is_empty() && self.stop.is_cancelled() { Err(Halt::Stopped) } else { Ok(ending) }
    }

    async fn run_call(&self, index: usize, call: &ToolCall) -> Result<Option<String>, Halt> {
        let activity = self
            .agent
            .begin_activity(&self.chat.id, Row { kind: RowKind::Tool, title: call.name.clone(), ..Row::default() });
        let failure = |status: &str, text: String| ToolResult {
            status: status.to_owned(),
            text,
            failed: true,
            ..ToolResult::default()
        };
        let mut result = if self.stop.is_cancelled() {
            failure("Not run", "The turn was stopped before this call ran.".to_owned())
        } else if !self.request.tools.iter().any(|tool| tool.name == call.name) {
            failure("Unknown", format!("There is no tool {:?} in this chat.", call.name))
        } else if !call.arguments.is_object() {
            failure("Failed", "The arguments are not a JSON object.".to_owned())
        } else {
            let subject = call.arguments.as_object().into_iter().flatten().find_map(|(_, value)| value.as_str());
            self.tell_parent(&format!("{} {}", call.name, subject.unwrap_or_default()));
            let tools = self.agent.tools();
            let finished = self.stop.run_until_cancelled(tools.call(&self.context, call, &activity)).await;
            finished.unwrap_or_else(|| {
                failure("Stopped", format!("{}\n[This call was stopped before it ended.]", activity.row().details))
            })
        };
        if result.failed {
            self.tell_parent(&format!("{}: {}", call.name, result.status));
        }
        let shown = activity.row();
        result.index = index;
        result.tool = call.name.clone();
        result.arguments = call.arguments.clone();
        result.title = shown.title;
        result.child = result.child.or(shown.child);
        if result.summary.is_empty() {
            result.summary = shown.summary;
        }
        let ending = result.ends_turn.then(|| result.text.clone());
        self.agent.record_patiently(&self.chat.id, &[EventBody::Tool(result)]).await?;
        activity.finish();
        Ok(ending)
    }
}
