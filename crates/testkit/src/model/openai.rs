//! What OpenAI's two formats share.

use serde_json::{Value, json};

use super::wire::{Check, check_image, check_name, check_tool_schema, describes_object, items, need, objects_in, text};

pub(super) const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
}

pub(super) fn overflow(message: &str) -> Value {
    json!({"error": {"message": message, "type": "invalid_request_error", "code": "context_length_exceeded"}})
}

pub(super) fn check_function(function: &Value) -> Check {
    check_name(text(&function["name"]), 64)?;
    let schema = &function["parameters"];
    check_tool_schema(schema)?;
    need(schema["properties"].is_object(), "invalid schema for a function: object schema missing properties")?;
    if function["strict"] == true { check_strict(schema) } else { Ok(()) }
}

pub(super) fn check_arguments(arguments: &Value) -> Check {
    let parsed: Value = serde_json::from_str(text(arguments)).unwrap_or_default();
    need(parsed.is_object(), "a call's arguments must be a JSON object, as a string")
}

pub(super) fn check_format(format: &Value) -> Check {
    need(format["name"].is_string() && format["schema"].is_object(), "json_schema: name and schema are required")?;
    if format["strict"] == true { check_strict(&format["schema"]) } else { Ok(()) }
}

pub(super) fn check_data_url(url: &Value) -> Check {
    let parts = text(url).strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (media_type, data) = parts.unwrap_or_default();
    check_image(media_type, data)
}

fn check_strict(schema: &Value) -> Check {
    for object in objects_in(schema).into_iter().filter(|node| describes_object(node)) {
        need(object["additionalProperties"] == false, "strict: 'additionalProperties' must be false")?;
        let mut names = object["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let is_whole =
            names.all(|name| items(&object["required"]).iter().any(|required| text(required) == name.as_str()));
        need(is_whole, "strict: 'required' must include every key in properties")?;
    }
    Ok(())
}
