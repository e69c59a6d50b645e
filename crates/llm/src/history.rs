//! Makes a request fit for one model, whichever models wrote its history.

use std::collections::HashSet;

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall, ToolSpec};
use serde_json::{Value, json};

use crate::schema_keys::Renamed;
use crate::{Exchange, Message, Request};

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

/// Fits a request to `model`. Afterwards names, ids and arguments are as the wire wants them, and every native reply is
/// this model's own.
pub(crate) fn adapt(request: &Request, model: &Model) -> Request {
    let mut request = request.clone();
    let issuer = issuer(model);
    request.reasoning = model.nearest_level(request.reasoning);
    request.max_output_tokens = request.max_output_tokens.or(model.max_output_tokens);
    for tool in &mut request.tools {
        tool.name = wire_name(&tool.name);
        tool.parameters = object_schema(&tool.parameters);
        Renamed::in_schema(&tool.parameters).apply(&mut tool.parameters);
    }
    // Two names can meet on the wire, where a repeat fails every request. Calls go to the first.
    let mut seen = HashSet::new();
    request.tools.retain(|tool| seen.insert(tool.name.clone()));
    for (place, message) in request.messages.iter_mut().enumerate() {
        match message {
            Message::User { text, images } => fit(text, images, model),
            Message::Assistant { exchanges, native, .. } => {
                native.take_if(|native| native.issuer != issuer);
                for (index, Exchange { call, result, images, .. }) in exchanges.iter_mut().enumerate() {
                    fit(result, images, model);
                    call.name = wire_name(&call.name);
                    if native.is_none() {
                        call.id = format!("call_{place}_{index}");
                    }
                    if !call.arguments.is_object() {
                        call.arguments = json!({});
                    }
                }
            }
        }
    }
    request
}

fn fit(text: &mut String, images: &mut Vec<Image>, model: &Model) {
    if !model.takes_images && !std::mem::take(images).is_empty() {
        *text += "\n[A picture is left out: this model cannot see it.]";
    }
    if text.trim().is_empty() {
        *text = if images.is_empty() { "(empty)" } else { "(picture)" }.to_owned();
    }
}

/// Adds `type` and `properties` where they are missing, since providers reject a schema without them.
fn object_schema(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert(json!("object"));
    schema.entry("properties").or_insert(json!({}));
    schema.into()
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
