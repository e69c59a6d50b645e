//! The tool with which a worker hands in its result.

use perch_protocol::{Problem, ProblemCode, ToolCall, ToolResult, ToolSpec};
use serde_json::Value;

pub(super) const NAME: &str = "submit";
pub(super) const INSTRUCTION: &str = "End by calling `submit`. Nothing else that you write is read.";

pub(super) fn spec(schema: &Value) -> ToolSpec {
    ToolSpec {
        name: NAME.to_owned(),
        description: "Hands in your result, and ends your work.".to_owned(),
        parameters: schema.clone(),
        parallel: false,
    }
}

/// Ends the turn if the arguments fit the schema. Otherwise the worker is told why not, and can try again.
pub(super) fn take(schema: &Value, call: &ToolCall) -> Result<ToolResult, Problem> {
    let faults = perch_lua::validate(schema, &call.arguments).unwrap_or_else(|cause| vec![cause]);
    if !faults.is_empty() {
        let refusal = format!("The arguments do not fit the schema: {}", faults.join("; "));
        return Err(ProblemCode::BadRequest.because(refusal));
    }
    Ok(ToolResult { text: call.arguments.to_string(), ends_turn: true, ..ToolResult::default() })
}
