//! Lists and calls a server's tools.

use std::collections::HashSet;
use std::sync::Arc;

use perch_protocol::{ToolSpec, clip};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ContentBlock, RequestId,
    ResourceContents, ServerResult, Tool,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};

use crate::McpError;
use crate::failure_log::FailureLog;

const MAX_TOOLS: usize = 200;
const MAX_PAGES: usize = 50;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
const DESCRIPTION_CHARS: usize = 4000;
/// With `mcp__` before it and `__` within, a name must fit the 64 characters that providers allow.
const NAME_BYTES: usize = 57;

#[derive(Clone, Debug)]
pub struct RemoteTool {
    /// Its name is `mcp.SERVER.TOOL`.
    pub spec: ToolSpec,
    /// The name by which the server knows the tool.
    pub own_name: String,
}

#[derive(Debug, Default)]
pub struct Called {
    pub text: String,
    pub failed: bool,
    /// The pictures in the result, in Base64.
    pub images: Vec<String>,
}

/// Lists a server's tools. One that no provider would take is left out, since it would fail every request.
pub(crate) async fn list(
    peer: &Peer<RoleClient>,
    server: &str,
    failure_log: &FailureLog,
) -> Result<Vec<RemoteTool>, McpError> {
    if peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
        return Ok(Vec::new());
    }
    let tools = peer.list_all_tools_with_max_pages(MAX_PAGES).await.map_err(|error| failure_log.explain(error))?;
    let mut names = HashSet::new();
    let usable = tools.items.into_iter().filter_map(|tool| remote_tool(server, tool));
    Ok(usable.filter(|tool| names.insert(tool.spec.name.clone())).take(MAX_TOOLS).collect())
}

fn remote_tool(server: &str, tool: Tool) -> Option<RemoteTool> {
    let mut name = tool.name.replace(|ch: char| !ch.is_ascii_alphanumeric() && ch != '-', "_");
    name.truncate(NAME_BYTES.saturating_sub(server.len()));
    let mut schema = Arc::unwrap_or_clone(tool.input_schema);
    // Providers refuse these at the top. The server still checks the arguments.
    let forms = lift_parameters(&mut schema);
    schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "not" | "enum"));
    schema.values_mut().for_each(give_arrays_items);
    schema.entry("type").or_insert("object".into());
    let mut parameters = Value::Object(schema);
    // A server that lists the keys in a new order at each start would have every chat miss the cache.
    parameters.sort_all_objects();
    let is_usable =
        !name.is_empty() && parameters["type"] == "object" && parameters.to_string().len() <= MAX_SCHEMA_BYTES;
    let description = clip(tool.description.as_deref().unwrap_or(&tool.name), DESCRIPTION_CHARS) + &forms;
    let spec = ToolSpec { name: format!("mcp.{server}.{name}"), description, parameters, parallel: false };
    is_usable.then(|| RemoteTool { spec, own_name: tool.name.into_owned() })
}

/// Moves the parameters of a schema's alternatives and parts to its top. Gives a sentence on which go together.
fn lift_parameters(schema: &mut Map<String, Value>) -> String {
    let whole = Value::Object(schema.clone());
    let mut forms = Vec::new();
    for key in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(parts)) = schema.remove(key) else { continue };
        for part in &parts {
            let part = part["$ref"].as_str().and_then(|to| whole.pointer(to.strip_prefix('#')?)).unwrap_or(part);
            let Some(own) = part["properties"].as_object() else { continue };
            let Value::Object(all) = schema.entry("properties").or_insert(json!({})) else { continue };
            for (name, property) in own {
                let known = all.entry(name).or_insert_with(|| property.clone());
                if known != property {
                    *known = json!({"anyOf": [known.take(), property]});
                }
            }
            if key != "allOf" {
                forms.push(own.keys().map(String::as_str).collect::<Vec<_>>().join(", "));
            }
        }
    }
    if forms.is_empty() {
        return String::new();
    }
    clip(&format!("\nGive the parameters of one of these sets: {}.", forms.join("; or ")), DESCRIPTION_CHARS)
}

/// Adds `items` to each array in a schema that lacks it, since OpenAI refuses such an array.
fn give_arrays_items(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(give_arrays_items),
        Value::Object(fields) => {
            if fields.get("type").is_some_and(|kind| kind == "array") {
                fields.entry("items").or_insert(json!({}));
            }
            fields.values_mut().for_each(give_arrays_items);
        }
        _ => {}
    }
}

/// Tells the server that nobody waits for a call any more.
struct Cancellation(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        if let Some((peer, id)) = self.0.take() {
            tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

pub(crate) async fn call(
    peer: &Peer<RoleClient>,
    name: String,
    arguments: Value,
    failure_log: &FailureLog,
) -> Result<Called, McpError> {
    let arguments = if let Value::Object(arguments) = arguments { arguments } else { Default::default() };
    let request = CallToolRequest::new(CallToolRequestParams::new(name).with_arguments(arguments));
    let sent = peer.send_cancellable_request(request.into(), PeerRequestOptions::no_options()).await;
    let sent = sent.map_err(|error| failure_log.explain(error))?;
    let mut cancellation = Cancellation(Some((peer.clone(), sent.id.clone())));
    let answer = sent.await_response().await;
    cancellation.0 = None;
    match answer.map_err(|error| failure_log.explain(error))? {
        ServerResult::CallToolResult(result) => Ok(called(result)),
        _ => Err(McpError::Refused("something other than a result, such as a request for input.".to_owned())),
    }
}

fn called(result: CallToolResult) -> Called {
    let mut parts = Vec::new();
    let mut images = Vec::new();
    for block in result.content {
        match block {
            ContentBlock::Text(text) => parts.push(text.text),
            ContentBlock::Image(image) => images.push(image.data),
            ContentBlock::ResourceLink(link) => parts.push(format!("{}: {}", link.name, link.uri)),
            ContentBlock::Resource(embedded) => parts.push(match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                _ => "[A binary resource is left out.]".to_owned(),
            }),
            _ => parts.push("[Something that is neither text nor a picture is left out.]".to_owned()),
        }
    }
    // A server should repeat its data in the text, but many put only a caption there.
    let is_repeated =
        |data: &Value| parts.iter().any(|text| serde_json::from_str(text).is_ok_and(|own: Value| own == *data));
    let data = result.structured_content.filter(|data| !is_repeated(data));
    parts.extend(data.map(|data| data.to_string()));
    if parts.is_empty() {
        parts.push("Done.".to_owned());
    }
    Called { text: parts.join("\n"), failed: result.is_error == Some(true), images }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_brought_to_what_providers_take_and_a_huge_one_is_left_out() {
        let offered = |schema| {
            let tool = serde_json::from_value(json!({"name": "a b", "inputSchema": schema})).unwrap();
            remote_tool("s", tool).map(|tool| (tool.spec.name, tool.spec.parameters))
        };
        let taken = json!({"type": "object", "properties": {"all": {"type": "array", "items": {}}}});
        let given = json!({"anyOf": [], "properties": {"all": {"type": "array"}}});
        assert_eq!(offered(given), Some(("mcp.s.a_b".to_owned(), taken)));
        assert_eq!(offered(json!({"title": "x".repeat(MAX_SCHEMA_BYTES)})), None);

        let forms = json!({"oneOf": [{"properties": {"id": {}}}, {"$ref": "#/$defs/b"}], "$defs": {"b": {"properties": {"url": {}}}}});
        assert_eq!(offered(forms).unwrap().1["properties"], json!({"id": {}, "url": {}}));
    }

    #[test]
    fn structured_data_reaches_the_model_once() {
        let text_for = |text: &str| {
            let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"id": 7}});
            called(serde_json::from_value(result).unwrap()).text
        };
        assert_eq!(text_for("1 ticket"), "1 ticket\n{\"id\":7}");
        assert_eq!(text_for("{ \"id\": 7 }"), "{ \"id\": 7 }");
    }
}
