//! Small steps that several wire formats share.

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall, ToolSpec};
use serde_json::{Value, json};

/// Identifies the model that writes a native reply, since only that model can read it back.
pub(crate) fn issuer(model: &Model) -> String {
    format!("{} {} {}", model.api, model.base_url.origin().ascii_serialization(), model.id)
}

/// A tool's name with none of the dots that most providers reject.
pub(crate) fn wire_name(name: &str) -> String {
    let name = name.replace('.', "__").replace(|ch: char| !ch.is_ascii_alphanumeric() && ch != '-', "_");
    let name = if name.starts_with(|ch: char| ch.is_ascii_alphabetic()) { name } else { format!("t{name}") };
    name.chars().take(64).collect()
}

pub(crate) fn own_name(wire: &str, tools: &[ToolSpec]) -> String {
    tools.iter().map(|tool| &*tool.name).find(|name| wire_name(name) == wire).unwrap_or(wire).to_owned()
}

/// Whether a schema describes an object, alone or among other types.
pub(crate) fn describes_object(schema: &Value) -> bool {
    schema["type"] == "object" || items_of(&schema["type"]).any(|kind| kind == "object")
}

/// Whether OpenAI's strict mode takes a schema: every object must be closed, and require all its properties.
pub(crate) fn is_strict(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().all(is_strict),
        Value::Object(fields) => {
            let properties = schema["properties"].as_object().map_or(0, |properties| properties.len());
            let is_closed = schema["additionalProperties"] == false
                && schema["required"].as_array().map_or(0, Vec::len) == properties;
            (!describes_object(schema) || is_closed) && fields.values().all(is_strict)
        }
        _ => true,
    }
}

/// Turns a level into a number of thinking tokens, for models that take such a number instead.
pub(crate) fn thinking_budget(level: Reasoning) -> u32 {
    match level {
        Reasoning::None => 0,
        Reasoning::Minimal => 1024,
        Reasoning::Low => 2048,
        Reasoning::Medium => 8192,
        Reasoning::High => 16_384,
        Reasoning::Xhigh | Reasoning::Max => 24_576,
    }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}

/// Builds a call whose arguments came as JSON text.
pub(crate) fn call_of(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or_else(|| arguments.clone())
        }
        other => other.clone(),
    };
    ToolCall { id: text_of(id).to_owned(), name: text_of(name).to_owned(), arguments }
}

pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items_of(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Adds to a field of text. A block that is no object is left alone.
pub(crate) fn extend_text(block: &mut Value, field: &str, more: &str) {
    match block.as_object_mut().map(|block| block.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => *text += more,
        Some(other) => *other = more.into(),
        None => {}
    }
}
